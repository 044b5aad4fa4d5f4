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
  bool is_main_stack = false;
};

/// The mapped parts of a range, in order.
[[nodiscard]] std::vector<HostMapping> host_mappings(wire::Range range);

}  // namespace warpstep::client
