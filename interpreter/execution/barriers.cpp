#include "interpreter/execution/barriers.hpp"

#include "interpreter/execution/environment.hpp"
#include "interpreter/execution/executor.hpp"
#include "interpreter/execution/paths.hpp"

namespace warpstep {
namespace {

void give_reduction(Warp& warp, const Path& path, const Barrier& barrier) {
  using Reduction = BarrierMode::Reduction;
  const Reduction reduction = path.next->mode<BarrierMode>().reduction;
  if (reduction == Reduction::none) return;
  const std::uint32_t result = reduction == Reduction::count ? barrier.ayes
                               : reduction == Reduction::all ? barrier.ayes == barrier.voters
                                                             : barrier.ayes != 0;
  for (const unsigned lane : EachLane{path.lanes}) {
    warp.set(path.next->info->operands.front(), lane, result);
  }
}

void resume(Path& path) {
  path.wait = Wait::none;
  ++path.next;
}

/// Resumes the warps that wait at the barrier with their only path, and returns the others.
std::uint32_t resume_whole_warps(std::span<Warp> warps, std::uint8_t id) {
  std::uint32_t others = 0;
  for (Warp& warp : warps) {
    Path* only = warp.paths.data();
    if (has_one_path(warp) && only->wait == Wait::barrier && only->barrier == id) [[likely]] {
      resume(*only);
    } else {
      others |= lane_bit(warp.index);
    }
  }
  return others;
}

template <class Wakes>
[[gnu::noinline]] void wake(Block& block, Warp& warp, Wakes wakes) {
  unsigned woken = 0;
  for (Path& path : warp.paths) {
    if (!wakes(path)) continue;
    resume(path);
    ++woken;
  }
  if (woken > 1) merge_paths(warp);
  if (woken > 0) block.ready_warps |= lane_bit(warp.index);
}

}  // namespace

void open_barrier(WarpContext& context, unsigned id) {
  Block& block = *context.block;
  Barrier& barrier = block.barriers[id];
  if (context.reports_sync) {
    context.notify(SyncEvent{.kind = SyncEvent::Kind::barrier_open,
                             .barrier = static_cast<std::uint8_t>(id),
                             .thread_count = barrier.expected});
  }
  std::uint32_t others = barrier.arrived;
  if (barrier.voters == 0 && others == first_lanes(block.warps.size())) {
    others = resume_whole_warps(block.warps, static_cast<std::uint8_t>(id));
    block.ready_warps |= barrier.arrived & ~others;
  }
  for (const unsigned index : EachLane{others}) {
    Warp& warp = block.warps[index];
    wake(block, warp, [&](const Path& path) {
      if (path.wait != Wait::barrier || path.barrier != id) return false;
      if (barrier.voters != 0) give_reduction(warp, path, barrier);
      return true;
    });
  }
  barrier = {};
  block.busy_barriers &= ~lane_bit(id);
}

bool try_open_cluster_barrier(WarpContext& warp) {
  const auto ranks = static_cast<std::uint32_t>(warp.block->cluster.size());
  LaneMask any_arrived = 0;
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    for (const Warp& member : warp.cluster_block(rank).warps) {
      if ((member.live & ~member.cluster_arrived) != 0) return false;
      any_arrived |= member.cluster_arrived;
    }
  }
  if (any_arrived == 0) return false;
  warp.notify(SyncEvent{.kind = SyncEvent::Kind::cluster_open, .scope = Scope::cluster});
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    Block& block = warp.cluster_block(rank);
    for (Warp& member : block.warps) {
      member.cluster_arrived = 0;
      wake(block, member, [](const Path& path) { return path.wait == Wait::cluster_barrier; });
    }
  }
  return true;
}

void end_wait_for_prerequisites(Block& block) {
  for (Warp& warp : block.warps) {
    wake(block, warp, [](const Path& path) { return path.wait == Wait::prerequisites; });
  }
}

bool end_lanes(WarpContext& warp) {
  const bool in_cluster = warp.grid->program->has(Sync::cluster);
  if (warp.reports_sync && (in_cluster || warp.environment->reports_paths))
    warp.notify(SyncEvent{.kind = SyncEvent::Kind::exit, .lanes = warp.active});
  Warp& state = *warp.warp;
  state.live &= ~warp.active;
  bool opened = false;
  if (state.live == 0) {
    end_warp(*warp.block, state);
    for (const unsigned id : EachLane{warp.block->busy_barriers}) {
      opened |= try_open_barrier(warp, id);
    }
  } else {
    remove_lanes(state, warp.active, 0);
    const Path& top = state.paths.back();
    if (top.wait == Wait::barrier && waiting_lanes(state, top.wait, top.barrier) == state.live) {
      opened = arrive_at_barrier(warp, top.barrier);
    }
  }
  if (in_cluster) opened |= try_open_cluster_barrier(warp);
  return opened;
}

}  // namespace warpstep
