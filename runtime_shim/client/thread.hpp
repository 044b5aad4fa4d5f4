// What CUDA keeps for each host thread.
#pragma once

#include <vector>

#include "runtime_shim/client/object.hpp"

namespace warpstep::client {

enum class CaptureMode : int { global, thread_local_only, relaxed };

/// The API call in progress.
struct CallInfo {
  const char* name = "";
  /// 12 or 13; 0 for a driver call.
  int runtime_version = 0;
  /// The null stream means this thread's own.
  bool per_thread_stream = false;
  const void* caller = nullptr;
  /// Its call stack, once something has asked for it.
  wire::SiteId site = 0;
  /// For a stand-in's work, its name, which is the stack's innermost frame.
  const char* stand_in = "";
};

/// What `<<<...>>>` leaves for the kernel's host stub.
struct PendingLaunch {
  wire::Shape shape;
  void* stream = nullptr;
};

struct Thread {
  /// Unlike a pthread_t, never used again.
  std::uint64_t number = 0;
  CallInfo call;
  /// It is running one of the program's callbacks.
  bool is_in_callback = false;
  /// Its waits are warpstep's own: see wire::Wait::is_unseen.
  bool waits_unseen = false;
  /// Its next launch is a `<<<...>>>`, which cannot return an error.
  bool launches_silently = false;
  /// `last_error` is that of such a launch.
  bool owes_launch_error = false;
  Status last_error = Status::success;
  CaptureMode capture_mode = CaptureMode::global;
  std::vector<Context*> contexts;
  std::vector<PendingLaunch> pending_launches;
};

[[nodiscard]] Thread& this_thread();
[[nodiscard]] inline bool is_runtime_call() { return this_thread().call.runtime_version != 0; }

/// Sets a flag until the end of a scope.
class Raised {
 public:
  explicit Raised(bool& flag) : flag_(flag), before_(std::exchange(flag, true)) {}
  Raised(const Raised&) = delete;
  Raised& operator=(const Raised&) = delete;
  ~Raised() { flag_ = before_; }

 private:
  bool& flag_;
  bool before_;
};

/// Starts a thread that takes none of the program's signals.
void start_background_thread(void (*body)());

/// One lock guards all of the client's state. It is given up only to wait for the device.
class Lock {
 public:
  Lock() { acquire(); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { release(); }

  static void acquire();
  static void release();
  /// By this thread.
  [[nodiscard]] static bool is_held();
};

class Unlock {
 public:
  Unlock() { Lock::release(); }
  Unlock(const Unlock&) = delete;
  Unlock& operator=(const Unlock&) = delete;
  ~Unlock() { Lock::acquire(); }
};

}  // namespace warpstep::client
