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
      workers_(batches.size()),
      next_(grid.cursor),
      end_(grid.cluster_count()) {
  for (std::size_t thread = 0; thread < batches.size(); ++thread)
    workers_[thread].idle = std::move(batches[thread]);
  resize_batches(kFirstBatchLimit / 2, plan.block_time * (kFirstBatchLimit / 2));
}

void Speculation::work(unsigned thread) {
  Worker& self = workers_[thread];
  const Clock::duration used_before = thread_cpu_time();
  Clock::duration ran{};
  Lock lock(mutex_);
  while (true) {
    if (can_admit(thread)) {
      admit_ended(lock, thread);
    } else if (!self.admitted.empty()) {
      write(lock, *self.admitted.back());
    } else if (can_run(thread)) {
      ran += run_next(lock, thread);
    } else if (is_over()) {
      break;
    } else {
      self.woken.wait(lock);
    }
  }
  lock.unlock();
  const Clock::duration used = thread_cpu_time() - used_before;
  lock.lock();
  own_work_ += std::min(ran, used);
}

Speculation::Clock::duration Speculation::run_next(Lock& lock, unsigned thread) {
  std::vector<Batch*>& idle = workers_[thread].idle;
  const std::uint64_t first = next_;
  // Towards the end, batches shrink so that all threads finish together.
  const std::uint64_t count = std::min(batch_size_, (end_ - first - 1) / workers_.size() + 1);
  StartedBatch& started = started_.emplace_back(StartedBatch{idle.back(), thread, count, written_});
  idle.pop_back();
  next_ += count;
  lock.unlock();

  const Clock::time_point start = Clock::now();
  const bool succeeded = started.batch->run(grid_, first, count, [this] {
    return has_failed_.load(std::memory_order_relaxed) || Clock::now() > plan_.deadline;
  });
  if (succeeded) started.footprint = started.batch->footprint();
  const auto steps = static_cast<std::int64_t>(started.batch->speculative_steps());
  const Clock::time_point now = Clock::now();

  lock.lock();
  started.stage = succeeded ? Stage::ended : Stage::failed;
  resize_batches(count, now - start);
  if (!succeeded || now > plan_.last_start) end_ = next_;
  if (plan_.has_admitter) workers_.front().woken.raise();
  return now - start - kSpeculativeStep * steps;
}

bool Speculation::can_admit(unsigned thread) const {
  return (thread == 0 || !plan_.has_admitter) && admitter_ == nullptr && !has_failed_ &&
         admitted_ != started_.size() && started_[admitted_].stage != Stage::running;
}

bool Speculation::can_run(unsigned thread) const {
  // The other threads may never come.
  const bool stands_by = thread == 0 && plan_.has_admitter && admitted_ != started_.size();
  return next_ != end_ && !workers_[thread].idle.empty() && !stands_by;
}

bool Speculation::is_over() const {
  return has_failed_ || (next_ == end_ && admitted_ == started_.size());
}

void Speculation::admit_ended(Lock& lock, unsigned thread) {
  admitter_ = &workers_[thread];
  StartedBatch& started = started_[admitted_];
  bool is_admitted = false;
  if (started.stage == Stage::ended) {
    const bool may_be_stale = await_earlier_writes(lock);
    lock.unlock();
    const Clock::time_point start = Clock::now();
    try {
      is_admitted = started.batch->admit(may_be_stale);
    } catch (...) {
      error_ = std::current_exception();
    }
    admitting_time_ += Clock::now() - start;
    lock.lock();
  }
  if (is_admitted) {
    started.stage = Stage::admitted;
    workers_[started.thread].admitted.push_back(&started);
    committed_ += started.count;
    ++admitted_;
  } else {
    has_failed_ = true;
    end_ = next_;
  }
  admitter_ = nullptr;
  workers_[started.thread].woken.raise();
  if (!is_over()) return;
  for (Worker& worker : workers_) worker.woken.raise();
}

bool Speculation::await_earlier_writes(Lock& lock) {
  const StartedBatch& started = started_[admitted_];
  bool depends = false;
  for (std::size_t index = started.first_unseen; index != admitted_; ++index) {
    StartedBatch& earlier = started_[index];
    if (!started.footprint.may_depend_on(earlier.footprint)) continue;
    depends = true;
    if (earlier.stage == Stage::admitted) write(lock, earlier);
    admitter_->woken.wait(lock, [&] { return earlier.stage == Stage::written; });
  }
  return depends;
}

void Speculation::write(Lock& lock, StartedBatch& started) {
  Worker& owner = workers_[started.thread];
  std::erase(owner.admitted, &started);
  if (!started.footprint.empty()) {
    started.stage = Stage::writing;
    lock.unlock();
    started.batch->write();
    lock.lock();
  }
  started.stage = Stage::written;
  owner.idle.push_back(started.batch);
  while (written_ != admitted_ && started_[written_].stage == Stage::written) ++written_;
  owner.woken.raise();
  if (admitter_ != nullptr) admitter_->woken.raise();
}

void Speculation::resize_batches(std::uint64_t count, Clock::duration took) {
  const auto fitting = plan_.batch_time * count / std::max(took, Clock::duration(1));
  batch_size_ = std::clamp<std::uint64_t>(fitting, 1, 2 * count);
}

}  // namespace warpstep
