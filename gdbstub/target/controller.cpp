// Stops, selection and the thread list. How lanes are resumed is in resume.cpp.
#include "gdbstub/target/controller.hpp"

#include <algorithm>
#include <utility>

namespace warpstep::gdb {

Controller::Controller(Target& target, Settings& settings) : target_(target), settings_(settings) {
  target_.hold();
  target_.attach();
}

Controller::~Controller() {
  target_.hold();
  target_.detach();
  target_.release();
}

bool Controller::poll() {
  target_.hold();
  if (!target_.observer.stops.empty()) return true;
  target_.release();
  return false;
}

void Controller::halt() {
  const bool was_running = !target_.is_held();
  target_.hold();
  if (was_running && target_.observer.stops.empty()) target_.timeline.settle();
}

std::optional<Stop> Controller::take_stop() { return take_stop_of(std::nullopt); }

std::optional<Stop> Controller::take_stop_of(const std::optional<LaneId>& only) {
  std::deque<Stop>& stops = target_.observer.stops;
  std::erase_if(stops, [&](const Stop& stop) {
    if (stop.reason == Stop::Reason::breakpoint) {
      const auto view = find_live(target_.device, stop.lane.value_or(LaneId{}));
      return !view || !target_.points.has_breakpoint(stop.address) ||
             shown_pc(target_.code, *view, stop.lane->lane()) != stop.address;
    }
    const auto& points = target_.points.watchpoints();
    return stop.reason == Stop::Reason::watchpoint &&
           std::none_of(points.begin(), points.end(), [&](const Watchpoint& point) {
             return point.shown.address == stop.address;
           });
  });
  const std::optional<LaneId> preferred = only ? only : selected_;
  for (Stop& stop : stops) {
    if (preferred && stop.lane && stop.lane->in_warp_of(*preferred) &&
        has_lane(stop.matched, preferred->lane())) {
      stop.lane = preferred;
    }
  }
  const auto found = std::find_if(stops.begin(), stops.end(),
                                  [&](const Stop& stop) { return !only || stop.lane == only; });
  if (found == stops.end()) return std::nullopt;
  Stop stop = std::move(*found);
  stops.erase(found);
  // A step that ends at this moment has nothing to add, and gdb sees where a lane stands by itself.
  std::erase_if(stops, [&](const Stop& other) {
    const bool is_same_place = stop.signal == Signal::none && other.address == stop.address;
    return other.reason == Stop::Reason::step || is_same_place;
  });
  return report(std::move(stop));
}

Stop Controller::report(Stop stop) {
  last_was_shown_ = false;
  if (stop.lane && !target_.device.grids().contains(stop.lane->grid) && stop.lane != selected_) {
    stop.lane.reset();
  }
  if (stop.reason == Stop::Reason::breakpoint && stop.lane && stop.arrived != 0) {
    target_.observer.mark_passed(*stop.lane, stop.address, stop.arrived);
    unoffered_ = stop.matched & ~lane_bit(stop.lane->lane());
    offered_ = stop;
  }
  if (stop.signal == Signal::finding) {
    other_access_ = stop.other_access;
    // The statement to blame has run, unless the finding came in front of it.
    const auto view = stop.lane ? find_live(target_.device, *stop.lane) : std::nullopt;
    if (view && !view->warp->announced && view->state(stop.lane->lane()) != LaneState::waiting) {
      const Address pc = shown_pc(target_.code, *view, stop.lane->lane());
      const FunctionCode* function = target_.code.function_at(pc);
      if (function != nullptr && pc != function->address) displaced_ = {*stop.lane, pc - 1};
    }
  }
  if (stop.looks_back && stop.lane) displaced_ = {*stop.lane, stop.address + 1};
  if (target_.timeline.take_mishap()) {
    stop.message += "The run did not repeat itself, so a part of it has been skipped.\n";
  }
  last_ = stop;
  return stop;
}

Stop Controller::stop_here(Signal signal) {
  Stop stop{.reason = Stop::Reason::signal, .signal = signal};
  if (selected_ && has_steered_ && find_live(target_.device, *selected_)) {
    stop.lane = selected_;
  } else if (const auto view = some_live_warp(target_.device)) {
    stop.lane = view->id(view->leading_lane());
  }
  return report(std::move(stop));
}

bool Controller::changes_lane(const Stop& stop) const {
  if (!stop.lane || stop.reason == Stop::Reason::step || stop.lane == selected_) return false;
  // Companions run into the breakpoints by which gdb steers a lane, and it passes over them.
  return stop.reason != Stop::Reason::breakpoint || !target_.points.is_steering() || !selected_ ||
         !stop.lane->in_warp_of(*selected_);
}

void Controller::note_host_stop() { report({.reason = Stop::Reason::signal}); }

void Controller::note_thread_list_read() {
  if (!std::exchange(last_was_shown_, true)) {
    selected_ = last_.lane;
    if (last_.lane) focus_ = last_.lane;
    unoffered_ = 0;
    breakpoints_at_command_.reset();
    breakpoints_at_last_command_ = breakpoints_before_;
  }
  selected_before_sweep_ = selected_;
  swept_.clear();
}

void Controller::note_selected(const std::optional<LaneId>& lane) {
  selected_ = lane;
  if (!lane) return;
  swept_.insert(*lane);
  // `thread apply all` visits every thread, and then goes back without a word.
  if (swept_.size() > 1 && swept_.size() >= listed_lanes().size())
    selected_ = selected_before_sweep_;
  if (selected_ && (selected_ == lane || !focus_ || selected_->in_warp_of(*focus_)))
    focus_ = selected_;
}

std::optional<LaneId> Controller::focus() const {
  const auto view = focus_ ? find_warp(target_.device, *focus_) : std::nullopt;
  if (view && !view->warp->paths.empty()) {
    return view->state(focus_->lane()) == LaneState::exited ? view->id(view->leading_lane())
                                                            : focus_;
  }
  const auto other = some_live_warp(target_.device);
  return other ? std::optional(other->id(other->leading_lane())) : std::nullopt;
}

void Controller::set_focus(const LaneId& lane) {
  has_steered_ = true;
  focus_ = lane;
}

std::vector<LaneId> Controller::listed_lanes() const {
  std::set<LaneId> lanes;
  const std::optional<LaneId> centre = focus();
  if (const auto view = centre ? find_warp(target_.device, *centre) : std::nullopt) {
    for (const unsigned lane : EachLane{view->warp->live}) lanes.insert(view->id(lane));
  }
  // gdb cannot go on if its selected thread vanishes.
  if (selected_) lanes.insert(*selected_);
  return {lanes.begin(), lanes.end()};
}

ThreadRegisters Controller::registers(const LaneId& lane) const {
  ThreadRegisters registers;
  if (const auto viewer = target_.memory.viewer(lane)) {
    registers = thread_registers(target_.code, *viewer);
  } else {
    // It has exited: it stands inside its kernel's last statement, with nothing left to read.
    const std::uint32_t number = target_.numbers.number_of(target_.device, lane);
    const FunctionRef kernel = target_.numbers.kernel_of(number);
    const FunctionCode* code = target_.code.find(kernel.body(), *kernel.unit);
    registers = {code == nullptr ? kCodeBase : code->end() - 1,
                 Viewer{.number = number}.frame_address(0)};
  }
  if (displaced_ && displaced_->lane == lane) registers.pc = displaced_->pc;
  return registers;
}

void Controller::aim_at_launch(WorkId grid) {
  aim([this, grid](const Interrupted& interrupted) {
    const timeline::LaunchRecord launch = target_.timeline.log().launches.at(grid);
    target_.seek(launch.begin);
    target_.observer.await_launch(grid, *launch.program);
    target_.observer.ignore_breakpoints(true);
    replay_forwards(target_, std::nullopt, interrupted);
    const std::optional<Stop> stop = take_stop();
    return stop ? *stop : stop_here(Signal::none);
  });
}

std::optional<std::string> Controller::aim_at_other_access() {
  if (!other_access_) return "The last finding was not a race with a kernel's earlier access.";
  const Moment other = *other_access_;
  Timeline& timeline = target_.timeline;
  if (other.position <= timeline.start() || other.position > timeline.end() ||
      !timeline.log().launches.contains(other.grid)) {
    return "The other access is not in the history. " + reach_text(timeline);
  }
  aim([this, other](const Interrupted& /*interrupted*/) {
    const auto& launch =
        std::get<Launch>(target_.timeline.log().launches.at(other.grid).work->action);
    const LaneId lane{other.grid, launch.grid.place_of(other.block),
                      static_cast<std::uint32_t>(launch.block.place_of(other.thread))};
    target_.seek(other.position - 1);
    return Stop{Stop::Reason::signal, lane, "The race's other access comes next.\n", Signal::none};
  });
  return std::nullopt;
}

}  // namespace warpstep::gdb
