// The calling thread's Python frames.
//
// A CUDA call often comes without the interpreter's lock, and taking it here could deadlock with a
// lock that the caller holds. But a thread's own frames stand still while it is in C, so they are
// read in place. That needs each version's layout: other versions show native frames only.
#pragma once

#include <vector>

#include "runtime_shim/wire/messages.hpp"

namespace warpstep::client {

/// Innermost first, without the test runner's frames; the last names the running pytest test.
[[nodiscard]] std::vector<wire::ScriptFrame> python_stack();

/// Whether this code is in the file that holds the Python interpreter.
[[nodiscard]] bool is_in_python(Address code);

}  // namespace warpstep::client
