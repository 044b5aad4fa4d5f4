#include "runtime_shim/client/holding.hpp"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "runtime_shim/client/guard_table.hpp"
#include "runtime_shim/client/protection_keys.hpp"
#include "runtime_shim/client/recruiting.hpp"
#include "runtime_shim/client/signal_stacks.hpp"
#include "runtime_shim/client/trapping.hpp"

namespace warpstep::client {
namespace {

using Presence = Roster::Presence;

/// A futex.
std::atomic<int> exposures;
std::atomic<bool> has_given_up;
thread_local std::atomic<Presence>* own_presence = nullptr;
thread_local unsigned absences = 0;
/// One that takes only the signal's number is called in the same way.
std::array<void (*)(int, siginfo_t*, void*), NSIG> programs_handlers;

/// Returns whether the thread was in the program.
bool leave_program() {
  const Untrapped untrapped;
  if (own_presence == nullptr) own_presence = &Roster::presence_of(gettid());
  Presence before = *own_presence;
  while (before == Presence::being_called ||
         !own_presence->compare_exchange_strong(before, Presence::away)) {
    sched_yield();
    before = *own_presence;
  }
  // Any system call lets the signal in, which must not interrupt one of the program's.
  if (before == Presence::called) sched_yield();
  return before != Presence::away;
}

void return_to_program() {
  // Counted and not timed, since a debugger may stop all threads in between.
  constexpr unsigned kMostWaits = 8000;
  static constexpr timespec kWait{0, 200'000};
  const Untrapped untrapped;
  for (unsigned waits = 0;; ++waits) {
    *own_presence = Presence::in_program;
    const int count = exposures;
    if (count == 0 || has_given_up) return;
    leave_program();
    if (has_own_opening()) return;
    if (syscall(SYS_futex, &exposures, FUTEX_WAIT_PRIVATE, count, &kWait) == 0) waits = 0;
    close_pages(kPassingOpener);
    if (waits == kMostWaits) has_given_up = true;
  }
}

/// Returns whether the thread may have started another without waiting.
bool call_away(pid_t thread) {
  std::atomic<Presence>& presence = Roster::presence_of(thread);
  Presence expected = Presence::in_program;
  if (!presence.compare_exchange_strong(expected, Presence::being_called)) return false;
  const bool is_trapped = Roster::of(thread) == Roster::Standing::enlisted;
  const bool exists = interrupt(thread, !is_trapped);
  presence = exists ? Presence::called : Presence::in_program;
  return exists && !is_trapped;
}

/// Returns whether the thread was in the program.
[[gnu::noinline]] bool move_thread(bool into_program) {
  const int programs_errno = errno;
  const bool was_in_program = [&] {
    Absence absence;
    return into_program ? absence.then_return() : absence.then_stay();
  }();
  errno = programs_errno;
  return was_in_program;
}

/// The program may unwind this frame, or jump out of it.
void run_programs_handler(int signal, siginfo_t* info, void* context) {
  const bool was_in_program = move_thread(true);
  programs_handlers[signal](signal, info, context);
  if (!was_in_program) move_thread(false);
}

}  // namespace

Absence::Absence() {
  if (has_keys()) return;
  returns_ = leave_program();
  ++absences;
}

Absence::~Absence() {
  if (has_keys()) return;
  if (absences == 1 && returns_ && !stays_) return_to_program();
  --absences;
}

void begin_exposure() {
  if (exposures++ != 0 || __libc_single_threaded != 0 || has_given_up) return;
  run_a_page_lower([] {
    while (for_each_other_thread(call_away).value_or(false)) {
    }
  });
  // Each running thread enters the kernel, and so takes its signal before its next instruction.
  syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
  syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
}

void end_exposure() {
  if (--exposures == 0) syscall(SYS_futex, &exposures, FUTEX_WAKE_PRIVATE, INT_MAX);
}

bool set_held_action(int signal, const struct sigaction* action, struct sigaction* before) {
  const auto set_action = warpstep_system_call_hooks.set_action;
  if (has_keys() || signal <= 0 || signal >= NSIG) return set_action(signal, action, before) == 0;
  const auto earlier = programs_handlers[signal];
  struct sigaction given {};
  if (action != nullptr) given = *action;
  if (given.sa_handler != SIG_DFL && given.sa_handler != SIG_IGN &&
      given.sa_sigaction != run_programs_handler) {
    programs_handlers[signal] = std::exchange(given.sa_sigaction, run_programs_handler);
  }
  if (set_action(signal, action != nullptr ? &given : nullptr, before) != 0) return false;
  if (before != nullptr && before->sa_sigaction == run_programs_handler) {
    before->sa_sigaction = earlier;
  }
  return true;
}

bool has_given_up_holding() { return has_given_up; }

void forget_holding() {
  if (own_presence != nullptr) own_presence = &Roster::presence_of(gettid());
  has_given_up = false;
}

}  // namespace warpstep::client
