#pragma once

#include "interpreter/checks/ordering/clocked_access.hpp"

namespace warpstep::checks {

/// An earlier access that nothing orders with the one at hand.
struct Conflict {
  Access earlier;
  std::uint64_t earlier_position = 0;
  unsigned earlier_lane = 0;
  unsigned lane = 0;
  std::uint64_t offset = 0;
  /// Both are lanes of one instruction.
  bool simultaneous = false;
  /// Memory holds what the earlier access wrote.
  bool wrote_last = false;
  /// The history has forgotten too much to tell whether it is one.
  bool is_doubtful = false;
  Cause cause = Cause::unordered;
};

}  // namespace warpstep::checks
