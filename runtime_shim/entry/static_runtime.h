// Takes over a copy of NVIDIA's runtime that is part of a loaded file.
#pragma once

#include <stdbool.h>

#include "runtime_shim/entry/symbols.h"

/// Whether runtime_calls.txt has the name.
bool is_runtime_call(const char* name);

/// Overwrites the runtime's public functions, if the file has them, with stubs that go to
/// `dispatch` (see entry.h). False if the system forbids that.
bool redirect_runtime(const SymbolTable* table, Elf64_Addr base, void (*dispatch)(void));
