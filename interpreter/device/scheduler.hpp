// Decides what runs next.
//
// Seed 0 takes blocks and warps in index order. Any other seed is a form of probabilistic
// concurrency testing: warps get random priorities, the highest that can run does, and at random
// memory accesses the running one drops below all others. Under both, a warp that polls or runs for
// very long sits out until everything else has had a turn, which makes the schedule fair.
//
// Each choice follows from the state alone, so pausing between two of them changes nothing.
#pragma once

#include "interpreter/device/machine.hpp"
#include "interpreter/device/parallel/run_ahead.hpp"

namespace warpstep {

class Scheduler {
 public:
  explicit Scheduler(Machine& machine)
      : machine_(machine), state_(machine.state), run_ahead_(machine) {}

  Progress advance(WorkId goal, bool host_waits);
  StepResult step(WarpRef ref, unsigned lane, bool alone);
  [[nodiscard]] std::uint64_t blocks_run_ahead() const { return run_ahead_.blocks_run(); }

 private:
  /// One turn, or one start of a block or of work. Nothing if the slice can go on.
  std::optional<Progress> move(bool host_waits);
  std::optional<Progress> run_turn(Block& block, Warp* only);
  Block* next_block();
  std::optional<WarpRef> highest_priority();
  bool start_something();
  void start_blocks(Grid& grid);
  std::optional<Progress> end_round(bool host_waits);
  Progress report_deadlock();
  void record(Fault fault);
  [[nodiscard]] bool has_reached(WorkId goal) const;
  [[nodiscard]] bool has_reached_pause() const;

  Machine& machine_;
  DeviceState& state_;
  RunAhead run_ahead_;
  /// Rounds in a row in which every warp only polled.
  unsigned idle_rounds_ = 0;
  /// How many more moves to make before reading the clock.
  unsigned moves_left_ = 0;
};

}  // namespace warpstep
