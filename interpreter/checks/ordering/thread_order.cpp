#include "interpreter/checks/ordering/thread_order.hpp"

#include <utility>

#include "interpreter/execution/async_event.hpp"
#include "interpreter/execution/paths.hpp"

namespace warpstep::checks {
namespace {

std::uint32_t cluster_leader(const Block& block) {
  return block.cluster.empty() ? block.slot : block.cluster.front();
}

/// What the lanes release by an arrival. A relaxed one releases what earlier fences have.
VectorClock released_by(BlockOrder& order, unsigned warp, LaneMask lanes, Order semantics,
                        unsigned reach) {
  if (releases(semantics)) return order.release(warp, lanes);
  VectorClock all;
  for (const unsigned lane : EachLane{lanes}) all.join(order.fenced(warp, lane, reach));
  return all;
}

bool whole_block_waits(const Block& block, std::uint8_t barrier) {
  return std::all_of(block.warps.begin(), block.warps.end(), [&](const Warp& warp) {
    return waiting_lanes(warp, Wait::barrier, barrier) == warp.live;
  });
}

}  // namespace

void ThreadOrder::begin_block(const Grid& grid, const Block& block) {
  if (block.slot >= blocks_.size()) blocks_.resize(block.slot + 1);
  std::unique_ptr<BlockState>& state = blocks_[block.slot];
  if (!state || state->is_elaborate) state = std::make_unique<BlockState>();
  const Launch& launch = grid.launch();
  state->order.begin(*works_.find(grid.id),
                     static_cast<std::uint32_t>(launch.grid.place_of(block.index)),
                     launch.block.volume());
  state->epoch = ++serial_;
  state->is_resident = true;
  state->learnt_from_other_work = false;
}

void ThreadOrder::end_block(const Block& block) {
  BlockState& state = *blocks_[block.slot];
  state.is_resident = false;
  if (!state.learnt_from_other_work) return;
  state.order.sync_block();
  works_.find(block.grid)->learnt.join(state.order.known());
}

std::vector<TimelineId> ThreadOrder::resident_blocks() const {
  std::vector<TimelineId> keys;
  for (const std::unique_ptr<BlockState>& state : blocks_) {
    if (state && state->is_resident) keys.push_back(state->order.key());
  }
  std::sort(keys.begin(), keys.end());
  return keys;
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
      blocks_[warp.block->slot]->order.fence(warp.warp->index, event.lanes, event.order,
                                             event.scope);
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
    phases.current.join(
        released_by(order, index, event.lanes, event.order, reach_of(Scope::cluster)));
  }
}

void ThreadOrder::on_async(const WarpContext& warp, const AsyncEvent& event, std::uint32_t site) {
  if (event.kind <= AsyncEvent::Kind::forget) {
    on_operation(warp, event, site);
  } else {
    on_mbarrier(warp, event);
  }
}

void ThreadOrder::on_operation(const WarpContext& warp, const AsyncEvent& event,
                               std::uint32_t site) {
  using enum AsyncEvent::Kind;
  BlockState& issuer = elaborate(event.issuer.block);
  AsyncOperation& operation = issuer.operations[event.operation];
  const TimelineId key = operation_key(issuer.order.key(), operation.access.time);
  VectorClock done;
  switch (event.kind) {
    case issue: {
      ClockedAccess clocked;
      issuer.order.locate(event.issuer.warp, clocked);
      operation = {clocked.access, issuer.order.release(event.issuer.warp, event.lanes)};
      operation.access.site = site;
      operation.access.time = ++issuer.operation_count;
      operation.access.actor = Actor::async_copy;
      issuer.in_flight.emplace_back(operation.access.time, event.lanes);
      break;
    }
    case land_begin:
    case land_end:
      landing_ = event.kind == land_begin ? &operation : nullptr;
      break;
    case retire:
      done.add(key, event.reads_only ? kReadsDone : kAllDone, event.lanes);
      blocks_[warp.block->slot]->order.acquire(warp.warp->index, event.lanes, done);
      break;
    case signal:
      done = operation.before;
      done.add(key, kAllDone, event.lanes);
      elaborate(event.barrier_block).mbarriers[event.barrier].current.join(done);
      break;
    default:
      issuer.operations.erase(event.operation);
  }
}

void ThreadOrder::on_mbarrier(const WarpContext& warp, const AsyncEvent& event) {
  using enum AsyncEvent::Kind;
  Phases& phases = elaborate(event.barrier_block).mbarriers[event.barrier];
  BlockOrder& order = blocks_[warp.block->slot]->order;
  const unsigned index = warp.warp->index;
  if (event.kind == arrive) {
    phases.current.join(released_by(order, index, event.lanes, event.order, 0));
  } else if (event.kind == phase_complete) {
    phases.complete = phases.current;
  } else if (event.kind != wait) {
    phases = {};
  } else if (acquires(event.order)) {
    order.acquire(index, event.lanes, phases.complete);
  } else {
    for (const unsigned lane : EachLane{event.lanes})
      order.observe(index, lane, 0, phases.complete);
  }
}

void ThreadOrder::locate_landing(ClockedAccess& clocked) const {
  clocked = {.access = landing_->access,
             .works = &works_,
             .common = &landing_->before,
             .instruction = landing_->access.site};
}

}  // namespace warpstep::checks
