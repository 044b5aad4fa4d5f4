#include "runtime_shim/entry/intercept.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

// nvJitLink exports each function once more for every minor release of its toolkit.
enum { kMostSymbols = 256, kPageSize = 4096 };

/// Passes its `call` as a sixth argument.
typedef struct {
  char code[24];
  struct CompilerCall call;
} Stub;

typedef struct {
  void* originals[kCompilerFunctionCount];
  Stub stubs[kMostSymbols];
  size_t symbol_of_stub[kMostSymbols];
  size_t stub_count;
} Compiler;

static bool starts_with(const char* text, const char* prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool is_compiler(const char* file_name) {
  return starts_with(file_name, "libnvrtc") || starts_with(file_name, "libnvJitLink");
}

bool is_assembler(const char* file_name) {
  return strcmp(file_name, "ptxas") == 0 || starts_with(file_name, "ptxas-");
}

/// Takes `nvJitLinkCreate` and `__nvJitLinkCreate_13_0` alike.
static enum CompilerFunction function_named(const char* name) {
#define NAME(function) #function,
  static const char* const names[] = {WARPSTEP_COMPILER_FUNCTIONS(NAME)};
  name += strspn(name, "_");
  const size_t length = strcspn(name, "_");
  enum CompilerFunction function = 0;
  while (function < kCompilerFunctionCount &&
         !(strlen(names[function]) == length && starts_with(name, names[function]))) {
    ++function;
  }
  return function;
}

static void write_stub(Stub* stub, uintptr_t handler) {
  // movabs $call, %r9; movabs $handler, %rax; jmp *%rax
  static const char code[] = "\x49\xb9........\x48\xb8........\xff\xe0";
  const uintptr_t call = (uintptr_t)&stub->call;
  memcpy(stub->code, code, sizeof code);
  memcpy(stub->code + 2, &call, sizeof call);
  memcpy(stub->code + 12, &handler, sizeof handler);
}

static const Elf64_Phdr* segment_at(const char* file, size_t offset) {
  const Elf64_Ehdr* header = (const Elf64_Ehdr*)file;
  const Elf64_Phdr* segments = (const Elf64_Phdr*)(file + header->e_phoff);
  for (const Elf64_Phdr* segment = segments; segment < segments + header->e_phnum; ++segment) {
    if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
      return segment;
  }
  return NULL;
}

static void point_symbols_at_stubs(const Compiler* compiler, const char* file,
                                   const Elf64_Sym* symbols, size_t count, Elf64_Addr base) {
  const size_t offset = (size_t)((const char*)symbols - file);
  const Elf64_Phdr* segment = segment_at(file, offset);
  if (!segment) return;
  Elf64_Sym* loaded = (Elf64_Sym*)(base + segment->p_vaddr + offset - segment->p_offset);
  char* start = (char*)loaded - (uintptr_t)loaded % kPageSize;
  const size_t length = (size_t)((char*)(loaded + count) - start);
  if (mprotect(start, length, PROT_READ | PROT_WRITE) != 0) return;
  for (size_t i = 0; i < compiler->stub_count; ++i) {
    loaded[compiler->symbol_of_stub[i]].st_value = (uintptr_t)compiler->stubs[i].code - base;
  }
  mprotect(start, length,
           PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
               (segment->p_flags & PF_X ? PROT_EXEC : 0));
}

void intercept_compiler(const char* file, const SymbolTable* exports, Elf64_Addr base,
                        __typeof__(warpstep_compiler_call)* handler) {
  Compiler* compiler =
      mmap(NULL, sizeof(Compiler), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (compiler == MAP_FAILED) return;
  const Elf64_Sym* symbols = exports->symbols;
  for (size_t i = 0; i < exports->count && compiler->stub_count < kMostSymbols; ++i) {
    const enum CompilerFunction function = function_named(symbol_name(exports, &symbols[i]));
    if (function == kCompilerFunctionCount || symbols[i].st_shndx == SHN_UNDEF) continue;
    compiler->originals[function] = (void*)(base + symbols[i].st_value);
    if (function >= k_nvrtcGetPTXSize) continue;
    compiler->symbol_of_stub[compiler->stub_count] = i;
    Stub* stub = &compiler->stubs[compiler->stub_count++];
    stub->call = (struct CompilerCall){function, compiler->originals};
    write_stub(stub, (uintptr_t)handler);
  }
  // If this fails, the cubins keep no PTX, which is explained when one is loaded.
  if (compiler->stub_count != 0 &&
      mprotect(compiler, sizeof(Compiler), PROT_READ | PROT_EXEC) == 0) {
    point_symbols_at_stubs(compiler, file, symbols, exports->count, base);
  } else {
    munmap(compiler, sizeof(Compiler));
  }
}
