// Follows undefined predicates through bar.red, from the warps that vote to all that wait.
#pragma once

#include "interpreter/checks/uninitialized/value_shadow.hpp"

namespace warpstep::checks {

/// Before `lanes` arrive at a barrier with a vote.
void note_votes(const WarpContext& warp, const InstructionInfo& info, LaneMask lanes,
                BlockValues& values);

/// When the barrier opens: taints the results that the defined votes do not settle, and has those
/// warps traced.
void taint_vote_results(Block& block, unsigned barrier, BlockValues& values, TraceBit trace_bit);

}  // namespace warpstep::checks
