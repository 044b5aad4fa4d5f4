// Memory, breakpoints and watchpoints, each for the device or the host by its address.
#include <fmt/core.h>

#include <algorithm>

#include "gdbstub/session/annotations.hpp"
#include "gdbstub/session/session.hpp"

namespace warpstep::gdb {
namespace {

/// The host maps pinned and managed memory at its device address.
bool is_seen_by_host(Address address) {
  return !is_device_address(address) || in_arena(address, kHostArena);
}

}  // namespace

bool Session::is_for_other_process() const {
  return general_thread_.process > 0 && general_thread_.process != debuggee_.process;
}

std::optional<LaneId> Session::looking_lane() const {
  const auto lane = lane_of(general_thread_);
  return lane || !controller_ ? lane : controller_->focus();
}

Session::Reply Session::read_memory(Packet packet) {
  Scanner scanner(packet.arguments);
  MemoryRange range = read_range(scanner);
  if (!scanner.complete()) return Reply(kError);
  range = {debuggee_.symbols.behind_shadow(range.address),
           std::min(range.size, kMaxPacketSize / 2)};
  if (is_annotation(range.address)) {
    const std::string bytes =
        controller_ ? read_annotation(*debuggee_.target, range, looking_lane()) : "";
    return bytes.empty() ? Reply(kError) : to_hex(bytes);
  }
  // Registered memory is the host's own, but only the device has it as it was.
  const bool is_in_past = controller_ && debuggee_.target->timeline.is_in_past() &&
                          debuggee_.target->device.memory().find(range.address) != nullptr;
  if (host_ && !is_device_address(range.address) && !is_in_past) {
    return host_->forward(fmt::format("m{:x},{:x}", range.address, range.size));
  }
  if (!controller_) return Reply(kError);
  const MemoryView& memory = debuggee_.target->memory;
  InferiorCall* call = InferiorCall::is_in_stack(range.address) ? call_in(looking_lane()) : nullptr;
  const std::string bytes =
      call != nullptr ? call->read(range) : memory.read(range, memory.viewer(looking_lane()));
  return bytes.empty() ? Reply(kError) : to_hex(bytes);
}

Session::Reply Session::write_memory(Packet packet) {
  auto request = parse_write(packet.arguments, packet.whole.starts_with('X'));
  if (!request) return Reply(kError);
  if (request->bytes.empty()) return "OK";
  request->address = debuggee_.symbols.behind_shadow(request->address);
  if (host_ && !is_device_address(request->address)) return host_->forward(packet.whole);
  if (InferiorCall* call =
          InferiorCall::is_in_stack(request->address) ? call_in(looking_lane()) : nullptr) {
    return call->write(request->address, request->bytes) ? "OK" : Reply(kError);
  }
  return controller_ && debuggee_.target->write(*request, looking_lane()) ? "OK" : Reply(kError);
}

Session::Reply Session::change_point(Packet packet) {
  const auto request = parse_point(packet.arguments);
  if (!request) return Reply(kError);
  const bool insert = packet.whole.starts_with('Z');
  if (is_for_other_process()) {
    // A forked child has copies of the host's breakpoints, and no device.
    const Address address = request->range.address;
    if (!host_ || is_device_address(address) || hidden_breakpoints_.contains(address)) return "OK";
    return host_->forward(point_packet(*request, insert));
  }
  return request->kind < PointKind::write ? change_breakpoint(*request, insert)
                                          : change_watchpoint(*request, insert);
}

Session::Reply Session::change_breakpoint(const PointRequest& request, bool insert) {
  const Address address = request.range.address;
  // gdb waits there for a call to return.
  if (InferiorCall::is_in_stack(address)) return "OK";
  if (is_device_address(address) || !host_) {
    if (!controller_) return insert ? Reply(kError) : "OK";
    Points& points = debuggee_.target->points;
    if (!insert) points.remove_breakpoint(address);
    return !insert || points.set_breakpoint(address, request.conditions) ? "OK" : Reply(kError);
  }
  if (request.kind == PointKind::breakpoint) {
    const bool was_set = host_breakpoints_.erase(address) != 0;
    if (!insert && was_set && hidden_breakpoints_.erase(address) != 0) return "OK";
    if (insert) host_breakpoints_.insert(address);
    if (insert && hidden_breakpoints_.contains(address)) return "OK";
  }
  std::string reply = host_->change_point(request, insert);
  if (reply != "OK") host_breakpoints_.erase(address);
  return reply;
}

Session::Reply Session::change_watchpoint(const PointRequest& request, bool insert) {
  const Address address = debuggee_.symbols.behind_shadow(request.range.address);
  std::string from_host(kError);
  if (host_ && is_seen_by_host(address)) {
    from_host = host_->change_point(request, insert);
  }
  // The host's few debug registers do not limit what the device can watch.
  const bool is_on_device = controller_ && (is_device_address(address) ||
                                            debuggee_.target->device.memory().find(address));
  if (controller_ && !insert)
    debuggee_.target->points.remove_watchpoint(request.kind, request.range);
  if (!is_on_device) return from_host;
  const bool is_done = !insert || debuggee_.target->points.set_watchpoint(
                                      request.kind, request.range, address, looking_lane());
  return is_done ? "OK" : Reply(kError);
}

void Session::hide_twins() {
  if (!controller_) return;
  const Target& target = *debuggee_.target;
  // `break kernel` puts one at the start of both, and `break file:line` on the closing brace may.
  const auto has_breakpoint = [&](const FunctionRef& kernel) {
    const FunctionCode* code = target.code.find(kernel.body(), *kernel.unit);
    return code != nullptr && (target.points.has_breakpoint(code->prologue_end) ||
                               target.points.has_breakpoint(code->end() - kStatementSize));
  };
  for (const Address address : host_breakpoints_) {
    const std::vector<FunctionRef> kernels = debuggee_.symbols.kernels_at(address);
    const bool hide = std::any_of(kernels.begin(), kernels.end(), has_breakpoint);
    if (hide == hidden_breakpoints_.contains(address)) continue;
    host_->change_point({PointKind::breakpoint, {address, 1}}, !hide);
    if (hidden_breakpoints_.erase(address) == 0) hidden_breakpoints_.insert(address);
  }
}

}  // namespace warpstep::gdb
