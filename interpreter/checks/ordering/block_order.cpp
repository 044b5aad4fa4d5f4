#include "interpreter/checks/ordering/block_order.hpp"

#include <algorithm>
#include <utility>

namespace warpstep::checks {
namespace {

/// Neighbouring lanes mostly hold copies of one value, which need joining only once.
VectorClock union_of(const Lanes<VectorClock>& each, LaneMask lanes) {
  VectorClock all;
  const VectorClock* last = &all;
  for (const unsigned lane : EachLane{lanes}) {
    if (!each[lane].is(*last)) all.join(each[lane]);
    last = &each[lane];
  }
  return all;
}

void join_each(Lanes<VectorClock>& each, LaneMask lanes, const VectorClock& more) {
  VectorClock last;
  VectorClock last_joined = more;
  for (const unsigned lane : EachLane{lanes}) {
    if (!each[lane].is(last)) {
      last = last_joined = each[lane];
      last_joined.join(more);
    }
    each[lane] = last_joined;
  }
}

void share(Lanes<VectorClock>& each, LaneMask lanes) {
  const VectorClock all = union_of(each, lanes);
  if (all.empty()) return;
  for (const unsigned lane : EachLane{lanes}) each[lane] = all;
}

}  // namespace

void BlockOrder::begin(const WorkInfo& work, std::uint32_t block, std::uint64_t threads) {
  work_ = static_cast<std::uint32_t>(work.id);
  block_ = block;
  now_ = 1;
  barrier_ = 0;
  has_lane_clocks_ = false;
  known_ = work.before;
  fenced_ = observed_ = {};
  warps_.resize((threads + kWarpSize - 1) / kWarpSize);
  for (WarpState& warp : warps_) {
    warp = {.lanes_present = first_lanes(static_cast<unsigned>(threads))};
    threads -= kWarpSize;
  }
}

BlockOrder::LaneClocks& BlockOrder::lane_clocks(unsigned warp) {
  std::unique_ptr<LaneClocks>& clocks = warps_[warp].lanes;
  if (!clocks) clocks = std::make_unique<LaneClocks>();
  clocks->uniform = false;
  has_lane_clocks_ = true;
  return *clocks;
}

VectorClock BlockOrder::known_to_warp(unsigned warp) const {
  VectorClock clock = warps_[warp].known.empty() ? known_ : warps_[warp].known;
  if (barrier_ != 0) clock.add(key(), barrier_);
  if (warps_[warp].synced > barrier_) clock.add(warp_key(key(), warp), warps_[warp].synced);
  return clock;
}

VectorClock BlockOrder::fenced_by(unsigned warp, LaneMask lanes, unsigned reach) const {
  VectorClock all;
  const Lanes<Fenced>& each = warps_[warp].lanes->fenced[reach];
  while (lanes != 0) {
    const Fenced& first = each[lowest_lane(lanes)];
    LaneMask alike = 0;
    for (const unsigned lane : EachLane{lanes}) {
      if (each[lane].own == first.own && each[lane].others.is(first.others))
        alike |= lane_bit(lane);
    }
    all.join(first.others);
    if (first.own != 0) all.add(warp_key(key(), warp), first.own, alike);
    lanes &= ~alike;
  }
  return all;
}

void BlockOrder::merge_lane_clocks() {
  for (unsigned warp = 0; warp < warps_.size(); ++warp) {
    known_.join(std::exchange(warps_[warp].known, {}));
    const LaneClocks* clocks = warps_[warp].lanes.get();
    if (clocks == nullptr) continue;
    known_.join(union_of(clocks->known, kAllLanes));
    for (unsigned reach = 0; reach < kReaches; ++reach) {
      if (clocks->any_fence) fenced_[reach].join(fenced_by(warp, kAllLanes, reach));
      observed_[reach].join(union_of(clocks->observed[reach], kAllLanes));
    }
    warps_[warp].lanes.reset();
  }
  has_lane_clocks_ = false;
}

void BlockOrder::share_between(unsigned warp, LaneMask lanes) {
  LaneClocks& clocks = *warps_[warp].lanes;
  share(clocks.known, lanes);
  for (unsigned reach = 0; reach < kReaches; ++reach) {
    share(clocks.observed[reach], lanes);
    if (!clocks.any_fence) continue;
    const VectorClock all = fenced_by(warp, lanes, reach);
    for (const unsigned lane : EachLane{lanes}) clocks.fenced[reach][lane] = {all, 0};
  }
}

void BlockOrder::sync_lanes(unsigned warp, LaneMask lanes) {
  WarpState& state = warps_[warp];
  if (lanes == state.lanes_present) {
    state.synced = tick();
    if (!state.lanes || state.lanes->uniform) return;
    share_between(warp, lanes);
    state.lanes->uniform = true;
  } else if (lane_count(lanes) > 1) {
    lane_clocks(warp).known[lowest_lane(lanes)].add(warp_key(key(), warp), tick(), lanes);
    share_between(warp, lanes);
  }
}

void BlockOrder::exchange(unsigned warp, LaneMask lanes) {
  WarpState& state = warps_[warp];
  if (lanes != state.lanes_present) return;
  state.exchanged = tick();
  // One lane acquires and tells the rest by a shuffle: cooperative groups' wide tiles rely on it.
  if (state.lanes && !state.lanes->uniform) share(state.lanes->known, lanes);
}

VectorClock BlockOrder::release(unsigned warp, LaneMask lanes) {
  VectorClock clock = known_to_warp(warp);
  if (warps_[warp].lanes) clock.join(union_of(warps_[warp].lanes->known, lanes));
  clock.add(warp_key(key(), warp), tick(), lanes);
  return clock;
}

void BlockOrder::acquire_as_warp(unsigned warp, const VectorClock& clock) {
  VectorClock& known = warps_[warp].known;
  if (known.empty()) known = known_;
  known.join(clock);
  has_lane_clocks_ = true;
}

void BlockOrder::acquire(unsigned warp, LaneMask lanes, const VectorClock& clock) {
  const LaneMask present = warps_[warp].lanes_present;
  if (clock.empty()) return;
  if (lanes == present) return acquire_as_warp(warp, clock);
  Lanes<VectorClock>& known = lane_clocks(warp).known;
  if (!std::has_single_bit(lanes)) return join_each(known, lanes, clock);
  VectorClock& own = known[lowest_lane(lanes)];
  if (!last_join_.own.is(own) || !last_join_.acquired.is(clock)) {
    last_join_ = {own, clock, own};
    last_join_.result.join(clock);
  }
  own = last_join_.result;
  // What the whole warp knows is compared once for an access, not once for each lane.
  const auto is_alike = [&](const VectorClock& other) { return other.is(own); };
  if (lowest_lane(lanes) == highest_lane(present) &&
      std::all_of(known.begin(), known.begin() + lane_count(present), is_alike)) {
    acquire_as_warp(warp, own);
    known = {};
  }
}

void BlockOrder::fence(unsigned warp, LaneMask lanes, Order order, Scope scope, View view) {
  LaneClocks& clocks = lane_clocks(warp);
  for (unsigned reach = 0; acquires(order) && reach <= reach_of(scope); ++reach) {
    VectorClock observed = union_of(clocks.observed[reach], lanes);
    observed.join(observed_[reach]);
    acquire(warp, lanes, observed.only_as(view));
  }
  if (!releases(order)) return;
  const VectorClock released = release(warp, lanes).only_as(view);
  for (unsigned reach = 0; reach <= reach_of(scope); ++reach) {
    for (const unsigned lane : EachLane{lanes}) clocks.fenced[reach][lane].others.join(released);
  }
  clocks.any_fence = true;
}

void BlockOrder::fence(unsigned warp, LaneMask lanes, Order order, Scope scope) {
  LaneClocks& clocks = lane_clocks(warp);
  for (unsigned reach = 0; acquires(order) && reach <= reach_of(scope); ++reach) {
    join_each(clocks.known, lanes, observed_[reach]);
    for (LaneMask left = lanes; left != 0;) {
      const VectorClock observed = clocks.observed[reach][lowest_lane(left)];
      LaneMask alike = 0;
      for (const unsigned lane : EachLane{left}) {
        if (!clocks.observed[reach][lane].is(observed)) continue;
        alike |= lane_bit(lane);
        clocks.observed[reach][lane] = {};
      }
      join_each(clocks.known, alike, observed);
      left &= ~alike;
    }
  }
  if (!releases(order)) return;
  Lanes<VectorClock> others = clocks.known;
  join_each(others, lanes, known_to_warp(warp));
  const Time now = tick();
  for (unsigned reach = 0; reach <= reach_of(scope); ++reach) {
    for (const unsigned lane : EachLane{lanes}) clocks.fenced[reach][lane] = {others[lane], now};
  }
  clocks.any_fence = true;
}

VectorClock BlockOrder::fenced(unsigned warp, unsigned lane, unsigned reach) {
  if (!warps_[warp].lanes) return fenced_[reach];
  // Kept, so that all of the lane's writes until its next fence share one value.
  VectorClock all = fenced_by(warp, lane_bit(lane), reach);
  all.join(fenced_[reach]);
  warps_[warp].lanes->fenced[reach][lane] = {all, 0};
  return all;
}

void BlockOrder::observe(unsigned warp, unsigned lane, unsigned reach, const VectorClock& clock) {
  if (!clock.empty()) lane_clocks(warp).observed[reach][lane].join(clock);
}

}  // namespace warpstep::checks
