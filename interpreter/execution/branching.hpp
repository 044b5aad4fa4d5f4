// Which lanes take a conditional branch.
#pragma once

#include "interpreter/execution/warp_context.hpp"

namespace warpstep {

/// What a branch has as its mode.
struct BranchMode {
  /// Flips the condition.
  LaneMask inversion = 0;
  bool is_backward = false;
  /// Under seed 0, the lanes that take it run before those that do not.
  bool taken_first = false;
};

inline LaneMask lanes_taking(const WarpContext& warp, LaneMask condition,
                             const Instruction& branch) {
  return (condition ^ branch.mode<BranchMode>().inversion) & warp.active;
}

}  // namespace warpstep
