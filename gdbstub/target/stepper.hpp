// Moves one lane, or its warp, out of turn. Others move only when it must wait for them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "gdbstub/target/stop_observer.hpp"

namespace warpstep::gdb {

/// gdb may take a polling loop one statement at a time, so this outlasts a Stepper.
struct PollingWait {
  LaneId lane;
  const ptx::Instruction* place = nullptr;
  std::uint64_t futile_turns = 0;
  std::uint64_t rotation = 0;
};

class Stepper {
 public:
  enum class Outcome : std::uint8_t {
    /// It has run a statement. It may be waiting inside it.
    moved,
    /// Another has run a statement for it, or has come to a breakpoint.
    helped,
    exited,
    /// Nothing within reach can help it: it waits for the host or other work, or for ever.
    stuck,
  };

  Stepper(Device& device, Timeline& timeline, StopObserver& observer, PollingWait& wait,
          const LaneId& lane, bool alone)
      : device_(device),
        timeline_(timeline),
        observer_(observer),
        wait_(wait),
        lane_(lane),
        alone_(alone) {}

  /// Runs one statement, for the lane if it can move.
  Outcome tick();

 private:
  StepResult step(const WarpView& view, unsigned lane, bool alone);
  Outcome give_up();
  Outcome move_own(const WarpView& view);
  /// False if nobody can move.
  bool help(const WarpView& own, bool within_block);
  [[nodiscard]] std::vector<LaneId> possible_helpers(const WarpView& own, bool within_block) const;
  bool start_another_block(const WarpView& own);

  Device& device_;
  Timeline& timeline_;
  StopObserver& observer_;
  PollingWait& wait_;
  LaneId lane_;
  bool alone_;

  /// It polls, so others get a turn before it goes on.
  bool owes_turn_ = false;
  /// Its move is reported once they have had it.
  bool has_moved_ = false;
  std::uint64_t own_statements_ = 0;
  std::optional<LaneId> helper_;
  std::uint64_t helper_statements_ = 0;
  /// Turns in a row that ended in polling, and so changed nothing.
  std::uint64_t futile_turns_ = 0;
  std::uint64_t rotation_ = 0;
};

}  // namespace warpstep::gdb
