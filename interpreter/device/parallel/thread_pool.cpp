#include "interpreter/device/parallel/thread_pool.hpp"

#include <system_error>

namespace warpstep {

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    is_dismissed_ = true;
  }
  job_posted_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::run(unsigned size, const std::function<void(unsigned)>& job) {
  try {
    while (threads_.size() + 1 < size) {
      threads_.emplace_back(&ThreadPool::serve, this, static_cast<unsigned>(threads_.size() + 1));
    }
  } catch (const std::system_error&) {
    // At the limit on threads, those that exist do the work.
  }
  std::unique_lock lock(mutex_);
  job_ = &job;
  size_ = size;
  ++jobs_posted_;
  lock.unlock();
  job_posted_.notify_all();
  job(0);
  lock.lock();
  job_ = nullptr;
  job_left_.wait(lock, [this] { return busy_ == 0; });
}

void ThreadPool::serve(unsigned number) {
  std::unique_lock lock(mutex_);
  for (std::uint64_t seen = 0;; seen = jobs_posted_) {
    job_posted_.wait(lock, [&] { return is_dismissed_ || jobs_posted_ != seen; });
    if (is_dismissed_) return;
    const auto* job = job_;
    if (job == nullptr || number >= size_) continue;
    ++busy_;
    lock.unlock();
    (*job)(number);
    lock.lock();
    if (--busy_ == 0) job_left_.notify_one();
  }
}

}  // namespace warpstep
