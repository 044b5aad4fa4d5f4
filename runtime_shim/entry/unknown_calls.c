// The importing object's own symbol is changed to define the name, unless another object has it.
#include "runtime_shim/entry/unknown_calls.h"

#include <sys/mman.h>

#include "runtime_shim/entry/static_runtime.h"
#include "runtime_shim/entry/stubs.h"

#define CALL(name) #name,
static const char driver_calls[][64] = {
#include "driver_calls.inc"
};

typedef struct Import {
  Elf64_Sym* symbol;
  Elf64_Sym original;
  int protection;
  const char* name;
  struct Import* next;
} Import;

/// Those of the objects being loaded, which one that is mapped later may yet define.
static Import* imports;

static int compare_names(const void* left, const void* right) { return strcmp(left, right); }

/// The runtime's version or 0 for the driver, if the call is theirs by its name and unknown; or -1.
static long version_if_unknown(const char* name, long runtime, bool needs_driver) {
  if (runtime != 0 && is_runtime_name(name)) return is_runtime_call(name) ? -1 : runtime;
  if (!needs_driver || !starts_word(name, "cu")) return -1;
  const size_t count = sizeof driver_calls / sizeof driver_calls[0];
  return bsearch(name, driver_calls, count, sizeof driver_calls[0], compare_names) ? -1 : 0;
}

static bool is_defined_earlier(const struct link_map* object, const char* name) {
  bool is_defined = false;
  for (object = object->l_prev; object && !is_defined; object = object->l_prev) {
    const MappedFile file = map_file(*object->l_name != '\0' ? object->l_name : "/proc/self/exe");
    if (!file.bytes) continue;
    const SymbolTable exports = symbol_table(file.bytes, file.size, SHT_DYNSYM);
    is_defined = find_symbol(&exports, name, object->l_addr) != NULL;
    munmap(file.bytes, file.size);
  }
  return is_defined;
}

static void store(const Import* import, Elf64_Sym value) {
  char* start = (char*)import->symbol - (uintptr_t)import->symbol % kPageSize;
  const size_t length = (size_t)((char*)(import->symbol + 1) - start);
  if (mprotect(start, length, PROT_READ | PROT_WRITE) != 0) return;
  *import->symbol = value;
  mprotect(start, length, import->protection);
}

/// Finds where a symbol of the file lies in memory.
static bool locate(Import* import, const MappedFile* file, const Elf64_Sym* symbol,
                   Elf64_Addr base) {
  const Elf64_Ehdr* header = (const Elf64_Ehdr*)file->bytes;
  const Elf64_Phdr* segments = (const Elf64_Phdr*)(file->bytes + header->e_phoff);
  const size_t offset = (size_t)((const char*)symbol - file->bytes);
  for (const Elf64_Phdr* each = segments; each < segments + header->e_phnum; ++each) {
    if (each->p_type != PT_LOAD || offset - each->p_offset >= each->p_filesz) continue;
    import->symbol = (Elf64_Sym*)(base + each->p_vaddr + (offset - each->p_offset));
    import->protection = PROT_READ | (each->p_flags & PF_W ? PROT_WRITE : 0) |
                         (each->p_flags & PF_X ? PROT_EXEC : 0);
    return true;
  }
  return false;
}

static void adopt(Import import, const Entry* entry, Elf64_Addr base) {
  char* stub = mmap(NULL, kPageSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (!entry || stub == MAP_FAILED) return;
  write_stub(stub, entry);
  Import* kept =
      mprotect(stub, kPageSize, PROT_READ | PROT_EXEC) == 0 ? malloc(sizeof import) : NULL;
  if (!kept) return;
  import.name = entry->name;
  import.next = imports;
  *(imports = kept) = import;
  // The loader looks nowhere else for a hidden symbol.
  Elf64_Sym defined = import.original;
  defined.st_other = STV_HIDDEN;
  defined.st_shndx = 1;
  defined.st_value = (Elf64_Addr)stub - base;
  store(kept, defined);
}

void adopt_unknown_calls(const struct link_map* object, const MappedFile* file,
                         void (*dispatch)(void)) {
  const SymbolTable table = symbol_table(file->bytes, file->size, SHT_DYNSYM);
  for (const Import* import = imports; import; import = import->next) {
    if (find_symbol(&table, import->name, object->l_addr)) store(import, import->original);
  }
  long runtime = 0;
  bool needs_driver = false;
  for (const Elf64_Dyn* tag = object->l_ld; tag && tag->d_tag != DT_NULL; ++tag) {
    if (tag->d_tag != DT_NEEDED || tag->d_un.d_val >= table.names_size) continue;
    const char* library = table.names + tag->d_un.d_val;
    if (strcmp(library, "libcudart.so.12") == 0) runtime = 12;
    if (strcmp(library, "libcudart.so.13") == 0) runtime = 13;
    needs_driver |= strcmp(library, "libcuda.so.1") == 0;
  }
  for (size_t i = 0; (runtime != 0 || needs_driver) && i < table.count; ++i) {
    const Elf64_Sym* symbol = &table.symbols[i];
    // A weak import is a program's way to ask whether the call is there.
    if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) != STB_GLOBAL) continue;
    const char* name = symbol_name(&table, symbol);
    const long version = version_if_unknown(name, runtime, needs_driver);
    Import import = {.original = *symbol};
    if (version >= 0 && !is_defined_earlier(object, name) &&
        locate(&import, file, symbol, object->l_addr)) {
      adopt(import, unknown_entry(name, version, dispatch), object->l_addr);
    }
  }
}

void settle_unknown_calls(void) {
  while (imports) {
    Import* next = imports->next;
    free(imports);
    imports = next;
  }
}
