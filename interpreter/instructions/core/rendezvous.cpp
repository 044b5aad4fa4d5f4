#include "interpreter/instructions/core/rendezvous.hpp"

#include <utility>

#include "interpreter/execution/environment.hpp"
#include "interpreter/execution/paths.hpp"

namespace warpstep {

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): others_ is filled as lanes join
Rendezvous::Rendezvous(WarpContext& warp, const Instruction& in, bool mask_is_the_programs)
    : warp_(warp), in_(in), lanes_(warp.active) {
  if (warp.active == warp.warp->live && !warp.reports_sync) return;
  LaneMask named = 0;
  for (const unsigned lane : EachLane{warp.active}) named |= mask_of(lane);
  if (warp.environment->independent_threads && (named & warp.warp->live & ~lanes_) != 0) {
    named = gather(named);
    if ((named & warp.warp->live & ~lanes_) != 0 && !warp.giving_up) lanes_ = 0;
  }
  if (is_complete() && warp.reports_sync && mask_is_the_programs) report_masks(named);
}

/// Adds the paths that wait in the same kind of instruction with the same mask, and returns all
/// the lanes that are named by then.
LaneMask Rendezvous::gather(LaneMask wanted) {
  for (bool grew = true; std::exchange(grew, false);) {
    for (const Path& path : warp_.warp->paths) {
      if (path.wait != Wait::lanes || (path.lanes & wanted & ~lanes_) == 0) continue;
      if (path.next->run != in_.run || path.next->immediate != in_.immediate) continue;
      for (const unsigned lane : EachLane{path.lanes}) others_[lane] = path.next;
      const LaneMask mask = mask_of(lowest_lane(path.lanes & wanted));
      if ((mask & lanes_) == 0 || mask_of(lowest_lane(mask & lanes_)) != mask) continue;
      lanes_ |= path.lanes;
      for (const unsigned lane : EachLane{path.lanes}) wanted |= mask_of(lane);
      grew = true;
    }
  }
  return wanted;
}

void Rendezvous::report_masks(LaneMask named) const {
  using Kind = MaskProblem::Kind;
  const LaneMask live = warp_.warp->live;
  LaneMask left_out = 0;
  for (const unsigned lane : EachLane{lanes_}) left_out |= ~mask_of(lane) & lane_bit(lane);
  if (left_out != 0) {
    warp_.notify(
        MaskProblem{Kind::caller_not_in_mask, lanes_, mask_of(lowest_lane(left_out)), left_out});
  }
  if ((named & live & ~lanes_) != 0 && warp_.giving_up) {
    warp_.notify(MaskProblem{Kind::member_elsewhere, lanes_, named, named & live & ~lanes_});
  }
  if ((named & ~live) != 0)
    warp_.notify(MaskProblem{Kind::member_exited, lanes_, named, named & ~live});
}

const Instruction* Rendezvous::end(std::optional<SyncEvent::Kind> event) {
  Warp& warp = *warp_.warp;
  if (!is_complete()) {
    warp.paths.back().next = &in_;
    warp.paths.back().wait = Wait::lanes;
    return warp_.leave(Pause::switch_path);
  }
  if (event && warp_.reports_sync) {
    for (LaneMask left = lanes_; left != 0;) {
      const LaneMask group = (members(lowest_lane(left)) & left) | lane_bit(lowest_lane(left));
      warp_.notify(SyncEvent{.kind = *event, .lanes = group});
      left &= ~group;
    }
  }
  if (is_converged()) return &in_ + 1;
  warp.paths.back().next = &in_ + 1;
  for (Path& path : warp.paths) {
    if (path.wait != Wait::lanes || (path.lanes & lanes_) == 0) continue;
    path.wait = Wait::none;
    ++path.next;
  }
  merge_paths(warp);
  raise_runnable_path(warp);
  return warp_.leave(Pause::switch_path);
}

}  // namespace warpstep
