#include "interpreter/device/parallel/relay.hpp"

#include <algorithm>
#include <ctime>
#include <utility>

namespace warpstep {
namespace {

constexpr std::int64_t kFirstBatchLimit = 16;
/// More than most of Sandbox::steps() take, their commit included.
constexpr std::chrono::nanoseconds kSandboxStep(30);

Relay::Clock::duration thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

Relay::Relay(const Grid& grid, const Plan& plan, std::vector<std::vector<Batch*>> batches)
    : grid_(grid),
      plan_(plan),
      idle_(std::move(batches)),
      next_(grid.cursor),
      end_(grid.cluster_count()) {
  resize_batches(kFirstBatchLimit / 2, plan.block_time * (kFirstBatchLimit / 2));
}

void Relay::work(unsigned thread) {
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
    Leg& leg = legs_.emplace_back(Leg{idle.back(), thread, std::min(batch_size_, end_ - first)});
    idle.pop_back();
    next_ += leg.count;
    lock.unlock();

    const Clock::time_point start = Clock::now();
    const bool succeeded = leg.batch->run(grid_, first, leg.count, must_stop);
    const Clock::time_point now = Clock::now();

    lock.lock();
    own_work_ -= kSandboxStep * static_cast<std::int64_t>(leg.batch->sandbox_steps());
    leg.has_ended = true;
    leg.has_succeeded = succeeded;
    resize_batches(leg.count, now - start);
    if (!succeeded || now > plan_.last_start) end_ = next_;
    commit_ended(lock, thread);
  }
  own_work_ += thread_cpu_time() - used_before;
}

/// A batch's writes lie in its own thread's cache, so others leave it unless someone would wait.
bool Relay::should_commit(const Leg& leg, unsigned thread) const {
  return leg.has_ended && (leg.thread == thread || next_ == end_ || idle_[thread].empty() ||
                           idle_[leg.thread].empty());
}

void Relay::commit_ended(std::unique_lock<std::mutex>& lock, unsigned thread) {
  if (std::exchange(is_committing_, true)) return;
  while (!has_failed_ && !legs_.empty() && should_commit(legs_.front(), thread)) {
    const Leg leg = legs_.front();
    lock.unlock();
    bool is_committed = false;
    try {
      is_committed = leg.has_succeeded && leg.batch->commit();
    } catch (...) {
      error_ = std::current_exception();
    }
    lock.lock();
    legs_.pop_front();
    idle_[leg.thread].push_back(leg.batch);
    if (is_committed) {
      committed_ += leg.count;
    } else {
      has_failed_ = true;
      end_ = next_;
    }
    changed_.notify_all();
  }
  is_committing_ = false;
}

void Relay::resize_batches(std::uint64_t count, Clock::duration took) {
  const auto fitting = plan_.batch_time * count / std::max(took, Clock::duration(1));
  batch_size_ = std::clamp<std::uint64_t>(fitting, 1, 2 * count);
}

}  // namespace warpstep
