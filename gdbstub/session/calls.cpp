// The packets by which gdb calls a device function.
#include <fmt/core.h>

#include "gdbstub/calls/isolated_call.hpp"
#include "gdbstub/session/session.hpp"

namespace warpstep::gdb {

InferiorCall* Session::call_in(const std::optional<LaneId>& lane) {
  if (!lane || !controller_) return nullptr;
  if (!call_ || call_->lane() != *lane)
    call_.emplace(*debuggee_.target, *lane, real_registers(*lane));
  return &*call_;
}

Session::Reply Session::write_registers(Packet packet) {
  if (host_ && !lane_of(general_thread_)) return pass_on(packet);
  InferiorCall* call = call_in(looking_lane());
  const auto bytes = from_hex(packet.arguments);
  return call != nullptr && bytes && call->set_registers(*bytes) ? "OK" : Reply(kError);
}

bool Session::finish_call() {
  if (!call_ || !call_->is_under_way() || call_->has_returned()) return false;
  Stop stop{.reason = Stop::Reason::breakpoint, .lane = call_->lane()};
  try {
    print(call_->run());
  } catch (const CallError& error) {
    // gdb reads the registers again, and finds the lane where it was before the call.
    stop = {
        Stop::Reason::signal, stop.lane,
        fmt::format("warpstep cannot call this function: {}. Nothing has changed.\n", error.what()),
        Signal::none};
    call_.reset();
  }
  report(stop);
  return true;
}

}  // namespace warpstep::gdb
