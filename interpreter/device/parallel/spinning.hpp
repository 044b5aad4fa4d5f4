// Waits between threads that mostly last microseconds, which is less than it takes to wake one.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

namespace warpstep {

/// Returns whether `is_over()` came true within a short while.
template <class IsOver>
bool spin_until(IsOver is_over) {
  using Clock = std::chrono::steady_clock;
  constexpr auto kLongestSpin = std::chrono::microseconds(300);
  constexpr unsigned kTriesInRound = 256;
  Clock::time_point deadline = Clock::time_point::max();
  while (true) {
    for (unsigned tries = 0; tries < kTriesInRound; ++tries) {
      if (is_over()) return true;
      __builtin_ia32_pause();
    }
    const Clock::time_point now = Clock::now();
    if (now > deadline) return false;
    deadline = std::min(deadline, now + kLongestSpin);
    // The thread that is waited for may need this core.
    std::this_thread::yield();
  }
}

/// For sections of a few instructions.
class SpinLock {
 public:
  void lock() {
    const auto take = [this] {
      return !is_held_.load(std::memory_order_relaxed) &&
             !is_held_.exchange(true, std::memory_order_acquire);
    };
    while (!spin_until(take)) std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> is_held_ = false;
};

/// Counts changes, and lets threads wait for the next.
class alignas(64) Signal {
 public:
  [[nodiscard]] std::uint32_t count() const { return count_.load(); }
  void raise() {
    ++count_;
    if (sleepers_ != 0) count_.notify_all();
  }
  /// As for a condition variable. Whoever makes `is_over()` true raises this under the same lock.
  template <class IsOver>
  void wait(std::unique_lock<SpinLock>& lock, IsOver is_over) {
    while (!is_over()) wait(lock);
  }
  /// For the next change.
  void wait(std::unique_lock<SpinLock>& lock) {
    const std::uint32_t seen = count();
    lock.unlock();
    if (!spin_until([&] { return count() != seen; })) {
      ++sleepers_;
      count_.wait(seen);
      --sleepers_;
    }
    lock.lock();
  }

 private:
  std::atomic<std::uint32_t> count_ = 0;
  std::atomic<std::uint32_t> sleepers_ = 0;
};

}  // namespace warpstep
