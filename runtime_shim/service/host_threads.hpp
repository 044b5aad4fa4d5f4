// What a program's threads are doing while they make no call, as far as /proc tells.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace warpstep::service {

class HostThreads {
 public:
  explicit HostThreads(pid_t process) : process_(process) {}

  /// Tells a deadlock from a kernel that waits for what another thread has yet to submit. True if
  /// every thread is one of the `waiting` ones, or has for seconds been waiting for another thread
  /// with no limit on its time.
  [[nodiscard]] bool are_stuck(std::size_t waiting);
  /// Whether a thread has been seen to spin, to wake again and again, or to wait for another. One
  /// long sleep, a read of stdin and a debugger's stop watch nothing. Ask at intervals.
  [[nodiscard]] bool may_be_watching();
  void note_call();

 private:
  pid_t process_;
  std::optional<std::chrono::steady_clock::time_point> blocked_since_;
  /// Since the last call.
  unsigned watchful_looks_ = 0;
  /// At the last look: each thread's time on a core, and the times that it has gone to sleep.
  struct Usage {
    std::uint64_t ticks = 0;
    std::string sleeps;
  };
  std::map<std::string, Usage> usage_;
};

/// Whether `process` is this one's child, or lies further below it.
[[nodiscard]] bool is_descendant(pid_t process);

}  // namespace warpstep::service
