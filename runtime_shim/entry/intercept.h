// The audit library's half of compiler_calls.h.
#pragma once

#include <stdbool.h>

#include "runtime_shim/entry/compiler_calls.h"
#include "runtime_shim/entry/symbols.h"

/// Whether a library's file name is NVRTC's or nvJitLink's.
bool is_compiler(const char* file_name);

/// Whether a program's file name is that of ptxas, or of a copy such as Triton's ptxas-blackwell.
bool is_assembler(const char* file_name);

/// Points a compiler's dynamic symbols at `handler`, before anything is bound to them. This catches
/// dlsym as well as linking, and leaves it to the program which copy of the library it loads.
/// `exports` lies in `file`, a mapping of the library that is loaded at `base`.
void intercept_compiler(const char* file, const SymbolTable* exports, Elf64_Addr base,
                        __typeof__(warpstep_compiler_call)* handler);
