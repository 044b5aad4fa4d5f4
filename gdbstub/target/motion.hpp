// The ways in which the debugger itself moves a device that it holds. Each leaves what it found in
// the observer's stops.
#pragma once

#include <functional>
#include <optional>

#include "gdbstub/target/target.hpp"

namespace warpstep::gdb {

/// Asked now and then during a long move: whether the user wants it ended.
using Interrupted = std::function<bool()>;

struct LaneMove {
  LaneId lane;
  /// Without the rest of its warp.
  bool alone = false;
  /// It goes on while it stays in here; nothing for no limit but breakpoints.
  std::optional<MemoryRange> range;
  /// gdb takes stops from this lane only, and it may end up inside a barrier.
  bool exclusive = false;
};

enum class MoveEnd : std::uint8_t { arrived, stopped, exited, stuck, interrupted };

MoveEnd move_lane(Target& target, const LaneMove& move, const Interrupted& interrupted);

/// Replays until a stop, or until the present. False if it was interrupted.
bool replay_forwards(Target& target, std::optional<StopObserver::Follow> follow,
                     const Interrupted& interrupted);

/// Goes back to the last statement that any warp has run. False if there is none.
bool seek_last_statement(Target& target);

/// Goes to the latest stop before this moment; with `lane`, its last statement is one too. With no
/// stop it ends at the first launch or the start of history, or for a lane stays. False if it was
/// interrupted.
bool search_backwards(Target& target, const std::optional<LaneId>& lane,
                      const Interrupted& interrupted);

}  // namespace warpstep::gdb
