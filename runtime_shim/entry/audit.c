// The LD_AUDIT library, and all that a process without CUDA ever loads of warpstep.
//
// It makes the loader take our runtime, driver and stand-in libraries whatever the program's search
// path says, and overwrites the public functions of each statically linked runtime with stubs (see
// entry.h). The client library is loaded by the first call.
#include <dlfcn.h>
#include <elf.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "runtime_shim/entry/c_library.h"
#include "runtime_shim/entry/entry.h"
#include "runtime_shim/entry/intercept.h"
#include "runtime_shim/entry/replacements.h"
#include "runtime_shim/entry/static_runtime.h"
#include "runtime_shim/entry/static_tls.h"
#include "runtime_shim/entry/unknown_calls.h"

#define EXPORTED __attribute__((visibility("default")))

enum { kCannotServe = 125 };

static const char client_name[] = "libwarpstep_client.so";
static char folder[PATH_MAX];
static bool client_is_loaded;
static bool is_debuggable;
static bool is_watched;
static bool is_starting = true;
static const void* main_function;

/// Never freed: the loader may keep it.
static char* in_folder(const char* name) {
  char* path = NULL;
  return asprintf(&path, "%s/%s", folder, name) < 0 ? NULL : path;
}

static const char* base_name(const char* path) {
  const char* slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

static bool is_in_folder(const char* path) {
  const size_t length = strlen(folder);
  return base_name(path) == path + length + 1 && strncmp(path, folder, length) == 0;
}

static void* client_symbol(const char* name) {
  void* client = dlmopen(LM_ID_BASE, in_folder(client_name), RTLD_NOW);
  void* symbol = client ? dlsym(client, name) : NULL;
  if (!symbol) {
    dprintf(STDERR_FILENO, "warpstep: cannot load %s from %s (%s); install warpstep again\n",
            client_name, folder, dlerror());
    _exit(kCannotServe);
  }
  return symbol;
}

__attribute__((used)) static void* load_and_enter(Entry* entry, const void* caller) {
  static _Atomic(__typeof__(warpstep_enter)*) enter;
  if (!enter) enter = (__typeof__(warpstep_enter)*)client_symbol("warpstep_enter");
  return enter(entry, caller);
}

WARPSTEP_DISPATCHER(load_and_enter);

static int load_and_call_compiler(void* a, void* b, void* c, void* d, void* e,
                                  const struct CompilerCall* call) {
  static _Atomic(__typeof__(warpstep_compiler_call)*) handle;
  if (!handle)
    handle = (__typeof__(warpstep_compiler_call)*)client_symbol("warpstep_compiler_call");
  return handle(a, b, c, d, e, call);
}

static void take_over_runtime(const char* path, const char* file, size_t size, Elf64_Addr base,
                              bool is_program) {
  // Python wheels bundle the shared runtime, stripped, under names such as libcudart-1a2b.so.12.
  const bool is_shared = strncmp(base_name(path), "libcudart", strlen("libcudart")) == 0;
  const SymbolTable table = symbol_table(file, size, is_shared ? SHT_DYNSYM : SHT_SYMTAB);
  if (is_program && is_debuggable) main_function = find_symbol(&table, "main", base);
  if (redirect_runtime(&table, base, dispatcher)) return;
  dprintf(STDERR_FILENO,
          "warpstep: this system forbids patching the CUDA runtime in %s; "
          "link it with `-cudart shared`\n",
          path);
  _exit(kCannotServe);
}

static void take_over_c_library(const char* path, const SymbolTable* exports, Elf64_Addr base) {
  if (redirect_c_library(exports, base)) return;
  dprintf(STDERR_FILENO,
          "warpstep: cannot patch %s, as the search for races with the host needs; "
          "--checks=-race does without\n",
          path);
  _exit(kCannotServe);
}

static void take_over_file(const char* path, const struct link_map* object, bool is_program,
                           Lmid_t space) {
  const MappedFile mapped = map_file(path);
  if (!mapped.bytes) return;
  char* file = mapped.bytes;
  const size_t size = mapped.size;
  const Elf64_Addr base = object->l_addr;
  if (is_starting && !is_program) make_room_for_tls(file);
  const char* name = base_name(path);
  const SymbolTable exports = symbol_table(file, size, SHT_DYNSYM);
  if (strcmp(name, client_name) == 0) {
    client_is_loaded = true;
    connect_hooks(&exports, base);
  } else if (strcmp(name, "libc.so.6") == 0) {
    if (is_watched && space == LM_ID_BASE) take_over_c_library(path, &exports, base);
  } else if (!is_in_folder(path)) {
    if (is_compiler(name)) intercept_compiler(file, &exports, base, load_and_call_compiler);
    take_over_runtime(path, file, size, base, is_program);
  }
  adopt_unknown_calls(object, &mapped, dispatcher);
  munmap(file, size);
}

EXPORTED unsigned la_version(unsigned version) {
  Dl_info self;
  if (!dladdr(folder, &self)) return 0;
  const int length = (int)(base_name(self.dli_fname) - self.dli_fname) - 1;
  if (length < 0 || snprintf(folder, sizeof folder, "%.*s", length, self.dli_fname) < 0) return 0;
  // Under Yama only an ancestor may attach, unless the process names another: gdbserver is none.
  const char* service = getenv("WARPSTEP_DEBUGGABLE");
  is_debuggable = service != NULL && *service != '\0';
  if (is_debuggable) prctl(PR_SET_PTRACER, strtoul(service, NULL, 10));
  const char* watched = getenv("WARPSTEP_WATCHED");
  is_watched = watched != NULL && *watched != '\0';
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

// NOLINTBEGIN(readability-non-const-parameter): <link.h> declares these.
EXPORTED char* la_objsearch(const char* name, uintptr_t* cookie, unsigned flag) {
  (void)cookie;
  const char* ours = flag == LA_SER_ORIG ? replacement_for(base_name(name)) : NULL;
  return ours ? in_folder(ours) : (char*)name;
}

// The object is mapped and none of its code has run. The stubs need no relocation.
EXPORTED unsigned la_objopen(struct link_map* map, Lmid_t lmid, uintptr_t* cookie) {
  (void)cookie;
  if (*base_name(map->l_name) == '\0') {
    // Started as `ld.so PROGRAM`, the process's executable is the loader.
    const bool is_direct = getauxval(AT_BASE) != 0;
    take_over_file(is_direct ? "/proc/self/exe" : (char*)getauxval(AT_EXECFN), map, true, lmid);
  } else if (map->l_addr != getauxval(AT_SYSINFO_EHDR)) {
    // The kernel's own code has a name, but is not the file of that name.
    take_over_file(map->l_name, map, false, lmid);
  }
  return 0;
}

EXPORTED void la_activity(uintptr_t* cookie, unsigned flag) {
  if (flag == LA_ACT_CONSISTENT) settle_unknown_calls();
  // The cookie is the first object of a namespace, and only the program has no name.
  if (flag == LA_ACT_CONSISTENT && *((struct link_map*)*cookie)->l_name == '\0')
    is_starting = false;
}

EXPORTED void la_preinit(uintptr_t* cookie) {
  (void)cookie;
  if (is_assembler(base_name((const char*)getauxval(AT_EXECFN)))) {
    ((__typeof__(warpstep_follow_assembler)*)client_symbol("warpstep_follow_assembler"))();
  }
  if (!is_debuggable) return;
  const bool uses_cuda = client_is_loaded;
  ((__typeof__(warpstep_reached_main)*)client_symbol("warpstep_reached_main"))(main_function,
                                                                               uses_cuda);
}
// NOLINTEND(readability-non-const-parameter)
