// The audit library's half of system_calls.h.
#pragma once

#include <stdbool.h>

#include "runtime_shim/entry/symbols.h"

/// Overwrites functions of the program's C library, which is loaded at `base` and has not run yet.
/// Its own calls, as from fwrite to write, then come here too. False if the system forbids that.
bool redirect_c_library(const SymbolTable* exports, Elf64_Addr base);
/// For the client library, once it is mapped.
void connect_hooks(const SymbolTable* exports, Elf64_Addr base);
