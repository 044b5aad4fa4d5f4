// Notices reads that a loop may be waiting on.
#pragma once

#include "interpreter/access/addressing.hpp"

namespace warpstep {

/// Runs AccessDetail::unpolled, and notes its addresses and results.
const Instruction* run_polled(WarpContext& warp, const Instruction& in);

}  // namespace warpstep
