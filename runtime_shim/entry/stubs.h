// Stubs that are made as a file is loaded (see entry.h).
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "runtime_shim/entry/entry.h"

enum { kStubSize = 13, kPageSize = 4096 };

static inline void write_stub(char* code, const Entry* entry) {
  char stub[kStubSize] = "\x49\xbb........\x41\xff\x23";  // movabs $entry, %r11; jmp *(%r11)
  const uintptr_t address = (uintptr_t)entry;
  memcpy(stub + 2, &address, sizeof address);
  memcpy(code, stub, sizeof stub);
}

static inline bool starts_word(const char* name, const char* prefix) {
  const size_t length = strlen(prefix);
  return strncmp(name, prefix, length) == 0 && name[length] >= 'A' && name[length] <= 'Z';
}

/// Whether the runtime might have a public function of this name.
static inline bool is_runtime_name(const char* name) {
  return (starts_word(name, "cuda") || starts_word(name, "__cuda")) && !strchr(name, '.');
}

/// For a call that no list has, and that the client will refuse. Never freed.
static inline const Entry* unknown_entry(const char* name, long version, void (*dispatch)(void)) {
  Entry* entry = malloc(sizeof *entry);
  if (entry) *entry = (Entry){dispatch, strdup(name), version, NULL};
  return entry && entry->name ? entry : NULL;
}
