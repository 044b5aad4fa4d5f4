// Whether the kernel traps a thread's system calls (PR_SET_SYSCALL_USER_DISPATCH).
//
// Only a thread itself can ask for that. One that has is *enlisted*: its calls raise SIGSYS, except
// in the client's own code, and so do those of the threads that it starts.
#pragma once

#include <sys/types.h>
#include <ucontext.h>

#include <atomic>
#include <cstdint>

#include "runtime_shim/entry/system_calls.h"

namespace warpstep::client {

/// `restorer` is what signal handlers return by, whose call is never trapped.
void prepare_trapping(const void* restorer);

/// Takes effect when the outermost Untrapped ends. False before Linux 5.11.
bool enlist();
/// Does nothing while all threads are wanted.
void resign();
/// For a thread that ends, or is the child of a fork.
void forget_thread();

/// Marks the client's own code.
class Untrapped {
 public:
  Untrapped();
  Untrapped(const Untrapped&) = delete;
  Untrapped& operator=(const Untrapped&) = delete;
  /// By default it leaves the thread as it found it.
  ~Untrapped();

  /// Lets calls pass afterwards too. Returns whether they were trapped before.
  bool then_pause() {
    pauses_ = true;
    return resumes_;
  }
  void then_resume() { resumes_ = true; }

 private:
  bool resumes_ = false;
  bool pauses_ = false;
};

/// Within it, the client's own calls are trapped as the program's are.
class Trapped {
 public:
  Trapped();
  Trapped(const Trapped&) = delete;
  Trapped& operator=(const Trapped&) = delete;
  ~Trapped();

 private:
  unsigned depth_;
};

// For a handler of SIGSYS, to have the call made once it has returned.

/// In its own place.
void repeat_call(long number, greg_t* registers);
/// For a call that starts a thread, a process or a program. A step would not do, since the child
/// would inherit the trap flag. Pause for it; it resumes by itself, with a call for nothing.
void make_branching_call(const SystemCall& call, greg_t* registers);
[[nodiscard]] bool is_end_of_branching_call(const greg_t* registers);
void make_return_from_handler(greg_t* registers);

/// What the threads know of each other.
struct Roster {
  enum class Standing : std::uint8_t { free, asked, enlisted, excused };
  /// As holding.hpp sees it. A thread that is called has been sent a signal.
  enum class Presence : std::uint8_t { in_program, being_called, called, away };

  [[nodiscard]] static std::atomic<Standing>& of(pid_t thread);
  [[nodiscard]] static std::atomic<Presence>& presence_of(pid_t thread);
  static inline std::atomic<bool> wants_all;
  /// Some thread may be free.
  static inline std::atomic<bool> has_gaps = true;
};

}  // namespace warpstep::client
