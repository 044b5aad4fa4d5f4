// Guards by the CPU's protection keys, which one thread can open while they stay closed to the
// rest.
//
// Without keys every set is empty and nothing here has any effect; see holding.hpp.
#pragma once

#include <ucontext.h>

#include <cstdint>

#include "runtime_shim/entry/system_calls.h"

namespace warpstep::client {

/// The keys' bits in the PKRU register.
using KeySet = std::uint32_t;

[[nodiscard]] inline int number_of(GuardKey key) { return warpstep_system_call_hooks.keys[key]; }
[[nodiscard]] inline bool has_keys() { return number_of(kClosedKey) != 0; }
[[nodiscard]] inline KeySet key_set(int number) { return number == 0 ? 0 : 3U << 2 * number; }
[[nodiscard]] KeySet all_keys();

/// For this thread. Returns those that were not open before.
KeySet open_keys(KeySet keys);
void close_keys(KeySet keys);
/// For the code that a signal handler returns to.
void open_keys(KeySet keys, ucontext_t& context);
void close_keys(KeySet keys, ucontext_t& context);

class OpenKeys {
 public:
  explicit OpenKeys(KeySet keys) : opened_(open_keys(keys)) {}
  OpenKeys(const OpenKeys&) = delete;
  OpenKeys& operator=(const OpenKeys&) = delete;
  ~OpenKeys() { close_keys(opened_); }

 private:
  KeySet opened_;
};

}  // namespace warpstep::client
