// Threads that are kept between jobs, since a launch may be over before a new one has started.
#pragma once

#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "interpreter/device/parallel/spinning.hpp"

namespace warpstep {

class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  /// Calls `job(0)` on this thread, and `job(n)` for each other n below `size` whose thread wakes
  /// before that has returned. Returns when all calls have. The job must not throw.
  void run(unsigned size, const std::function<void(unsigned)>& job);

 private:
  void serve(unsigned number);
  /// Each thread starts up to two more, so that the caller need not wait for all.
  void start_next_threads();

  Signal job_posted_;
  Signal job_left_;
  SpinLock mutex_;
  const std::function<void(unsigned)>* job_ = nullptr;
  unsigned size_ = 0;
  unsigned busy_ = 0;
  bool is_dismissed_ = false;
  /// The numbers that have been given out, the caller's included.
  unsigned numbered_ = 1;
  /// The threads that are being started, and are not in `threads_` yet.
  unsigned starting_ = 0;
  std::vector<std::thread> threads_;
};

}  // namespace warpstep
