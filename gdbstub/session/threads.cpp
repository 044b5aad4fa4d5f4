// The host's threads and the lanes in focus, as one list.
#include <fmt/core.h>

#include <algorithm>

#include "gdbstub/host/forwarding.hpp"
#include "gdbstub/session/session.hpp"

namespace warpstep::gdb {
namespace {

/// The x86-64 registers up to the last xmm, which is all that a gdb with no host asks for.
constexpr std::size_t kPlainRegisterBytes = 536;

std::optional<ThreadId> parse_thread(std::string_view text) {
  Scanner scanner(text);
  const ThreadId thread = read_thread_id(scanner);
  return scanner.complete() ? std::optional(thread) : std::nullopt;
}

}  // namespace

std::optional<LaneId> Session::lane_of(const ThreadId& thread) const {
  if (!controller_ || thread.thread < kFirstThreadId) return std::nullopt;
  return debuggee_.target->numbers.lane_of(
      static_cast<std::uint32_t>(thread.thread - kFirstThreadId));
}

std::string Session::thread_text(std::int64_t thread) const {
  return multiprocess_ ? fmt::format("p{:x}.{:x}", debuggee_.process, thread)
                       : fmt::format("{:x}", thread);
}

std::string Session::thread_text(const LaneId& lane) const {
  Target& target = *debuggee_.target;
  return thread_text(kFirstThreadId + target.numbers.number_of(target.device, lane));
}

std::string Session::name_of(const LaneId& lane) const {
  Target& target = *debuggee_.target;
  return target.numbers.name_of(target.numbers.number_of(target.device, lane));
}

std::vector<LaneId> Session::list_lanes() {
  interrupt_wanted_ = false;
  if (!controller_) return {};
  // The end of a call is no stop that the user sees.
  if (!call_ || !call_->is_under_way()) controller_->note_thread_list_read();
  std::vector<LaneId> lanes = controller_->listed_lanes();
  listed_since_stop_.insert(lanes.begin(), lanes.end());
  if (keeps_threads_) lanes.assign(listed_since_stop_.begin(), listed_since_stop_.end());
  return lanes;
}

Session::Reply Session::select_thread(Packet packet) {
  const bool is_general = packet.arguments.starts_with('g');
  if (!is_general && !packet.arguments.starts_with('c')) return Reply(kError);
  const auto thread = parse_thread(packet.arguments.substr(1));
  if (!thread || (thread->thread >= kFirstThreadId && !lane_of(*thread))) return Reply(kError);
  // On connecting, newer gdbs choose "any thread" and take it for the one that stopped.
  if (is_general && thread->thread == 0 && lane_of(general_thread_)) return "OK";
  if (is_general && host_) {
    // gdbserver needs a thread of the right process for what we pass on.
    const bool leaves_child = lane_of(*thread) && is_for_other_process();
    if (leaves_child) host_->forward("Hg" + thread_text(debuggee_.process));
    if (!lane_of(*thread) && pass_on(packet) != "OK") return Reply(kError);
  }
  (is_general ? general_thread_ : resumed_thread_) = *thread;
  if (is_general && thread->thread > 0 && !lane_of(*thread) && !is_for_other_process()) {
    host_thread_ = thread->thread;
  }
  return "OK";
}

Session::Reply Session::thread_alive(Packet packet) {
  const auto thread = parse_thread(packet.arguments);
  if (!thread) return Reply(kError);
  const std::optional<LaneId> lane = lane_of(*thread);
  if (!lane && (!host_ || pass_on(packet) != "OK")) return Reply(kError);
  if (controller_) controller_->note_selected(lane);
  return "OK";
}

Session::Reply Session::current_thread(Packet packet) {
  if (!packet.arguments.empty()) return "";
  const auto lane = controller_ ? controller_->focus() : std::nullopt;
  return "QC" + (lane && !host_ ? thread_text(*lane) : thread_text(host_thread_));
}

Session::Reply Session::thread_document(Packet packet) {
  Scanner scanner(packet.arguments);
  const MemoryRange part = read_range(scanner);
  if (!scanner.complete()) return Reply(kError);
  if (part.address == 0) {
    constexpr std::string_view kEnd = "</threads>";
    std::string document = host_ ? host_->read_document("threads") : "";
    const std::size_t end = document.rfind(kEnd);
    document = end == std::string::npos ? "<threads>\n" : document.substr(0, end);
    for (const LaneId& lane : list_lanes()) {
      document +=
          fmt::format("<thread id=\"{}\" name=\"{}\"/>\n", thread_text(lane), name_of(lane));
    }
    thread_document_ = document + std::string(kEnd);
  }
  return transfer_reply(thread_document_, part);
}

Session::Reply Session::first_threads(Packet packet) {
  lacks_names_ = true;
  thread_batches_.clear();
  for (std::string batch = host_ ? host_->ask("qfThreadInfo") : ""; batch.starts_with('m');
       batch = host_->ask("qsThreadInfo")) {
    thread_batches_.push_back(batch);
  }
  std::string lanes;
  for (const LaneId& lane : list_lanes()) lanes += (lanes.empty() ? "m" : ",") + thread_text(lane);
  if (!lanes.empty()) thread_batches_.push_back(lanes);
  return more_threads(packet);
}

Session::Reply Session::more_threads(Packet /*packet*/) {
  if (thread_batches_.empty()) return "l";
  std::string batch = std::move(thread_batches_.front());
  thread_batches_.erase(thread_batches_.begin());
  return batch;
}

Session::Reply Session::thread_description(Packet packet) {
  const auto thread = parse_thread(packet.arguments);
  if (!thread) return Reply(kError);
  if (!lacks_names_) return "";
  const auto lane = lane_of(*thread);
  return to_hex(lane ? name_of(*lane) : "host");
}

Session::Reply Session::registers(Packet packet) {
  if (!packet.arguments.empty()) return Reply(kError);
  const auto lane = host_ ? lane_of(general_thread_) : looking_lane();
  if (!lane || !controller_) return host_ ? pass_on(packet) : Reply(kError);
  return to_hex(call_ && call_->lane() == lane ? call_->registers() : real_registers(*lane));
}

std::string Session::real_registers(const LaneId& lane) {
  // gdb expects as many registers of a lane as the host's threads have.
  if (register_bytes_ == 0) register_bytes_ = host_ ? host_->ask("g").size() / 2 : 0;
  register_bytes_ = std::max(register_bytes_, kPlainRegisterBytes);
  return controller_->registers(lane).bytes(register_bytes_);
}

// A lane has no more x86-64 registers than `g` gives, and they are written all at once.
Session::Reply Session::host_state(Packet packet) {
  if (host_ && !lane_of(general_thread_)) return pass_on(packet);
  if (judge_for_host(packet.whole) != Forwarding::fit || packet.whole.starts_with('q'))
    return Reply(kError);
  return packet.whole.starts_with('p') ? "xxxxxxxxxxxxxxxx" : "";
}

}  // namespace warpstep::gdb
