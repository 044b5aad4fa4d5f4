// How the controller resumes lanes.
#include <algorithm>
#include <utility>

#include "gdbstub/target/controller.hpp"
#include "interpreter/execution/inspection.hpp"

namespace warpstep::gdb {
namespace {

bool is_function_entry(const CodeMap& code, Address address) {
  const FunctionCode* function = code.function_at(address);
  return function != nullptr && function->address == address;
}

Stop end_of_history(const std::optional<LaneId>& lane, std::string message = {}) {
  return {Stop::Reason::history_start, lane, std::move(message)};
}

}  // namespace

std::optional<Stop> Controller::resume(const Resume& request, const Interrupted& interrupted) {
  target_.observer.stops_at_launches = settings_.break_on_launch;
  target_.observer.stops_at_nans = settings_.break_on_nan;
  if (const Journey journey = std::exchange(journey_, {});
      journey && request.backwards && !request.step) {
    displaced_.reset();
    unoffered_ = 0;
    target_.observer.stops.clear();
    target_.observer.forget_passed();
    Stop stop = journey(interrupted);
    if (!stop.lane) stop.lane = selected_;
    return report(std::move(stop));
  }
  if (auto stop = pretend_to_step(request)) return stop;
  displaced_.reset();
  if (request.step && request.lane) selected_ = request.lane;
  if (request.everyone) {
    auto stop = confirm_position(request);
    if (!stop) stop = next_offer();
    if (!stop && !request.backwards) stop = take_stop();
    if (stop) return stop;
  }
  unoffered_ = 0;
  target_.observer.ignore_breakpoints(!request.everyone);
  if (request.backwards) return go_backwards(request, interrupted);
  return go_forwards(request, interrupted);
}

// Before gdb continues from a breakpoint, it takes it out and steps that one thread. A real step
// would take the whole warp out of turn and past lanes that gdb has yet to test, so the lane is
// only shown a byte further on.
std::optional<Stop> Controller::pretend_to_step(const Resume& request) {
  const auto view =
      request.step && request.lane ? find_live(target_.device, *request.lane) : std::nullopt;
  if (!view || request.lane != last_.lane) return std::nullopt;
  const LaneId lane = *request.lane;
  const Address pc = shown_pc(target_.code, *view, lane.lane());
  if (displaced_) {
    // It was shown inside the statement of a finding, which it has really finished.
    if (request.backwards || displaced_->pc > pc || request.range.holds(pc)) return std::nullopt;
    displaced_.reset();
    return report({.lane = lane});
  }
  if (request.everyone || pc % kStatementSize != 0) return std::nullopt;
  // Going backwards, gdb runs to a function's entry and needs a real step from there.
  if (request.backwards && is_function_entry(target_.code, pc) && !last_was_shown_)
    return std::nullopt;
  const bool is_users_step = target_.points.is_steering() && lane == selected_;
  if (is_users_step && unoffered_ == 0) return std::nullopt;

  target_.observer.mark_passed(lane, pc, view->companions(lane.lane()));
  displaced_ = {lane, pc + 1};
  return report({.lane = lane});
}

// When another thread's stop interrupts a step and the stepping thread has moved, gdb sets a
// breakpoint where that thread stands and expects to hear from it at once.
std::optional<Stop> Controller::confirm_position(const Resume& request) {
  const std::set<Address> before =
      std::exchange(breakpoints_before_, target_.points.breakpoint_addresses());
  if (!breakpoints_at_command_) breakpoints_at_command_ = breakpoints_before_;
  if (request.step || !target_.points.is_steering() || last_was_shown_ || !selected_ ||
      last_.lane == selected_) {
    return std::nullopt;
  }
  const Address pc = registers(*selected_).pc;
  if (!target_.points.has_breakpoint(pc) || before.contains(pc)) return std::nullopt;
  return report({.reason = Stop::Reason::breakpoint, .lane = selected_, .address = pc});
}

// gdb tests some conditions itself, and only in the lane that reports. If it went on without
// showing the stop, the next lane gets its chance.
std::optional<Stop> Controller::next_offer() {
  if (unoffered_ == 0 || !offered_.lane || !target_.points.has_breakpoint(offered_.address)) {
    return std::nullopt;
  }
  Stop stop = offered_;
  stop.lane = offered_.lane->with_lane(lowest_lane(unoffered_));
  stop.matched = unoffered_;
  return report(std::move(stop));
}

bool Controller::is_steered_continue() const {
  const auto view = selected_ ? find_live(target_.device, *selected_) : std::nullopt;
  if (!view) return false;
  if (target_.points.is_steering()) return true;
  // `until` and `advance` in a kernel's own frame leave no sign but their breakpoint.
  if (!has_steered_ || !breakpoints_at_command_) return false;
  const FunctionCode* function = target_.code.function_at(registers(*selected_).pc);
  return std::any_of(breakpoints_before_.begin(), breakpoints_before_.end(), [&](Address address) {
    return !breakpoints_at_last_command_.contains(address) &&
           target_.points.is_unconditional(address) &&
           target_.code.function_at(address) == function;
  });
}

void Controller::reserve_breakpoints(bool backwards, bool is_steered) {
  std::set<Address> reserved;
  const auto view = selected_ ? find_live(target_.device, *selected_) : std::nullopt;
  if (view && (is_steered || backwards)) {
    for (const Address address : breakpoints_before_) {
      if (breakpoints_at_command_ && !breakpoints_at_command_->contains(address))
        reserved.insert(address);
    }
    // `finish` waits at a return address, and `reverse-finish` at a function's entry.
    const auto stack = call_stack(*view->warp, selected_->lane());
    for (std::size_t frame = 1; frame < stack.size(); ++frame) {
      const FunctionCode* callee = target_.code.function_of(*stack[frame - 1]);
      if (!backwards) reserved.insert(target_.code.address_of(*stack[frame]) + kStatementSize);
      if (backwards && callee != nullptr) reserved.insert(callee->address);
    }
    std::erase_if(reserved, [&](Address at) { return !target_.points.is_unconditional(at); });
  }
  target_.observer.reserve(std::move(reserved), selected_.value_or(LaneId{}));
}

std::optional<Stop> Controller::go_forwards(const Resume& request, const Interrupted& interrupted) {
  const bool is_steered = request.lane || is_steered_continue();
  reserve_breakpoints(false, is_steered && target_.points.is_steering());
  // After a fault, nothing can be stepped: the launch is over as soon as the device runs.
  if (is_steered && (!target_.device.fault() || !request.everyone)) {
    const LaneId lane = request.lane.value_or(selected_.value_or(LaneId{}));
    const bool is_certain = request.lane || target_.points.is_steering();
    const LaneMove move{lane, settings_.step_alone && is_certain,
                        request.step ? std::optional(request.range) : std::nullopt,
                        !request.everyone};
    target_.observer.ignore_breakpoints(request.step && !request.everyone);
    return steer(move, interrupted);
  }
  if (auto stop = run_to_present(interrupted)) return stop;
  has_steered_ = false;
  run_freely(std::nullopt);
  return std::nullopt;
}

std::optional<Stop> Controller::run_to_present(const Interrupted& interrupted) {
  do {
    if (!replay_forwards(target_, std::nullopt, interrupted)) return stop_here(Signal::interrupt);
    if (auto stop = take_stop()) return stop;
  } while (target_.timeline.is_in_past());
  return std::nullopt;
}

std::optional<Stop> Controller::steer(const LaneMove& move, const Interrupted& interrupted) {
  has_steered_ = true;
  if (target_.device.fault()) return after_exit(move.lane, true);
  const MoveEnd end = move_lane(target_, move, interrupted);
  if (move.exclusive && end != MoveEnd::exited) {
    // Only now may its companions' arrival be noted: they report when gdb lets everyone run.
    target_.observer.ignore_breakpoints(false);
    const auto view = move.range ? find_live(target_.device, move.lane) : std::nullopt;
    if (view && view->state(move.lane.lane()) != LaneState::waiting && !move.alone) {
      target_.observer.check_arrival(*view, view->companions(move.lane.lane()));
    }
  }
  if (auto stop = take_stop_of(move.exclusive ? std::optional(move.lane) : std::nullopt))
    return stop;
  if (end == MoveEnd::interrupted) return stop_here(Signal::interrupt);
  if (end == MoveEnd::exited && (move.range || move.exclusive)) {
    return after_exit(move.lane, move.exclusive);
  }
  if (end == MoveEnd::stuck && move.exclusive) {
    return report({Stop::Reason::signal, move.lane,
                   "This thread waits for the host or for other work, which gdb has not resumed.\n",
                   Signal::none});
  }
  if (end != MoveEnd::stuck && end != MoveEnd::exited) return report({.lane = move.lane});
  if (auto stop = run_to_present(interrupted)) return stop;
  run_freely(move.range ? std::optional(StopObserver::Follow{move.lane, *move.range})
                        : std::nullopt);
  return std::nullopt;
}

Stop Controller::after_exit(const LaneId& lane, bool exclusive) {
  const std::uint32_t number = target_.numbers.number_of(target_.device, lane);
  Stop stop{Stop::Reason::signal, lane, "[" + target_.numbers.name_of(number) + " has ended]\n",
            Signal::none};
  if (exclusive) {
    // The first time, gdb may only be stepping off a breakpoint.
    const bool was_told =
        last_.lane == lane && !last_was_shown_ && last_.reason == Stop::Reason::step;
    return report(was_told ? std::move(stop) : Stop{.lane = lane});
  }
  // The walk goes on with the next thread of the grid: in this warp, this block, or the next.
  std::optional<WarpView> view = find_warp(target_.device, lane);
  if (!view || view->warp->paths.empty()) {
    view = view && view->block->live_warps != 0
               ? find_warp(target_.device,
                           WarpRef{view->block->slot, lowest_lane(view->block->live_warps)})
               : some_live_warp(target_.device);
  }
  const auto grid = target_.device.grids().find(lane.grid);
  if (!view && grid != target_.device.grids().end() && !target_.timeline.is_in_past()) {
    const auto block = unstarted_block(grid->second, lane.block);
    if (block && target_.reach_block({lane.grid, *block, 0})) view = some_live_warp(target_.device);
  }
  stop.lane = view ? std::optional(view->id(view->leading_lane())) : std::nullopt;
  return report(std::move(stop));
}

void Controller::run_freely(std::optional<StopObserver::Follow> follow) {
  target_.observer.arm(StopObserver::Mode::forward, follow);
  target_.release();
}

std::optional<Stop> Controller::go_to_last_statement() {
  target_.observer.stops.clear();
  target_.observer.forget_passed();
  const auto view = seek_last_statement(target_) ? some_live_warp(target_.device) : std::nullopt;
  if (!view) return std::nullopt;
  return report({Stop::Reason::signal, view->id(view->leading_lane()),
                 "This is the last statement that the device ran before.\n", Signal::none});
}

Stop Controller::go_backwards(const Resume& request, const Interrupted& interrupted) {
  const std::optional<LaneId> lane = request.lane ? request.lane : selected_;
  Timeline& timeline = target_.timeline;
  if (!timeline.goes_back()) return report(end_of_history(lane, reach_text(timeline)));
  if (!request.step || lane) {
    reserve_breakpoints(true, false);
    if (!search_backwards(target_, request.step ? lane : std::nullopt, interrupted)) {
      return stop_here(Signal::interrupt);
    }
    if (auto stop = take_stop_of(request.everyone ? std::nullopt : lane)) return *stop;
  }
  // A step ends at its thread's start, and only the user's next one leaves that thread.
  if (auto stop = request.step && last_was_shown_ ? go_to_last_statement() : std::nullopt)
    return *stop;
  std::string message = reach_text(timeline);
  if (request.step && lane && !last_was_shown_) {
    message = "This thread starts here. Another step back goes to whichever ran before it.";
  } else if (request.step) {
    message += message.empty() ? "No device code has run before this." : "";
  } else if (target_.device.position() != timeline.start()) {
    message = "No kernel ran before this one.";
  }
  if (request.step || (lane && find_live(target_.device, *lane))) {
    return report(end_of_history(lane, std::move(message)));
  }
  const auto view = some_live_warp(target_.device);
  return report(end_of_history(view ? std::optional(view->id(view->leading_lane())) : std::nullopt,
                               std::move(message)));
}

}  // namespace warpstep::gdb
