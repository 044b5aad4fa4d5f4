// A lock that signal handlers may take, and of which they can tell that they have interrupted it.
#pragma once

#include <sched.h>

#include <atomic>

namespace warpstep::client {

class SpinLock {
 public:
  void lock() {
    const void* free = nullptr;
    while (!owner_.compare_exchange_weak(free, __builtin_thread_pointer())) {
      free = nullptr;
      sched_yield();
    }
  }
  void unlock() { owner_ = nullptr; }
  /// By this thread.
  [[nodiscard]] bool is_held() const { return owner_ == __builtin_thread_pointer(); }

 private:
  std::atomic<const void*> owner_ = nullptr;
};

}  // namespace warpstep::client
