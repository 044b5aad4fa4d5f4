// The kernel cannot deliver a signal on a protected page. So once a page of a stack is to be
// guarded, every handler runs on an alternate stack.
#pragma once

#include <csignal>

namespace warpstep::client {

/// For good. It changes the actions that are installed.
void use_signal_stacks();
[[nodiscard]] bool uses_signal_stacks();
/// Fills in this thread's setting, unless it has a stack. A handler passes the one in its context,
/// which takes effect as it returns.
void provide_signal_stack(stack_t& setting);

}  // namespace warpstep::client
