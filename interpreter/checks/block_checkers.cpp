#include "interpreter/checks/block_checkers.hpp"

namespace warpstep::checks {

BlockCheckers::BlockCheckers(const Device& device, Options& options, Allocations& allocations)
    : follows_values(options.kinds.has(Kind::uninitialized) || options.kinds.has(Kind::warp_mask)),
      follows_accesses(options.kinds.has(Kind::race) || options.kinds.has(Kind::use_after_free)),
      reporter(options, sites),
      bounds(allocations, shared, sites, reporter),
      races(device, options, allocations, sites, reporter, works, threads),
      values(allocations, shared, sites, reporter, bounds) {}

void BlockCheckers::begin_block(const Grid& grid, Block& block) {
  threads.begin_block(grid, block);
  shared.begin_block(grid, block);
  values.begin_block(block);
  meetings.begin_block(block);
}

void BlockCheckers::on_sync(const WarpContext& warp, const SyncEvent& event) {
  switch (event.kind) {
    case SyncEvent::Kind::barrier_arrive:
      if (event.thread_count != 0) break;
      if (event.aligned && reporter.wants(Kind::barrier_divergence)) meetings.arrive(warp, event);
      return;
    case SyncEvent::Kind::barrier_open:
      meetings.open(*warp.block, event.barrier);
      break;
    case SyncEvent::Kind::frame_begin:
      return values.begin_frame(warp, event.lanes, event.address, event.size);
    default:
      break;
  }
  threads.on_sync(warp, event);
}

void BlockCheckers::on_mask_problem(WarpContext& warp, const MaskProblem& problem) {
  if (!reporter.wants(Kind::warp_mask)) return;
  if (problem.kind == MaskProblem::Kind::absent_source) {
    values.on_absent_source(warp, problem.lanes & warp.active);
  } else {
    meetings.on_mask_problem(warp, problem);
  }
}

}  // namespace warpstep::checks
