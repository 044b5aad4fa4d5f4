#include "runtime_shim/entry/static_runtime.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime_shim/entry/stubs.h"

#define CALL(name) #name,
static const char runtime_calls[][64] = {
#include "runtime_calls.inc"
};
enum { kCallCount = sizeof runtime_calls / sizeof runtime_calls[0] };

static int compare_names(const void* left, const void* right) { return strcmp(left, right); }

/// The name's place in runtime_calls, or -1.
static long runtime_call(const char* name) {
  __typeof__(&runtime_calls[0]) found =
      bsearch(name, runtime_calls, kCallCount, sizeof(runtime_calls[0]), compare_names);
  return found ? found - runtime_calls : -1;
}

bool is_runtime_call(const char* name) { return runtime_call(name) >= 0; }

/// The few functions too short for a stub only jump on to another public one.
static bool may_get_stub(const SymbolTable* table, const Elf64_Sym* symbol) {
  return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
         symbol->st_size >= kStubSize && is_runtime_name(symbol_name(table, symbol));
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
    const long call = may_get_stub(table, symbol) ? runtime_call(symbol_name(table, symbol)) : -1;
    if (call < 0) continue;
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

/// A newer runtime has more functions, which lie among those that are known.
static void write_unknown_stubs(const SymbolTable* table, Elf64_Addr base, const Runtime* runtime,
                                void (*dispatch)(void)) {
  for (const Elf64_Sym* symbol = table->symbols; symbol < table->symbols + table->count; ++symbol) {
    char* code = (char*)(base + symbol->st_value);
    if (code < runtime->lowest || code > runtime->highest || !may_get_stub(table, symbol)) continue;
    const char* name = symbol_name(table, symbol);
    const Entry* entry =
        is_runtime_call(name) ? NULL : unknown_entry(name, runtime->version, dispatch);
    if (entry) write_stub(code, entry);
  }
}

static void write_known_stubs(const Runtime* runtime, void (*dispatch)(void)) {
  static Entry entries_by_version[2][kCallCount];
  Entry* entries = entries_by_version[runtime->version - 12];
  for (size_t call = 0; call < kCallCount; ++call) {
    if (!runtime->functions[call]) continue;
    if (!entries[call].name) {
      entries[call] = (Entry){dispatch, runtime_calls[call], runtime->version, NULL};
    }
    write_stub(runtime->functions[call], &entries[call]);
  }
}

bool redirect_runtime(const SymbolTable* table, Elf64_Addr base, void (*dispatch)(void)) {
  Runtime runtime = {0};
  if (table->symbols) find_runtime(table, base, &runtime);
  if (runtime.version == 0) return true;
  char* start = runtime.lowest - (uintptr_t)runtime.lowest % kPageSize;
  const size_t length = (size_t)(runtime.highest - start) + kStubSize;
  if (mprotect(start, length, PROT_READ | PROT_WRITE) != 0) return false;
  // Those that are known come last, since an unknown name may be another for one of them.
  write_unknown_stubs(table, base, &runtime, dispatch);
  write_known_stubs(&runtime, dispatch);
  return mprotect(start, length, PROT_READ | PROT_EXEC) == 0;
}
