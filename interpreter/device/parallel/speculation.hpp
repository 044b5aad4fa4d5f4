// Hands a grid's next blocks out to threads in batches, and commits those in order.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <vector>

#include "interpreter/device/parallel/batch.hpp"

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
  [[nodiscard]] Clock::duration least_serial_time() const { return own_work_ * 3 / 4; }
  /// Throws what a commit threw, such as std::bad_alloc from an observer.
  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  struct StartedBatch {
    Batch* batch;
    unsigned thread;
    std::uint64_t count;
    bool has_ended = false;
    bool has_succeeded = false;
  };

  [[nodiscard]] bool should_commit(const StartedBatch& started, unsigned thread) const;
  void commit_ended(std::unique_lock<std::mutex>& lock, unsigned thread);
  void resize_batches(std::uint64_t count, Clock::duration took);

  const Grid& grid_;
  const Plan plan_;
  std::atomic<bool> has_failed_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::vector<Batch*>> idle_;
  /// In the order of their blocks.
  std::deque<StartedBatch> started_;
  std::uint64_t next_;
  std::uint64_t end_;
  std::uint64_t batch_size_ = 1;
  std::uint64_t committed_ = 0;
  /// The threads' CPU time, less what their speculative memories took.
  Clock::duration own_work_{};
  bool is_committing_ = false;
  std::exception_ptr error_;
};

}  // namespace warpstep
