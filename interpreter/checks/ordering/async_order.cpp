// Asynchronous operations, mbarriers and proxy fences: the part of ThreadOrder that follows them.
#include "interpreter/checks/ordering/thread_order.hpp"
#include "interpreter/execution/async_event.hpp"

namespace warpstep::checks {
namespace {

Via via_of(const Effects& effects) {
  if (effects.sync == Sync::tensor) return Via::product;
  if (effects.proxy != Proxy::async) return Via::generic;
  return effects.memory == MemoryUse::load ? Via::product : Via::bulk_copy;
}

/// The lanes of an operation are done, or with `time` only done reading.
VectorClock completion(const Access& operation, LaneMask lanes, Time time = kAllDone) {
  const TimelineId block = block_key(operation.work, operation.block);
  VectorClock done;
  if (operation.via == Via::product) {
    done.add(product_key(block, operation.warp), operation.time);
  } else {
    done.add(operation_key(block, operation.time), time, lanes);
  }
  if (operation.via == Via::bulk_copy)
    done.add(fetch_key(block, operation.warp), operation.time, lanes);
  return done;
}

}  // namespace

// An access is checked for its order apart from its proxy fences, so a view may hold too much: the
// lanes that fence together share one.
void ThreadOrder::on_proxy_fence(const WarpContext& warp, const SyncEvent& event) {
  using Restriction = SyncEvent::Restriction;
  BlockOrder& order = blocks_[warp.block->slot]->order;
  const VectorClock clock = release(warp, event.lanes);
  VectorClock fenced;
  if (event.proxy == Proxy::async) {
    VectorClock all = clock.plain();
    for (const View view : {View::shared_only, View::mbarrier_init, View::copy_issuer})
      all.join(clock.view(view_key(view)));
    if (event.restriction != Restriction::global)
      fenced.add_to_view(view_key(View::async_shared), all);
    if (event.restriction != Restriction::shared)
      fenced.add_to_view(view_key(View::async_global), all);
  } else if (event.proxy == Proxy::tensormap && releases(event.order)) {
    const TimelineId users = event.scope == Scope::block ? order.key() : 0;
    fenced.add_to_view(view_key(View::map_released, users), clock);
  } else if (event.proxy == Proxy::tensormap) {
    for (const TimelineId users : {order.key(), TimelineId{0}}) {
      fenced.add_to_view(view_key(View::map_acquired, order.key(), event.address),
                         clock.view(view_key(View::map_released, users)));
    }
  }
  order.acquire(warp.warp->index, event.lanes, fenced);
}

// Loads join no group, but libraries wait for one before they change a load's map, and that works.
void ThreadOrder::on_bulk_wait(const WarpContext& warp, LaneMask lanes) {
  BlockState& state = *blocks_[warp.block->slot];
  if (is_strict_ || state.operation_count == 0) return;
  VectorClock done;
  done.add(fetch_key(state.order.key(), warp.warp->index), state.operation_count, lanes);
  state.order.acquire(warp.warp->index, lanes, done);
}

void ThreadOrder::locate_fetch(const WarpContext& warp, LaneMask lanes, ClockedAccess& clocked) {
  before_fetch_ = release(warp, lanes);
  clocked.access.time = ++elaborate(warp.block->slot).operation_count;
  clocked.access.actor = Actor::async_copy;
  clocked.syncs = {};
  clocked.common = &before_fetch_;
  clocked.lanes = nullptr;
}

void ThreadOrder::locate_landing(ClockedAccess& clocked) const {
  clocked.access = landing_->access;
  clocked.syncs = {};
  clocked.common = &landing_->before;
  clocked.lanes = nullptr;
  clocked.instruction = landing_->access.site;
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
  using Kind = AsyncEvent::Kind;
  BlockState& issuer = elaborate(event.issuer.block);
  AsyncOperation& operation = issuer.operations[event.operation];
  switch (event.kind) {
    case Kind::issue: {
      ClockedAccess clocked;
      issuer.order.locate(event.issuer.warp, clocked);
      operation = {clocked.access, issuer.order.release(event.issuer.warp, event.lanes)};
      operation.access.site = site;
      operation.access.time = ++issuer.operation_count;
      operation.access.actor = Actor::async_copy;
      operation.access.via = via_of(event.instruction->info->effects);
      if (!issuer.uses_async_proxy)
        issuer.in_flight.emplace_back(operation.access.time, event.lanes);
      break;
    }
    case Kind::land_begin:
    case Kind::land_end:
      landing_ = event.kind == Kind::land_begin ? &operation : nullptr;
      break;
    case Kind::retire:
      retire(warp, event, operation);
      break;
    case Kind::signal:
      signal(event, operation);
      break;
    default:
      issuer.operations.erase(event.operation);
  }
}

void ThreadOrder::retire(const WarpContext& warp, const AsyncEvent& event,
                         const AsyncOperation& operation) {
  BlockOrder& order = blocks_[warp.block->slot]->order;
  const unsigned index = warp.warp->index;
  // The four warps run a product together, so none gets past it before all have come to it.
  if (operation.access.via == Via::product && !is_strict_) {
    order.acquire(index, event.lanes, operation.before);
    if (operation.access.warp == index) order.sync_lanes(index, event.lanes);
  }
  order.acquire(
      index, event.lanes,
      completion(operation.access, event.lanes, event.reads_only ? kReadsDone : kAllDone));
}

void ThreadOrder::signal(const AsyncEvent& event, const AsyncOperation& operation) {
  Mbarrier& barrier = elaborate(event.barrier_block).mbarriers[event.barrier];
  barrier.near.current.join(completion(operation.access, event.lanes));
  barrier.near.current.join(releases(event.order) ? operation.before
                                                  : operation.before.only_as(View::copy_issuer));
}

void ThreadOrder::arrive_at_mbarrier(const WarpContext& warp, const AsyncEvent& event,
                                     Mbarrier& barrier) {
  const auto released = [&](Scope scope) {
    return released_by(blocks_[warp.block->slot]->order, warp.warp->index, event.lanes, event.order,
                       scope);
  };
  const VectorClock to_block = released(Scope::block);
  if (event.barrier_block == warp.block->slot) return barrier.near.current.join(to_block);
  barrier.near.current.join(to_block.only_as(View::narrow_arrival));
  if (event.scope != Scope::block) barrier.far.current.join(released(Scope::cluster));
}

void ThreadOrder::on_mbarrier(const WarpContext& warp, const AsyncEvent& event) {
  using Kind = AsyncEvent::Kind;
  Mbarrier& barrier = elaborate(event.barrier_block).mbarriers[event.barrier];
  BlockOrder& order = blocks_[warp.block->slot]->order;
  const auto take = [&](const Phases& phases, Scope scope) {
    if (acquires(event.order)) return order.acquire(warp.warp->index, event.lanes, phases.complete);
    for (const unsigned lane : EachLane{event.lanes})
      order.observe(warp.warp->index, lane, reach_of(scope), phases.complete);
  };
  if (event.kind == Kind::arrive) {
    arrive_at_mbarrier(warp, event, barrier);
  } else if (event.kind == Kind::arrive_later) {
    barrier.near.current.join(release(warp, event.lanes).only_as(View::copy_issuer));
  } else if (event.kind == Kind::phase_complete) {
    for (Phases* phases : {&barrier.near, &barrier.far}) phases->complete = phases->current;
  } else if (event.kind == Kind::wait) {
    take(barrier.near, Scope::block);
    if (event.scope != Scope::block) take(barrier.far, Scope::cluster);
  } else if (event.kind == Kind::barrier_init || event.kind == Kind::barrier_invalidate) {
    barrier = {};
  }
}

}  // namespace warpstep::checks
