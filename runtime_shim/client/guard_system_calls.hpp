// Lets system calls use guarded pages, on which the kernel would fail them with EFAULT, and checks
// the bytes that they move.
//
// The C library's functions that move data come here from any thread (entry/system_calls.h). All
// other calls, as when a guarded page holds a path or a mutex, are trapped (trapping.hpp).
#pragma once

#include "runtime_shim/entry/system_calls.h"

namespace warpstep::client {

void hook_system_calls();
/// For a call that was trapped, whose result will not be known.
void admit_trapped_call(const void* opener, const SystemCall& call);

}  // namespace warpstep::client
