#include "runtime_shim/entry/static_tls.h"

#include <argz.h>
#include <elf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/// The loader's default, which it also keeps free for libraries that are opened later.
enum { kUsualRoom = 512 };

static const char variable[] = "GLIBC_TUNABLES";
static const char tunable[] = "glibc.rtld.optional_static_tls=";

static size_t tls_size(const char* file) {
  const Elf64_Ehdr* header = (const Elf64_Ehdr*)file;
  const Elf64_Phdr* segments = (const Elf64_Phdr*)(file + header->e_phoff);
  for (const Elf64_Phdr* segment = segments; segment < segments + header->e_phnum; ++segment) {
    if (segment->p_type == PT_TLS) return segment->p_memsz + segment->p_align;
  }
  return 0;
}

/// The last setting counts.
static size_t room_in(const char* tunables) {
  size_t room = kUsualRoom;
  for (const char* at = tunables; (at = strstr(at, tunable));) {
    at += strlen(tunable);
    room = strtoul(at, NULL, 0);
  }
  return room;
}

/// With the arguments that the kernel was given, which the loader may have shifted since. If this
/// fails, the loader goes on and gives its own error.
static void start_again(void) {
  char program[PATH_MAX] = {0};
  FILE* file = fopen("/proc/self/cmdline", "re");
  if (!file) return;
  char* line = NULL;
  size_t length = 0;
  FILE* copy = open_memstream(&line, &length);
  for (int byte = 0; copy && (byte = fgetc(file)) != EOF;) (void)fputc(byte, copy);
  (void)fclose(file);
  if (!copy || fclose(copy) != 0) return;
  char** arguments = (char**)calloc(argz_count(line, length) + 1, sizeof *arguments);
  if (arguments && readlink("/proc/self/exe", program, sizeof program - 1) > 0) {
    argz_extract(line, length, arguments);
    execv(program, arguments);
  }
  free((void*)arguments);
  free(line);
}

void make_room_for_tls(const char* file) {
  enum { kForLaterLibraries = 4096 };
  static size_t needed;
  needed += tls_size(file);
  const char* tunables = getenv(variable);
  if (!tunables) tunables = "";
  if (needed <= room_in(tunables) || needed <= kUsualRoom) return;
  char* wider = NULL;
  if (asprintf(&wider, "%s%s%s%zu", tunables, *tunables ? ":" : "", tunable,
               needed + kForLaterLibraries) < 0) {
    return;
  }
  if (setenv(variable, wider, 1) == 0) start_again();
  free(wider);
}
