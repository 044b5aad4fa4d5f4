// A shortcut for the usual life of a block: each warp in turn runs from one __syncthreads() to the
// next, or to the kernel's end. While that holds, two instructions say where all the other warps
// are, and their own state is left as it was. Whatever else looks at them disbands the convoy
// first. Of its arrivals at a barrier, observers hear only the first.
#pragma once

#include "interpreter/execution/environment.hpp"
#include "interpreter/execution/executor.hpp"

namespace warpstep {

/// If all warps of the context's block are whole, ready and at one instruction, makes a convoy of
/// them. The first must then run next.
void try_forming_convoy(WarpContext& context);
/// Brings the state of the block and of its warps, but for the running one, up to date.
void disband_convoy(WarpContext& context);

/// For __syncthreads() and exit: whether the running warp has come to where those before it did,
/// and another is left.
inline bool can_follow_convoy(const WarpContext& context, const Instruction& in) {
  const Convoy& convoy = context.environment->convoy;
  return convoy.goal == &in && context.warp != convoy.last && context.limit == nullptr &&
         has_one_path(*context.warp);
}

/// Switches to the next warp, and returns where that goes on.
inline const Instruction* follow_convoy(WarpContext& context) {
  const Instruction* start = context.environment->convoy.start;
  Warp& next = context.warp[1];
  context.active = next.live;
  context.switch_to(next);
  return start;
}

/// Does what can_follow_convoy and follow_convoy do, for the first and the last warp too. If it
/// returns null, there is no convoy.
const Instruction* lead_convoy(WarpContext& context, const Instruction& in);

}  // namespace warpstep
