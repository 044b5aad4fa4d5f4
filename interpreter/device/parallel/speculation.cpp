#include "interpreter/device/parallel/speculation.hpp"

#include <algorithm>
#include <ctime>
#include <utility>

namespace warpstep {
namespace {

constexpr std::int64_t kFirstBatchLimit = 16;
/// More than most of SpeculativeMemory::steps() take, their commit included.
constexpr std::chrono::nanoseconds kSpeculativeStep(30);

Speculation::Clock::duration thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

Speculation::Speculation(const Grid& grid, const Plan& plan,
                         std::vector<std::vector<Batch*>> batches)
    : grid_(grid),
      plan_(plan),
      idle_(std::move(batches)),
      next_(grid.cursor),
      end_(grid.cluster_count()) {
  resize_batches(kFirstBatchLimit / 2, plan.block_time * (kFirstBatchLimit / 2));
}

void Speculation::work(unsigned thread) {
  const std::function<bool()> must_stop = [this] {
    return has_failed_.load(std::memory_order_relaxed) || Clock::now() > plan_.deadline;
  };
  std::vector<Batch*>& idle = idle_[thread];
  const Clock::duration used_before = thread_cpu_time();
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return next_ == end_ || !idle.empty(); });
    if (next_ == end_) break;
    const std::uint64_t first = next_;
    StartedBatch& started = started_.emplace_back(
        StartedBatch{idle.back(), thread, std::min(batch_size_, end_ - first)});
    idle.pop_back();
    next_ += started.count;
    lock.unlock();

    const Clock::time_point start = Clock::now();
    const bool succeeded = started.batch->run(grid_, first, started.count, must_stop);
    const Clock::time_point now = Clock::now();

    lock.lock();
    own_work_ -= kSpeculativeStep * static_cast<std::int64_t>(started.batch->speculative_steps());
    started.has_ended = true;
    started.has_succeeded = succeeded;
    resize_batches(started.count, now - start);
    if (!succeeded || now > plan_.last_start) end_ = next_;
    commit_ended(lock, thread);
  }
  own_work_ += thread_cpu_time() - used_before;
}

/// A batch's writes lie in its own thread's cache, so others leave it unless someone would wait.
bool Speculation::should_commit(const StartedBatch& started, unsigned thread) const {
  return started.has_ended && (started.thread == thread || next_ == end_ || idle_[thread].empty() ||
                               idle_[started.thread].empty());
}

void Speculation::commit_ended(std::unique_lock<std::mutex>& lock, unsigned thread) {
  if (std::exchange(is_committing_, true)) return;
  while (!has_failed_ && !started_.empty() && should_commit(started_.front(), thread)) {
    const StartedBatch started = started_.front();
    lock.unlock();
    bool is_committed = false;
    try {
      is_committed = started.has_succeeded && started.batch->commit();
    } catch (...) {
      error_ = std::current_exception();
    }
    lock.lock();
    started_.pop_front();
    idle_[started.thread].push_back(started.batch);
    if (is_committed) {
      committed_ += started.count;
    } else {
      has_failed_ = true;
      end_ = next_;
    }
    changed_.notify_all();
  }
  is_committing_ = false;
}

void Speculation::resize_batches(std::uint64_t count, Clock::duration took) {
  const auto fitting = plan_.batch_time * count / std::max(took, Clock::duration(1));
  batch_size_ = std::clamp<std::uint64_t>(fitting, 1, 2 * count);
}

}  // namespace warpstep
