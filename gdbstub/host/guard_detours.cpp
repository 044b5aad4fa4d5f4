// Gets a thread through the page guard's handlers unseen by gdb.
//
// After a fault or a trapped system call, the handler returns with the trap flag set. gdbserver
// swallows that trap in a thread that it was told to continue. So we wait with a breakpoint for the
// thread's return, have gdbserver step it, and hand it the trap that is then reported.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "gdbstub/host/forwarding.hpp"
#include "gdbstub/host/gdbserver.hpp"

namespace warpstep::gdb {
namespace {

ThreadPlace place_of(const std::string& reply) {
  constexpr std::string_view kStackPointer = "07";
  constexpr std::string_view kProgramCounter = "10";
  const std::string stop = expand_runs(reply);
  const std::string bytes = from_hex(stop_field(stop, kProgramCounter)).value_or("");
  std::uint64_t address = 0;
  std::memcpy(&address, bytes.data(), std::min(bytes.size(), sizeof address));
  return {address, stop_field(stop, "thread"), stop_field(stop, kStackPointer)};
}

bool says(const std::string& reply, std::string_view reason) {
  return expand_runs(reply).find(reason) != std::string::npos;
}

}  // namespace

std::optional<std::string> Gdbserver::sift(std::string reply) {
  if (!may_have_guards_ || has_ended_) return reply;
  const bool was_our_step = stepping_past_ && reply.starts_with("T05");
  end_step_past(was_our_step);
  const auto ask_server = [this](const std::string& packet) { return ask(packet); };
  if (const auto signal = guard_signal_in(expand_runs(reply), process_, ask_server)) {
    return pass_on(*signal, std::move(reply));
  }
  if (says(reply, "swbreak:")) return take_return(std::move(reply));
  if (!was_our_step || says(reply, "watch:")) return reply;
  resume(again_, again_);
  return std::nullopt;
}

std::optional<std::string> Gdbserver::pass_on(const GuardSignal& signal, std::string reply) {
  const bool is_awaited = is_stepping(signal.thread) || says(reply, "watch:");
  if (is_awaited && !signal.is_trap) {
    // gdb knows how to get a step past a signal's handler.
    disguised_ = signal.number;
    return fmt::format("T{}thread:{};", kDisguise, signal.thread);
  }
  const ThreadPlace place = place_of(reply);
  // One trap may have ended both gdb's step and the guard's.
  if (is_awaited) await_return(place, std::move(reply));
  if (signal.starts_step) await_return(place, std::nullopt);
  const std::string others = is_stepping(signal.thread) ? ";c" : again_;
  resume(fmt::format(";C{}:{}{}", signal.number, signal.thread, others), others);
  return std::nullopt;
}

std::optional<std::string> Gdbserver::take_return(std::string reply) {
  const ThreadPlace place = place_of(reply);
  if (!awaits_return_to(place.address)) return reply;
  const auto found = returns_.find(place);
  const bool owes_stop = found != returns_.end() && found->second;
  if (owes_stop || points_.contains({PointKind::breakpoint, {place.address, 1}})) {
    if (owes_stop) reply = found->second.value_or("");
    returns_.erase(place);
    if (!awaits_return_to(place.address)) set_own_breakpoint(place.address, false);
    return reply;
  }
  set_own_breakpoint(place.address, false);
  stepping_past_ = place;
  resume(";s:" + place.thread, again_);
  return std::nullopt;
}

void Gdbserver::await_return(const ThreadPlace& place, std::optional<std::string> reply) {
  returns_[place] = std::move(reply);
  set_own_breakpoint(place.address, true);
}

void Gdbserver::end_step_past(bool has_moved) {
  const std::optional<ThreadPlace> place = std::exchange(stepping_past_, std::nullopt);
  if (!place) return;
  if (has_moved) returns_.erase(*place);
  if (awaits_return_to(place->address)) set_own_breakpoint(place->address, true);
}

void Gdbserver::set_own_breakpoint(std::uint64_t address, bool insert) {
  const PointRequest point{PointKind::breakpoint, {address, 1}};
  if (!points_.contains({point.kind, point.range})) forward(point_packet(point, insert));
}

bool Gdbserver::awaits_return_to(std::uint64_t address) const {
  const auto found = returns_.lower_bound({address});
  return found != returns_.end() && found->first.address == address;
}

bool Gdbserver::is_stepping(const std::string& thread) const {
  Scanner scanner(thread);
  const std::int64_t id = read_thread_id(scanner).thread;
  for (const ResumeAction& action : parse_resume(again_).value_or(std::vector<ResumeAction>{})) {
    if (action.thread.thread == id || action.thread.thread == ThreadId::kAll) return action.step;
  }
  return false;
}

}  // namespace warpstep::gdb
