#include "interpreter/device/parallel/thread_pool.hpp"

#include <system_error>

namespace warpstep {

ThreadPool::~ThreadPool() {
  std::unique_lock lock(mutex_);
  is_dismissed_ = true;
  job_posted_.raise();
  job_left_.wait(lock, [this] { return starting_ == 0; });
  lock.unlock();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::run(unsigned size, const std::function<void(unsigned)>& job) {
  std::unique_lock lock(mutex_);
  threads_.reserve(size);
  job_ = &job;
  size_ = size;
  job_posted_.raise();
  lock.unlock();
  start_next_threads();
  job(0);
  lock.lock();
  job_ = nullptr;
  job_left_.wait(lock, [this] { return busy_ == 0; });
}

void ThreadPool::start_next_threads() {
  std::unique_lock lock(mutex_);
  for (int more = 2; more != 0 && numbered_ < size_ && !is_dismissed_; --more) {
    const unsigned number = numbered_++;
    ++starting_;
    lock.unlock();
    std::thread thread;
    try {
      thread = std::thread(&ThreadPool::serve, this, number);
    } catch (const std::exception&) {
      // At the limit on threads, those that exist do the work.
    }
    lock.lock();
    if (thread.joinable()) threads_.push_back(std::move(thread));
    --starting_;
    job_left_.raise();
  }
}

void ThreadPool::serve(unsigned number) {
  start_next_threads();
  std::unique_lock lock(mutex_);
  while (!is_dismissed_) {
    const std::uint32_t seen = job_posted_.count();
    if (const auto* job = job_; job != nullptr && number < size_) {
      ++busy_;
      lock.unlock();
      (*job)(number);
      lock.lock();
      if (--busy_ == 0) job_left_.raise();
    }
    job_posted_.wait(lock, [&] { return job_posted_.count() != seen; });
  }
}

}  // namespace warpstep
