// What the program has mapped at its own addresses.
#pragma once

#include <vector>

#include "runtime_shim/wire/messages.hpp"

namespace warpstep::client {

struct HostMapping {
  wire::Range range;
  /// As for mprotect.
  int protection = 0;
  /// A file or other processes see what is written to it.
  bool is_shared = false;
  bool may_be_stack = false;
  /// At the top of a thread's stack: what the kernel and the client's handlers read of that thread.
  wire::Range thread_data;
};

/// The mapped parts of a range, in order.
[[nodiscard]] std::vector<HostMapping> host_mappings(wire::Range range);

}  // namespace warpstep::client
