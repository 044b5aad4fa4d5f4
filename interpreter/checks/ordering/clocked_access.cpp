#include "interpreter/checks/ordering/clocked_access.hpp"

#include <algorithm>

namespace warpstep::checks {

bool ClockedAccess::is_atomic_with(const Access& earlier) const {
  const Strength weaker = std::min(earlier.strength, access.strength);
  if (weaker == Strength::weak) return false;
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

LaneMask ClockedAccess::known_lanes(const VectorClock& clock, const Access& earlier) const {
  if (earlier.work != access.work) {
    const WorkInfo* work = works->find(earlier.work);
    if (work == nullptr || work->is_known_to(clock)) return kAllLanes;
  }
  const TimelineId block = block_key(earlier.work, earlier.block);
  switch (earlier.actor) {
    case Actor::thread:
      return clock.lanes_at(block, earlier.time) |
             clock.lanes_at(warp_key(block, earlier.warp), earlier.time);
    case Actor::async_copy:
      return clock.lanes_at(operation_key(block, earlier.time),
                            earlier.writes() ? kAllDone : kReadsDone);
    default:
      return 0;
  }
}

LaneMask ClockedAccess::harmless_lanes(const Access& earlier) const {
  if (!earlier.writes() && !access.writes()) return kAllLanes;
  if (earlier.actor == Actor::thread && syncs.hides(earlier, access)) return kAllLanes;
  return is_atomic_with(earlier) ? kAllLanes : known_lanes(*common, earlier);
}

bool ClockedAccess::comes_after(const Access& earlier, unsigned earlier_lane, unsigned lane) const {
  if (earlier_lane == lane && continues(earlier)) return true;
  return lanes != nullptr && has_lane(known_lanes((*lanes)[lane], earlier), earlier_lane);
}

}  // namespace warpstep::checks
