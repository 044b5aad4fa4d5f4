#include "interpreter/checks/ordering/clocked_access.hpp"

#include <algorithm>

namespace warpstep::checks {
namespace {

/// The lanes of a kernel's access that a clock covers by the timelines of its block.
LaneMask lanes_in(const VectorClock& clock, const Access& access) {
  if (clock.empty() || !access.in_kernel()) return 0;
  const TimelineId block = block_key(access.work, access.block);
  if (access.actor == Actor::thread) {
    const LaneMask lanes = clock.lanes_at(block, access.time);
    if (lanes == kAllLanes) return lanes;
    return lanes | clock.lanes_at(warp_key(block, access.warp), access.time);
  }
  if (access.via == Via::product)
    return clock.lanes_at(product_key(block, access.warp), access.time);
  if (access.via == Via::tensor_map)
    return clock.lanes_at(fetch_key(block, access.warp), access.time);
  return clock.lanes_at(operation_key(block, access.time), access.writes() ? kAllDone : kReadsDone);
}

LaneMask lanes_in(const VectorClock& clock, View view, const Access& access) {
  return lanes_in(clock.view(view_key(view)), access);
}

}  // namespace

bool ClockedAccess::is_atomic_with(const Access& earlier) const {
  const Strength weaker = std::min(earlier.strength, access.strength);
  if (weaker == Strength::weak || access.differs_in_size(earlier)) return false;
  if (earlier.in_block_of(access)) {
    return earlier.warp != access.warp || earlier.strength != Strength::is_volatile ||
           access.strength != Strength::is_volatile;
  }
  if (weaker > Strength::gpu || (weaker == Strength::gpu && !works->spans_devices())) return true;
  const WorkInfo* mine = works->find(access.work);
  const WorkInfo* theirs = works->find(earlier.work);
  if (mine == nullptr || theirs == nullptr) return true;
  if (weaker == Strength::gpu) return mine->ordinal == theirs->ordinal;
  return weaker == Strength::cluster && mine == theirs &&
         mine->same_cluster(earlier.block, access.block);
}

bool ClockedAccess::knows_work(const VectorClock& clock, const Access& earlier) const {
  if (earlier.work == access.work) return false;
  const WorkInfo* work = works->find(earlier.work);
  return work == nullptr || work->is_known_to(clock);
}

LaneMask ClockedAccess::known_lanes(const VectorClock& clock, const Access& earlier) const {
  LaneMask known = lanes_in(clock, earlier);
  if (known == kAllLanes) return known;
  if (is_shared) known |= lanes_in(clock, View::shared_only, earlier);
  if (earlier.via == Via::mbarrier) known |= lanes_in(clock, View::mbarrier_init, earlier);
  // These two publish no thread's writes, but pipelines hand their buffers back by them.
  if (access.writes() || earlier.actor != Actor::thread) {
    known |= lanes_in(clock, View::copy_issuer, earlier);
    if (!is_strict) known |= lanes_in(clock, View::narrow_arrival, earlier);
  }
  return known;
}

LaneMask ClockedAccess::fenced_lanes(const VectorClock& clock, const Access& earlier) const {
  // An operation in the async proxy ends with a fence of its own.
  if (earlier.via >= Via::tensor_map || !earlier.in_kernel()) return kAllLanes;
  if (access.via == Via::tensor_map) {
    const TimelineId block = block_key(access.work, access.block);
    return lanes_in(clock.view(view_key(View::map_acquired, block, map)), earlier);
  }
  if (access.uses_async_proxy()) {
    const bool reads_threads_write =
        earlier.actor == Actor::thread && earlier.writes() && access.kind != AccessKind::store;
    if (!reads_threads_write && !is_strict) return kAllLanes;
    return lanes_in(clock, is_shared ? View::async_shared : View::async_global, earlier);
  }
  if (earlier.work != access.work) return kAllLanes;
  // No fence reaches these caches.
  const bool is_stale =
      earlier.via == Via::read_only ||
      (access.via == Via::surface && !access.writes() && earlier.block != access.block);
  return is_stale ? 0 : kAllLanes;
}

LaneMask ClockedAccess::ordered_lanes(const VectorClock& clock, const Access& earlier) const {
  // The read-only cache may be filled as soon as the launch begins.
  const VectorClock& known =
      access.via == Via::read_only ? works->find(access.work)->before : clock;
  if (knows_work(known, earlier)) return kAllLanes;
  const LaneMask covered = known_lanes(known, earlier);
  return covered == 0 ? 0 : covered & fenced_lanes(known, earlier);
}

LaneMask ClockedAccess::lanes_before_all(const Access& earlier) const {
  const bool is_coherent = earlier.via != Via::read_only && access.via != Via::read_only;
  if (earlier.actor == Actor::thread && is_coherent && syncs.hides(earlier, access))
    return kAllLanes;
  return ordered_lanes(*common, earlier);
}

LaneMask ClockedAccess::harmless_lanes(const Access& earlier) const {
  if (!earlier.writes() && !access.writes()) return kAllLanes;
  return earlier.is_strong() && is_atomic_with(earlier) ? kAllLanes : lanes_before_all(earlier);
}

LaneMask ClockedAccess::lanes_before(const Access& earlier, unsigned lane) const {
  const LaneMask own = continues(earlier) ? lane_bit(lane) : 0;
  if (lanes == nullptr || (*lanes)[lane].empty()) return own;
  return own | ordered_lanes((*lanes)[lane], earlier);
}

Cause ClockedAccess::cause_of_race(const Access& earlier, unsigned earlier_lane,
                                   unsigned lane) const {
  if (earlier.via == Via::tensor_map) return Cause::map_in_flight;
  if (earlier.is_strong() && access.is_strong() && access.differs_in_size(earlier))
    return Cause::mixed_size;
  VectorClock clock = *common;
  if (lanes != nullptr) clock.join((*lanes)[lane]);
  const bool by_threads = earlier.actor == Actor::thread && access.actor == Actor::thread;
  const bool is_own = earlier.in_warp_of(access) && earlier_lane == lane;
  if ((by_threads && (is_own || syncs.hides(earlier, access))) || knows_work(clock, earlier) ||
      has_lane(known_lanes(clock, earlier), earlier_lane)) {
    if (access.via == Via::read_only || earlier.via == Via::read_only) return Cause::read_only;
    if (access.via == Via::tensor_map) return Cause::map_unfenced;
    if (access.via == Via::surface) return Cause::surface;
    if (access.uses_async_proxy()) return Cause::async_proxy;
  }
  if (works->are_dependent(earlier.work, access.work)) return Cause::dependent_launch;
  constexpr std::array<std::pair<View, Cause>, 5> kNearMisses = {
      {{View::narrow_arrival, Cause::mbarrier_scope},
       {View::copy_issuer, Cause::copy_issuer},
       {View::mbarrier_init, Cause::restricted_fence},
       {View::shared_only, Cause::restricted_fence},
       {View::one_device, Cause::device_scope}}};
  for (const auto& [view, cause] : kNearMisses) {
    if (has_lane(lanes_in(clock, view, earlier), earlier_lane)) return cause;
  }
  return Cause::unordered;
}

}  // namespace warpstep::checks
