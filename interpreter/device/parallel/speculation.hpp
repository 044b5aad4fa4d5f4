// Hands a grid's next blocks out to threads in batches, and commits those.
//
// Batches are admitted one at a time, in the order of their blocks: that decides that they have
// happened. Their writes then reach memory in parallel, but before any batch that touches the same
// bytes is admitted.
#pragma once

#include <deque>
#include <mutex>

#include "interpreter/device/parallel/batch.hpp"
#include "interpreter/device/parallel/spinning.hpp"

namespace warpstep {

/// It lasts until the grid is done, a batch fails or its time is up.
class Speculation {
 public:
  using Clock = std::chrono::steady_clock;

  struct Plan {
    /// Batches are sized to take about this long; with 0, each is one block.
    Clock::duration batch_time;
    Clock::duration block_time;
    /// No batch starts after the first, and none goes on after the second.
    Clock::time_point last_start;
    Clock::time_point deadline;
    /// Thread 0 admits all batches and does little else, so that what observers merge into stays in
    /// one cache.
    bool has_admitter = false;
  };

  /// Each thread has some batches of its own, so that it need not wait for a slower one's commit.
  Speculation(const Grid& grid, const Plan& plan, std::vector<std::vector<Batch*>> batches);

  void work(unsigned thread);

  // Once all threads have returned:

  /// How many blocks have had their effect, from the grid's cursor on.
  [[nodiscard]] std::uint64_t committed() const { return committed_; }
  /// The batch after those must run in its turn.
  [[nodiscard]] bool has_failed() const { return has_failed_; }
  /// A low estimate of the time that all batches would have taken in their turns.
  [[nodiscard]] Clock::duration least_serial_time() const { return own_work_ / 2; }
  [[nodiscard]] Clock::duration admitting_time() const { return admitting_time_; }
  /// Throws what a commit threw, such as std::bad_alloc from an observer.
  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  using Lock = std::unique_lock<SpinLock>;
  enum class Stage : std::uint8_t { running, failed, ended, admitted, writing, written };

  struct StartedBatch {
    Batch* batch;
    unsigned thread;
    std::uint64_t count;
    /// The batches before this one had been written when it started.
    std::size_t first_unseen;
    Stage stage = Stage::running;
    Footprint footprint;
  };
  struct Worker {
    Signal woken;
    std::vector<Batch*> idle;
    /// Its batches that have been admitted. Their writes lie in its cache.
    std::vector<StartedBatch*> admitted;
  };

  /// Returns how long the blocks would have taken in their turns, at most.
  Clock::duration run_next(Lock& lock, unsigned thread);
  [[nodiscard]] bool can_admit(unsigned thread) const;
  [[nodiscard]] bool can_run(unsigned thread) const;
  [[nodiscard]] bool is_over() const;
  void admit_ended(Lock& lock, unsigned thread);
  /// Waits for the writes that the next batch may depend on. Returns whether it could miss any.
  bool await_earlier_writes(Lock& lock);
  void write(Lock& lock, StartedBatch& started);
  void resize_batches(std::uint64_t count, Clock::duration took);

  const Grid& grid_;
  const Plan plan_;
  std::atomic<bool> has_failed_ = false;

  SpinLock mutex_;
  std::vector<Worker> workers_;
  /// In the order of their blocks.
  std::deque<StartedBatch> started_;
  /// So many of the first have been admitted, and written.
  std::size_t admitted_ = 0;
  std::size_t written_ = 0;
  std::uint64_t next_;
  std::uint64_t end_;
  std::uint64_t batch_size_ = 1;
  std::uint64_t committed_ = 0;
  /// The time that threads had a core and ran blocks, less what their speculative memories took.
  Clock::duration own_work_{};
  Clock::duration admitting_time_{};
  /// The thread that is admitting a batch, if any.
  Worker* admitter_ = nullptr;
  std::exception_ptr error_;
};

}  // namespace warpstep
