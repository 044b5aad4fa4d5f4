// Follows a value back to the statement that computed it.
#pragma once

#include "gdbstub/target/location.hpp"
#include "gdbstub/target/motion.hpp"

namespace warpstep::gdb {

struct Trail {
  /// A line for each place that the value has passed, newest first, and then its origin.
  std::string text;
  /// If that is a statement: its lane, and the moment in front of it.
  std::optional<LaneId> lane;
  std::uint64_t moment = 0;
};

/// From the device's moment. It leaves the device at some other. `is_odd`: the value is known to be
/// a NaN or an infinity.
[[nodiscard]] Trail find_origin(Target& target, const Location& location, bool is_odd,
                                const Interrupted& interrupted);

}  // namespace warpstep::gdb
