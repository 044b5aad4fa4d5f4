#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "gdbstub/protocol/requests.hpp"
#include "gdbstub/target/alert.hpp"
#include "gdbstub/target/lane.hpp"

namespace warpstep::gdb {

/// In gdb's own numbering.
enum class Signal : std::uint8_t {
  none = 0,
  interrupt = 2,
  illegal = 4,
  trap = 5,
  abort = 6,
  segv = 11,
  stop = 17,
  finding = 30,   // SIGUSR1
  deadlock = 31,  // SIGUSR2
};

/// Why the device has stopped.
struct Stop {
  enum class Reason : std::uint8_t { step, breakpoint, watchpoint, signal, history_start };
  Reason reason = Reason::step;
  /// Empty where no lane is to blame, and a host thread takes the stop.
  std::optional<LaneId> lane;
  /// For gdb's console.
  std::string message;
  Signal signal = Signal::trap;
  /// Device::position() at which it is to be shown.
  std::uint64_t position = 0;

  /// Of the breakpoint, or within the watchpoint.
  Address address = 0;
  PointKind watch = PointKind::write;
  /// At a breakpoint: the lanes of the warp that have come, and those that met its condition.
  LaneMask arrived = 0;
  LaneMask matched = 0;
  /// The lane has finished the statement at `address`, and is shown inside it.
  bool looks_back = false;
  /// For a race.
  std::optional<Moment> other_access;
};

}  // namespace warpstep::gdb
