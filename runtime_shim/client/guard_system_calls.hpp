// Lets system calls use guarded pages, on which the kernel would fail them with EFAULT, and checks
// the bytes that they move.
//
// The C library's functions that move data come here from any thread (entry/system_calls.h). For
// all other calls, as when a guarded page holds a path or a mutex, a thread that is likely to use
// such a page has the kernel trap its system calls (PR_SET_SYSCALL_USER_DISPATCH).
#pragma once

#include "runtime_shim/entry/system_calls.h"

namespace warpstep::client {

void hook_system_calls();
/// For a call that was trapped, whose result will not be known.
void admit_trapped_call(const void* opener, const SystemCall& call);

/// Whether this thread's system calls can be trapped; `restorer` is what signal handlers return by.
[[nodiscard]] bool prepare_trapping(const void* restorer);
/// For this thread. Returns the setting before. The client's own code runs with it off.
bool set_trapping(bool traps);

}  // namespace warpstep::client
