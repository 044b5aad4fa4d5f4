// The kernel cannot deliver a signal on a protected page. So once a page of a stack is to be
// guarded, every handler runs on an alternate stack.
#pragma once

#include <array>
#include <csignal>

namespace warpstep::client {

/// For good. It changes the actions that are installed.
void use_signal_stacks();
[[nodiscard]] bool uses_signal_stacks();
/// Fills in this thread's setting, unless it has a stack. A handler passes the one in its context,
/// which takes effect as it returns.
void provide_signal_stack(stack_t& setting);

/// The caller's frame may share a page with registered memory, but these frames cannot.
template <class Function>
[[gnu::noinline]] void run_a_page_lower(const Function& function) {
  std::array<char, 4096> gap;
  [&]() __attribute__((noinline)) { function(); }
  ();
  asm volatile("" ::"r"(gap.data()) : "memory");
}

}  // namespace warpstep::client
