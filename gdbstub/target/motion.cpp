#include "gdbstub/target/motion.hpp"

#include <algorithm>
#include <utility>

#include "gdbstub/target/chances.hpp"
#include "gdbstub/target/frames.hpp"
#include "gdbstub/target/stepper.hpp"

namespace warpstep::gdb {
namespace {

using Outcome = Stepper::Outcome;

/// Statements between two looks at the connection and the clock.
constexpr std::uint64_t kStatementsBetweenLooks = 4096;

/// Looks up only after a good many statements, whether they come one or a slice at a time.
class Lookout {
 public:
  Lookout(Target& target, const Interrupted& interrupted)
      : target_(target), interrupted_(interrupted), last_(target.device.position()) {}

  bool is_interrupted() {
    if (target_.device.position() - last_ < kStatementsBetweenLooks) return false;
    last_ = target_.device.position();
    return interrupted_();
  }

 private:
  Target& target_;
  const Interrupted& interrupted_;
  std::uint64_t last_;
};

std::uint64_t earliest(const std::deque<Stop>& stops) {
  return std::min_element(stops.begin(), stops.end(),
                          [](const Stop& a, const Stop& b) { return a.position < b.position; })
      ->position;
}

/// In the past a lane moves as it did before, and everything else moves with it.
Outcome replay_statement(Target& target, const LaneId& lane, bool waits,
                         const Interrupted& interrupted) {
  replay_forwards(target, StopObserver::Follow{lane, {}, !waits}, interrupted);
  const auto arrivals = std::erase_if(
      target.observer.stops, [](const Stop& stop) { return stop.reason == Stop::Reason::step; });
  target.observer.arm(StopObserver::Mode::by_hand);
  if (!find_live(target.device, lane)) return Outcome::exited;
  return arrivals != 0 && !waits ? Outcome::moved : Outcome::helped;
}

bool has_started(Target& target, const LaneId& lane) {
  const auto grid = target.device.grids().find(lane.grid);
  if (grid != target.device.grids().end()) {
    return grid->second.has_started(grid->second.launch().grid.index_at(lane.block));
  }
  const auto& launches = target.timeline.log().launches;
  return launches.contains(lane.grid) && launches.at(lane.grid).begin < target.device.position();
}

/// The first launch's start, which has lanes to look at; and from there, the start of all.
std::uint64_t start_before(Timeline& timeline, std::uint64_t position) {
  for (const auto& [id, launch] : timeline.log().launches) {
    if (launch.program && launch.begin < position) return std::max(launch.begin, timeline.start());
  }
  return timeline.start();
}

bool is_waiting(Target& target, const LaneId& lane) {
  const auto view = find_live(target.device, lane);
  return view && view->state(lane.lane()) == LaneState::waiting;
}

}  // namespace

MoveEnd move_lane(Target& target, const LaneMove& move, const Interrupted& interrupted) {
  const unsigned lane = move.lane.lane();
  Stepper stepper(target.device, target.timeline, target.observer, target.polling_wait, move.lane,
                  move.alone);
  Lookout lookout(target, interrupted);
  target.observer.arm(StopObserver::Mode::by_hand);
  const std::size_t deferred = target.observer.stops.size();
  for (bool waited = is_waiting(target, move.lane); !lookout.is_interrupted();) {
    const Outcome outcome = target.timeline.is_in_past()
                                ? replay_statement(target, move.lane, waited, interrupted)
                                : stepper.tick();
    const bool has_stopped = target.observer.stops.size() > deferred;
    if (outcome == Outcome::exited) return has_stopped ? MoveEnd::stopped : MoveEnd::exited;
    if (outcome == Outcome::stuck) return MoveEnd::stuck;
    if (target.device.fault()) return MoveEnd::stopped;

    const bool waits = is_waiting(target, move.lane);
    const bool was_released = std::exchange(waited, waits) && !waits;
    const auto view = find_live(target.device, move.lane);
    if (view && !waits && (outcome == Outcome::moved || was_released)) {
      target.observer.check_arrival(*view, move.alone ? lane_bit(lane) : view->companions(lane));
      if (target.observer.stops.size() > deferred) return MoveEnd::stopped;
      if (move.range && !move.range->holds(shown_pc(target.code, *view, lane))) {
        return MoveEnd::arrived;
      }
    }
    if (move.exclusive && outcome == Outcome::moved && waits) return MoveEnd::arrived;
    if (has_stopped && !move.exclusive) return MoveEnd::stopped;
  }
  return MoveEnd::interrupted;
}

bool replay_forwards(Target& target, std::optional<StopObserver::Follow> follow,
                     const Interrupted& interrupted) {
  std::deque<Stop>& stops = target.observer.stops;
  Lookout lookout(target, interrupted);
  if (!target.timeline.is_in_past()) return true;
  target.observer.arm(StopObserver::Mode::forward, follow);
  Timeline& timeline = target.timeline;
  const auto chances = follow ? std::nullopt : std::make_optional<Chances>(target, true);
  do {
    if (stops.empty() && lookout.is_interrupted()) return false;
    if (!stops.empty() || !chances) continue;
    timeline.head_for(chances->first_from(target.device.position()).value_or(timeline.end()));
  } while (!timeline.replay(stops.empty() ? timeline.end() : earliest(stops)));
  if (stops.empty()) {
    target.observer.check_nans();
    // The statement at which the present was left has been announced, and is not heard again.
    const auto view = some_live_warp(target.device);
    if (view && view->warp->announced) {
      target.observer.check_registers(*view);
      target.observer.check_arrival(*view, view->warp->paths.back().lanes);
    }
    return true;
  }
  // A logged step cannot halt in front of its statement, so it may have gone one too far.
  const std::uint64_t moment = earliest(stops);
  std::erase_if(stops, [&](const Stop& stop) { return stop.position != moment; });
  if (moment < target.device.position()) target.seek(moment);
  return true;
}

bool seek_last_statement(Target& target) {
  const auto& stretches = target.timeline.log().index.stretches();
  const std::uint64_t origin = target.device.position();
  for (auto stretch = stretches.rbegin(); stretch != stretches.rend(); ++stretch) {
    if (!stretch->has_statements) continue;
    const std::uint64_t first = std::max(stretch->begin.position, target.timeline.start());
    for (std::uint64_t moment = std::min(origin, stretch->end()); moment-- > first;) {
      target.seek(moment);
      if (target.device.now().is_mid_turn || !target.device.grids().empty()) return true;
    }
  }
  target.seek(origin);
  return false;
}

bool search_backwards(Target& target, const std::optional<LaneId>& lane,
                      const Interrupted& interrupted) {
  std::deque<Stop>& stops = target.observer.stops;
  Timeline& timeline = target.timeline;
  const std::uint64_t origin = target.device.position();
  const auto follow = lane ? std::optional(StopObserver::Follow{*lane}) : std::nullopt;
  stops.clear();
  target.observer.forget_passed();

  std::uint64_t end = origin;
  std::optional<Chances> chances;
  for (bool lane_exists = true; stops.empty() && lane_exists && end > timeline.start();) {
    target.observer.arm(StopObserver::Mode::search, follow);
    // A live lane's last statement is mostly near.
    if (!lane || !find_live(target.device, *lane)) {
      if (!chances) chances.emplace(target, false);
      end = chances->last_until(end).value_or(0);
      if (end <= timeline.start()) break;
    }
    timeline.rewind(end - 1);
    const std::uint64_t begin = target.device.position();
    lane_exists = !lane || has_started(target, *lane);
    while (!timeline.replay(end)) {
    }
    target.observer.check_nans();
    // The last statement's effect on a register is seen only from here.
    for (const Watchpoint& point : target.points.watchpoints()) {
      const auto view =
          point.is_in_registers() ? find_warp(target.device, point.owner) : std::nullopt;
      if (view) target.observer.check_registers(*view);
    }
    std::erase_if(stops, [&](const Stop& stop) { return stop.position >= end; });
    end = begin;
    if (stops.empty() && interrupted()) {
      target.seek(end);
      return false;
    }
  }
  if (stops.empty()) {
    target.seek(lane ? origin : start_before(timeline, origin));
    return true;
  }
  std::stable_sort(stops.begin(), stops.end(),
                   [](const Stop& a, const Stop& b) { return a.position < b.position; });
  target.seek(stops.front().position);
  if (timeline.is_in_past()) timeline.checkpoint();
  const std::uint64_t moment = stops.back().position;
  std::erase_if(stops, [&](const Stop& stop) { return stop.position != moment; });
  target.seek(moment);
  return true;
}

}  // namespace warpstep::gdb
