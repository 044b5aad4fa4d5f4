// Lets a debugger learn which way a lane has come. Each call of a function has markers, which start
// at 0, and which a lane sets as it passes waypoints. They are registers, so they are saved by
// recursion and by checkpoints like any other.
#pragma once

#include <cstdint>
#include <vector>

namespace warpstep {

struct Waypoint {
  /// In Body::instructions.
  std::uint32_t statement = 0;
  /// The marker is set at the statement's end, and not at its start. Not for a branch.
  bool is_after = false;
  std::uint32_t marker = 0;
  std::uint32_t value = 0;
};

struct Waypoints {
  std::uint32_t marker_count = 0;
  std::vector<Waypoint> list;
};

}  // namespace warpstep
