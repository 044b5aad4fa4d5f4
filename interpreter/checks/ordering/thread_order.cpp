#include "interpreter/checks/ordering/thread_order.hpp"

#include <utility>

#include "interpreter/execution/paths.hpp"

namespace warpstep::checks {
namespace {

constexpr TimelineId kFencedForHost = view_key(View::one_device, 0, 1);

std::uint32_t cluster_leader(const Block& block) {
  return block.cluster.empty() ? block.slot : block.cluster.front();
}

bool whole_block_waits(const Block& block, std::uint8_t barrier) {
  return std::all_of(block.warps.begin(), block.warps.end(), [&](const Warp& warp) {
    return waiting_lanes(warp, Wait::barrier, barrier) == warp.live;
  });
}

}  // namespace

void ThreadOrder::begin_block(const Grid& grid, const Block& block, bool uses_async_proxy) {
  if (block.slot >= blocks_.size()) blocks_.resize(block.slot + 1);
  std::unique_ptr<BlockState>& state = blocks_[block.slot];
  if (!state || state->is_elaborate) state = std::make_unique<BlockState>();
  const Launch& launch = grid.launch();
  state->work = works_.find(grid.id);
  state->number = static_cast<std::uint32_t>(launch.grid.place_of(block.index));
  state->work->resident_blocks.push_back(state->number);
  state->order.begin(*state->work, state->number, launch.block.volume());
  state->epoch = ++serial_;
  state->uses_async_proxy = uses_async_proxy;
  state->has_awaited_grids = false;
  state->learnt_from_other_work = false;
}

void ThreadOrder::end_block(const Block& block) {
  BlockState& state = *blocks_[block.slot];
  WorkInfo& work = *state.work;
  std::erase(work.resident_blocks, state.number);
  if (state.has_awaited_grids && !block.has_triggered)
    work.at_trigger.join(works_.awaited_by(work).streams());
  if (state.has_fenced_for_host && !block.has_triggered)
    work.fenced_for_host.join(known_at_end(block).view(kFencedForHost));
  if (state.learnt_from_other_work) work.learnt.join(known_at_end(block));
}

VectorClock ThreadOrder::known_at_end(const Block& block) {
  BlockOrder& order = blocks_[block.slot]->order;
  order.sync_block();
  return order.known();
}

VectorClock ThreadOrder::released_by(BlockOrder& order, unsigned warp, LaneMask lanes,
                                     Order semantics, Scope scope) {
  if (releases(semantics)) return order.release(warp, lanes);
  VectorClock all;
  for (const unsigned lane : EachLane{lanes}) all.join(order.fenced(warp, lane, reach_of(scope)));
  return all;
}

ThreadOrder::BlockState& ThreadOrder::elaborate(std::uint32_t slot) {
  blocks_[slot]->is_elaborate = true;
  return *blocks_[slot];
}

void ThreadOrder::on_sync(const WarpContext& warp, const SyncEvent& event) {
  using enum SyncEvent::Kind;
  switch (event.kind) {
    case barrier_arrive:
      if (event.thread_count != 0) arrive_at_barrier(warp, event);
      break;
    case barrier_open:
      open_barrier(warp, event);
      break;
    case warp_sync:
      blocks_[warp.block->slot]->order.sync_lanes(warp.warp->index, event.lanes);
      break;
    case warp_exchange:
      blocks_[warp.block->slot]->order.exchange(warp.warp->index, event.lanes);
      break;
    case fence:
      on_fence(warp, event);
      break;
    case proxy_fence:
      on_proxy_fence(warp, event);
      break;
    case bulk_wait:
      on_bulk_wait(warp, event.lanes);
      break;
    case trigger:
    case grid_wait:
      on_grid_dependency(warp, event);
      break;
    case exit:
    case cluster_arrive:
    case cluster_open:
    case cluster_leave:
      if (warp.grid->program->has(Sync::cluster)) on_cluster_barrier(warp, event);
      break;
    default:
      break;
  }
}

void ThreadOrder::on_fence(const WarpContext& warp, const SyncEvent& event) {
  using enum SyncEvent::Restriction;
  BlockOrder& order = blocks_[warp.block->slot]->order;
  if (event.scope == Scope::system && releases(event.order) &&
      warp.grid->program->has(Sync::grids)) {
    VectorClock fenced;
    fenced.add_to_view(kFencedForHost, release(warp, event.lanes));
    order.acquire(warp.warp->index, event.lanes, fenced);
    elaborate(warp.block->slot).has_fenced_for_host = true;
  }
  if (event.restriction == none)
    return order.fence(warp.warp->index, event.lanes, event.order, event.scope);
  order.fence(warp.warp->index, event.lanes, event.order, event.scope,
              event.restriction == mbarrier_init ? View::mbarrier_init : View::shared_only);
}

void ThreadOrder::on_grid_dependency(const WarpContext& warp, const SyncEvent& event) {
  BlockState& state = *blocks_[warp.block->slot];
  if (event.kind == SyncEvent::Kind::trigger) {
    state.work->has_triggered = true;
    const VectorClock known = release(warp, event.lanes);
    state.work->fenced_for_host.join(known.view(kFencedForHost));
    return state.work->at_trigger.join(known.streams());
  }
  state.has_awaited_grids = true;
  state.order.acquire(warp.warp->index, event.lanes, works_.awaited_by(*state.work));
}

void ThreadOrder::arrive_at_barrier(const WarpContext& warp, const SyncEvent& event) {
  elaborate(warp.block->slot).barriers[event.barrier].join(release(warp, event.lanes));
}

void ThreadOrder::open_barrier(const WarpContext& warp, const SyncEvent& event) {
  const Block& block = *warp.block;
  BlockState& state = *blocks_[block.slot];
  if (event.thread_count != 0) {
    const VectorClock gathered = std::exchange(state.barriers[event.barrier], {});
    const bool names_all = event.thread_count == block.warps.size() * kWarpSize;
    if (!names_all || !whole_block_waits(block, event.barrier)) {
      for (const unsigned index : EachLane{block.barriers[event.barrier].arrived}) {
        const LaneMask waiters = waiting_lanes(block.warps[index], Wait::barrier, event.barrier);
        state.order.acquire(index, waiters, gathered);
      }
      return;
    }
  }
  state.order.sync_block();
  if (state.uses_async_proxy) return;
  while (!state.in_flight.empty()) {
    const auto [number, lanes] = state.in_flight.front();
    const TimelineId key = operation_key(state.order.key(), number);
    if ((lanes & ~state.order.known().lanes_at(key, kAllDone)) != 0) return;
    state.in_flight.pop_front();
  }
  if (block.cluster.size() <= 1) state.epoch = ++serial_;
}

void ThreadOrder::on_cluster_barrier(const WarpContext& warp, const SyncEvent& event) {
  Phases& phases = elaborate(cluster_leader(*warp.block)).cluster_barrier;
  BlockOrder& order = blocks_[warp.block->slot]->order;
  const unsigned index = warp.warp->index;
  if (event.kind == SyncEvent::Kind::cluster_open) {
    phases.complete = phases.current;
  } else if (event.kind == SyncEvent::Kind::cluster_leave) {
    order.acquire(index, event.lanes, phases.complete);
  } else {
    phases.current.join(released_by(order, index, event.lanes, event.order, Scope::cluster));
    // CUB leaves out fence.mbarrier_init where the cluster is one block, and CUTLASS initialises
    // one more mbarrier after it.
    const bool is_excused = warp.block->cluster.size() <= 1 || order.has_fenced(index);
    if (!is_strict_ && !releases(event.order) && is_excused)
      phases.current.join(order.release(index, event.lanes).only_as(View::mbarrier_init));
  }
}

}  // namespace warpstep::checks
