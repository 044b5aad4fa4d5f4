// Without protection keys, a page that one thread opens is open to all. So meanwhile no other
// thread runs the program's code: those that do are sent a signal, and all wait on their way back
// to it.
#pragma once

#include <csignal>
#include <utility>

namespace warpstep::client {

/// Marks code whose accesses are not the program's, so that its thread need not be held. With keys
/// it does nothing.
class Absence {
 public:
  Absence();
  Absence(const Absence&) = delete;
  Absence& operator=(const Absence&) = delete;
  /// By default it leaves the thread as it found it. It may wait.
  ~Absence();

  // Each returns whether the thread was in the program.

  /// For a step or a system call that is to follow.
  bool then_stay() {
    stays_ = true;
    return returns_;
  }
  bool then_return() { return std::exchange(returns_, true); }

 private:
  bool returns_ = false;
  bool stays_ = false;
};

/// Call before a guarded page is opened, and after it is closed. They need the guard table.
void begin_exposure();
void end_exposure();

/// As sigaction. A handler of the program's may interrupt a thread that is away, so it is made to
/// wait first.
bool set_held_action(int signal, const struct sigaction* action, struct sigaction* before);

/// Whether a page has stayed open for so long that the other threads were let go.
[[nodiscard]] bool has_given_up_holding();
/// For the child of a fork.
void forget_holding();

}  // namespace warpstep::client
