// Resuming and stopping the host and the device together.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "gdbstub/session/session.hpp"

namespace warpstep::gdb {
namespace {

std::string reason_text(const Stop& stop) {
  constexpr std::array<std::string_view, 3> kWatches{"watch", "rwatch", "awatch"};
  switch (stop.reason) {
    case Stop::Reason::breakpoint:
      return "swbreak:;";
    case Stop::Reason::watchpoint:
      return fmt::format(
          "{}:{:x};",
          kWatches.at(static_cast<int>(stop.watch) - static_cast<int>(PointKind::write)),
          stop.address);
    case Stop::Reason::history_start:
      return "replaylog:begin;";
    default:
      return "";
  }
}

std::string without_signal(const ResumeAction& action) {
  if (!action.text.starts_with('C') && !action.text.starts_with('S')) return action.text;
  const std::size_t thread = std::min(action.text.find(':'), action.text.size());
  return (action.step ? "s" : "c") + action.text.substr(thread);
}

bool is_for_all(const ResumeAction& action) { return action.thread.thread == ThreadId::kAll; }

}  // namespace

Session::Reply Session::first_stop(Packet /*packet*/) {
  if (has_begun()) return last_stop_;
  if (!host_) {
    if (!controller_) return "W00";
    if (!debuggee_.gate) {
      report(controller_->stop_here(Signal::none));
      return std::nullopt;
    }
    debuggee_.target->observer.stops_at_next_launch = true;
    debuggee_.open_gate(false);
    return start(parse_resume(";c").value_or(std::vector<ResumeAction>{}));
  } else if (debuggee_.gate) {
    start_breakpoint_ = debuggee_.gate->main;
    if (start_breakpoint_ &&
        host_->change_point({PointKind::breakpoint, {*start_breakpoint_, 1}}, true) != "OK") {
      start_breakpoint_.reset();
    }
    debuggee_.open_gate(!start_breakpoint_);
    return start(parse_resume(";c").value_or(std::vector<ResumeAction>{}));
  } else if (controller_ && controller_->focus()) {
    report(controller_->stop_here(Signal::none));
  } else {
    report({.reason = Stop::Reason::signal, .signal = Signal::none});
  }
  return std::nullopt;
}

Session::Reply Session::resume(Packet packet) {
  if (packet.arguments == "?") return "vCont;c;C;s;S;r";
  const auto actions = parse_resume(packet.arguments);
  return actions && has_begun() ? start(*actions) : Reply(kError);
}

Session::Reply Session::resume_plainly(Packet packet) {
  const bool is_step = packet.whole.starts_with('s') || packet.whole.starts_with('S');
  const std::int64_t chosen =
      resumed_thread_.thread > 0 ? resumed_thread_.thread : general_thread_.thread;
  std::string actions = ";" + std::string(packet.whole);
  if (chosen > 0 && (is_step || resumed_thread_.thread > 0)) {
    actions += ":" + thread_text(chosen) + (resumed_thread_.thread > 0 ? "" : ";c");
  }
  return resume({.arguments = actions});
}

Session::Reply Session::resume_backwards(Packet packet) {
  if (packet.arguments != "s" && packet.arguments != "c") return "";
  if (!has_begun()) return Reply(kError);
  call_.reset();
  const std::optional<LaneId> named = lane_of(resumed_thread_);
  if (!controller_) {
    report({Stop::Reason::history_start,
            {},
            "Only the device runs backwards, and it has done nothing yet."});
    return std::nullopt;
  }
  const bool is_from_host = !named && !controller_->selected();
  const Timeline& timeline = debuggee_.target->timeline;
  if (!timeline.is_in_past()) has_told_of_host_ = false;
  const Resume request{true, named, packet.arguments == "s", {}, !named};
  Stop stop = controller_->resume(request, [this] { return is_interrupted(); }).value_or(Stop{});
  if (host_ && timeline.is_in_past() && (is_from_host || !timeline.can_branch()) &&
      !std::exchange(has_told_of_host_, true)) {
    debuggee_.notice += "[The device is now in the past. The host stays in the present.]\n";
  }
  report(stop);
  return std::nullopt;
}

Session::Reply Session::start(const std::vector<ResumeAction>& actions) {
  if (finish_call()) return std::nullopt;
  call_.reset();
  Resume request{.everyone = std::any_of(actions.begin(), actions.end(), is_for_all)};
  bool steps_host = false;
  for (const ResumeAction& action : actions) {
    const auto lane = lane_of(action.thread);
    if (!lane && (action.thread.thread >= kFirstThreadId || (!host_ && !is_for_all(action)))) {
      return Reply(kError);
    }
    steps_host = steps_host || (action.step && !lane);
    if (!lane || request.lane || (request.everyone && !action.step)) continue;
    request.lane = lane;
    request.step = action.step;
    request.range = action.range;
  }
  everyone_runs_ = request.everyone;
  state_ = State::running;
  if (interrupt_wanted_ && request.everyone) {
    halt(true);
    return std::nullopt;
  }
  if (controller_ && (request.everyone || request.lane)) {
    if (steps_host) controller_->note_selected(std::nullopt);
    if (const auto stop = controller_->resume(request, [this] { return is_interrupted(); })) {
      report(*stop);
      return std::nullopt;
    }
  }
  if (host_) resume_host(actions);
  return std::nullopt;
}

void Session::resume_host(const std::vector<ResumeAction>& actions) {
  std::string first;
  std::string again;
  for (const ResumeAction& action : actions) {
    if (lane_of(action.thread)) continue;
    again += ";" + without_signal(action);
    first += ";" + (signal_was_made_up_ ? without_signal(action) : action.text);
  }
  if (first.empty()) return;
  hide_twins();
  host_->resume(first, again);
}

bool Session::is_interrupted() {
  while (const auto message = link_.receive(false)) {
    if (message->kind == Message::Kind::interrupt) return true;
    link_.send(kError);
  }
  return link_.is_closed();
}

void Session::watch_running() {
  if (auto reply = host_ ? host_->poll() : std::nullopt) {
    report_host_stop(std::move(*reply));
  } else if (controller_ && !debuggee_.target->is_held() && controller_->poll()) {
    halt(false);
  } else if (interrupt_wanted_) {
    halt(true);
  }
}

void Session::halt(bool interrupted) {
  interrupt_wanted_ = interrupt_wanted_ && !interrupted;
  if (controller_) controller_->halt();
  // What the device has found keeps, and what the host has does not.
  if (auto reply = host_ ? host_->halt() : std::nullopt) return report_host_stop(std::move(*reply));
  const Signal signal = interrupted ? Signal::interrupt : Signal::none;
  if (!controller_) return report({.reason = Stop::Reason::signal, .signal = signal});
  const auto stop = interrupted ? std::nullopt : controller_->take_stop();
  report(stop ? *stop : controller_->stop_here(signal));
}

void Session::report_host_stop(std::string reply) {
  const std::string text = expand_runs(reply);
  const std::size_t process = text.find(";process:");
  const bool is_ours = process == std::string::npos ||
                       text.substr(process) == fmt::format(";process:{:x}", debuggee_.process);
  if (Gdbserver::is_exit(text) && is_ours) {
    send_stop(std::move(reply));
    end();
    return;
  }
  if (controller_) {
    controller_->halt();
    controller_->note_host_stop();
  }
  constexpr std::string_view kThread = "thread:";
  if (const std::size_t at = text.find(kThread); at != std::string::npos) {
    Scanner scanner(std::string_view(text).substr(at + kThread.size()));
    general_thread_ = read_thread_id(scanner);
    if (!is_for_other_process()) host_thread_ = general_thread_.thread;
  }
  if (const auto address = std::exchange(start_breakpoint_, std::nullopt)) {
    host_->change_point({PointKind::breakpoint, {*address, 1}}, false);
  } else if (!has_begun() && text.find("swbreak:") != std::string::npos) {
    host_->skip_trap();
  }
  signal_was_made_up_ = false;
  explanation_.clear();
  // gdb knows no reason for the trap that ends our own run to the start.
  const bool is_start = !has_begun() && text.starts_with("T05");
  send_stop(is_start ? "T05thread:" + thread_text(host_thread_) + ";" : std::move(reply));
}

void Session::report(Stop stop) {
  explanation_ = stop.message;
  // With no host, a lane that has ended takes the stops for which none is to blame.
  if (!stop.lane && !host_ && controller_ &&
      (debuggee_.target->timeline.is_in_past() || stop.reason == Stop::Reason::watchpoint ||
       stop.signal == Signal::finding)) {
    stop.lane = controller_->selected();
  }
  // Text at the first stop is shown only at the second, where a launch's name would mislead.
  if (!stop.message.empty() && (has_begun() || stop.signal != Signal::none))
    debuggee_.notice += stop.message + (stop.message.ends_with('\n') ? "" : "\n");
  if (!stop.lane && !host_) {
    // No thread is left to stop on.
    state_ = State::running;
    if (const auto next =
            controller_ ? controller_->resume({}, [] { return false; }) : std::nullopt)
      report(*next);
    return;
  }
  std::string thread;
  if (stop.lane) {
    thread = thread_text(*stop.lane);
    // This gdb will not name the lane. It may not even show the stop, so the next overwrites it.
    if (lacks_names_ && controller_->changes_lane(stop)) {
      debuggee_.notice += "\r[" + name_of(*stop.lane) + "] ";
    }
  } else {
    if (host_->forward("Hg" + thread_text(host_thread_)) != "OK") {
      host_thread_ = debuggee_.process;
      host_->forward("Hg" + thread_text(host_thread_));
    }
    thread = thread_text(host_thread_);
  }
  Scanner scanner(thread);
  general_thread_ = read_thread_id(scanner);
  signal_was_made_up_ = true;
  send_stop(
      fmt::format("T{:02x}thread:{};{}", static_cast<int>(stop.signal), thread, reason_text(stop)));
}

void Session::send_stop(std::string reply) {
  // gdb takes no console text in place of its first stop.
  if (has_begun()) print(std::exchange(debuggee_.notice, {}));
  link_.send(reply);
  last_stop_ = std::move(reply);
  if (!call_) listed_since_stop_.clear();
  state_ = State::stopped;
}

void Session::report_exit(int status) {
  if (!is_running() || host_) return;
  send_stop(fmt::format("W{:02x}", status & 0xff));
  end();
}

}  // namespace warpstep::gdb
