// Threads that are kept between jobs, since a launch may be over before a new one has started.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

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

  std::mutex mutex_;
  std::condition_variable job_posted_;
  std::condition_variable job_left_;
  const std::function<void(unsigned)>* job_ = nullptr;
  std::uint64_t jobs_posted_ = 0;
  unsigned size_ = 0;
  unsigned busy_ = 0;
  bool is_dismissed_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace warpstep
