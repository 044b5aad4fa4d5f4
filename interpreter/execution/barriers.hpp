// Block and cluster barriers. They count warps: one arrives once all its live lanes have.
#pragma once

#include "interpreter/execution/warp_context.hpp"

namespace warpstep {

/// What bar.red gives each thread. It is the mode of a barrier instruction.
struct BarrierMode {
  enum class Reduction : std::uint8_t { none, count, all, any };
  Reduction reduction = Reduction::none;
  bool waits = true;
  bool aligned = true;
  bool has_thread_count = false;
};

inline void wait_at_barrier(Path& path, const Instruction& in, std::uint8_t id) {
  path.next = &in;
  path.wait = Wait::barrier;
  path.barrier = id;
}

void open_barrier(WarpContext& context, unsigned id);

/// Opens the barrier if enough warps have arrived, and says whether it did.
inline bool try_open_barrier(WarpContext& warp, unsigned id) {
  const Block& block = *warp.block;
  const Barrier& barrier = block.barriers[id];
  // Warps that have ended count towards a barrier that names the whole block.
  const bool everyone = (block.live_warps & ~barrier.arrived) == 0;
  const bool opens = barrier.expected == 0
                         ? everyone
                         : lane_count(barrier.arrived) * kWarpSize >= barrier.expected ||
                               (everyone && barrier.expected == block.warps.size() * kWarpSize);
  if (opens) open_barrier(warp, id);
  return opens;
}

/// Counts the running warp in. True if the barrier opened.
inline bool arrive_at_barrier(WarpContext& warp, unsigned id) {
  warp.block->barriers[id].arrived |= lane_bit(warp.warp->index);
  warp.block->busy_barriers |= lane_bit(id);
  return try_open_barrier(warp, id);
}

/// Opens the cluster's barrier if every live thread has arrived, and says whether it did.
bool try_open_cluster_barrier(WarpContext& warp);

/// Wakes the threads that wait in griddepcontrol.wait.
void end_wait_for_prerequisites(Block& block);

/// Notes that a warp's last lanes have ended.
inline void end_warp(Block& block, Warp& warp) {
  block.live_warps &= ~lane_bit(warp.index);
  warp.live = 0;
  warp.paths.clear();
}

/// Ends the active lanes. True if a barrier opened, because it was waiting only for them.
bool end_lanes(WarpContext& warp);

}  // namespace warpstep
