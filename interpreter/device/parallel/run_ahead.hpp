// Decides when a grid's blocks run in parallel.
//
// Under seed 0, blocks that never wait run one after the other. Batches of them can instead run at
// once, each on speculative memory, and be committed in order: the outcome is the same to the bit.
// So this may go by the clock, which nothing else in the device does. It waits until a launch has
// shown that it is long enough, and pauses for a while whenever batches failed or gained
// nothing.
#pragma once

#include <chrono>
#include <deque>

#include "interpreter/device/machine.hpp"
#include "interpreter/device/parallel/speculation.hpp"
#include "interpreter/device/parallel/thread_pool.hpp"

namespace warpstep {

class RunAhead {
 public:
  explicit RunAhead(Machine& machine) : machine_(machine) {}

  /// Whether try_blocks should be called before the grid's next block starts.
  [[nodiscard]] bool is_due(const Grid& grid) const {
    return machine_.options.jobs > 1 && (grid.id != grid_ || grid.cursor >= next_try_);
  }
  /// While no block is resident: runs some of the next ones to their end, and returns how many.
  std::uint64_t try_blocks(const Grid& grid);

  /// All that try_blocks has returned.
  [[nodiscard]] std::uint64_t blocks_run() const { return blocks_run_; }

 private:
  using Clock = Speculation::Clock;

  /// What is carried over from a kernel's launch to its next.
  struct Record {
    Clock::duration pause{};
    Clock::time_point not_before;
    /// What the latest launch has lost by learning, less what it has gained.
    Clock::duration debt{};
    bool is_gaining = false;
    bool needs_admitter = false;
  };

  void begin_grid(const Grid& grid, Clock::time_point now);
  /// Lets blocks take their turns for about so long, which also measures them.
  void stand_back(std::uint64_t cursor, Clock::time_point now, Clock::duration time);
  void drop_forks();
  [[nodiscard]] bool prepare_batches(const Grid& grid, std::size_t count);
  std::uint64_t run_speculation(const Grid& grid, unsigned threads, bool is_first);

  Machine& machine_;
  AllocationUses uses_;
  std::deque<Batch> batches_;
  ThreadPool pool_;
  std::uint64_t blocks_run_ = 0;

  WorkId grid_ = 0;
  std::uint64_t next_try_ = 0;
  /// Since when, and since which block, they have taken their turns.
  Clock::time_point serial_since_;
  std::uint64_t serial_from_ = 0;
  Clock::duration block_time_{};
  /// A key that is used again for another program does no harm.
  std::map<const Program*, Record> records_;
  Record* record_ = nullptr;
  unsigned widenings_ = 0;
};

}  // namespace warpstep
