// The places where a debugger may hold the program, and give it an image of the device code.
#pragma once

#include "runtime_shim/wire/messages.hpp"

namespace warpstep::client {

/// Does nothing unless a debugger may come.
void pass_debug_point(wire::DebugPoint point);
/// A module with PTX was registered, and will be loaded only if it is used.
void note_deferred_code();
void reach_main(Address main, bool uses_cuda);

}  // namespace warpstep::client
