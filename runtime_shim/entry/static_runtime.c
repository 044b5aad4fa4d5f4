#include "runtime_shim/entry/static_runtime.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime_shim/entry/entry.h"

enum { kStubSize = 13, kPageSize = 4096 };

#define CALL(name) #name,
static const char runtime_calls[][64] = {
#include "runtime_calls.inc"
};
enum { kCallCount = sizeof runtime_calls / sizeof runtime_calls[0] };

static int compare_names(const void* left, const void* right) { return strcmp(left, right); }

/// The symbol's place in runtime_calls, or -1.
static long runtime_call(const SymbolTable* table, const Elf64_Sym* symbol) {
  if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF) return -1;
  const char* name = symbol_name(table, symbol);
  if (strncmp(name, "cuda", 4) != 0 && strncmp(name, "__cuda", 6) != 0) return -1;
  __typeof__(&runtime_calls[0]) found =
      bsearch(name, runtime_calls, kCallCount, sizeof(runtime_calls[0]), compare_names);
  return found ? found - runtime_calls : -1;
}

/// A copy of NVIDIA's runtime inside one loaded object.
typedef struct {
  char* functions[kCallCount];
  char* lowest;
  char* highest;
  /// 0 if there is none.
  long version;
} Runtime;

static void find_runtime(const SymbolTable* table, Elf64_Addr base, Runtime* runtime) {
  bool is_runtime = false;
  bool is_old = false;
  for (const Elf64_Sym* symbol = table->symbols; symbol < table->symbols + table->count; ++symbol) {
    const long call = runtime_call(table, symbol);
    // The few functions too short for a stub only jump on to another public one.
    if (call < 0 || symbol->st_size < kStubSize) continue;
    char* code = (char*)(base + symbol->st_value);
    runtime->functions[call] = code;
    if (!runtime->lowest || code < runtime->lowest) runtime->lowest = code;
    if (code > runtime->highest) runtime->highest = code;
    // Libraries that merely wrap some calls under their own names do not define this one.
    is_runtime |= strcmp(runtime_calls[call], "cudaGetExportTable") == 0;
    is_old |= strcmp(runtime_calls[call], "cudaThreadExit") == 0;
  }
  if (is_runtime) runtime->version = is_old ? 12 : 13;
}

static void write_stub(char* code, const Entry* entry) {
  char stub[kStubSize] = "\x49\xbb........\x41\xff\x23";  // movabs $entry, %r11; jmp *(%r11)
  const uintptr_t address = (uintptr_t)entry;
  memcpy(stub + 2, &address, sizeof address);
  memcpy(code, stub, sizeof stub);
}

static bool write_stubs(const Runtime* runtime, void (*dispatch)(void)) {
  static Entry entries_by_version[2][kCallCount];
  Entry* entries = entries_by_version[runtime->version - 12];
  char* start = runtime->lowest - (uintptr_t)runtime->lowest % kPageSize;
  const size_t length = (size_t)(runtime->highest - start) + kStubSize;
  if (mprotect(start, length, PROT_READ | PROT_WRITE) != 0) return false;
  for (size_t call = 0; call < kCallCount; ++call) {
    if (!runtime->functions[call]) continue;
    if (!entries[call].name) {
      entries[call] = (Entry){dispatch, runtime_calls[call], runtime->version, NULL};
    }
    write_stub(runtime->functions[call], &entries[call]);
  }
  return mprotect(start, length, PROT_READ | PROT_EXEC) == 0;
}

bool redirect_runtime(const SymbolTable* table, Elf64_Addr base, void (*dispatch)(void)) {
  Runtime runtime = {0};
  if (table->symbols) find_runtime(table, base, &runtime);
  return runtime.version == 0 || write_stubs(&runtime, dispatch);
}
