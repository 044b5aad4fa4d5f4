#include "runtime_shim/client/guard_signals.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <optional>

#include "runtime_shim/client/guard_system_calls.hpp"
#include "runtime_shim/client/guard_table.hpp"
#include "runtime_shim/client/memory.hpp"
#include "runtime_shim/client/mirrors.hpp"
#include "runtime_shim/client/page_guard.hpp"
#include "runtime_shim/client/session.hpp"
#include "runtime_shim/client/thread.hpp"

namespace warpstep::client {
namespace {

constexpr greg_t kTrapFlag = 0x100;
/// In a page fault's error code.
constexpr greg_t kWriteFault = 2;
constexpr greg_t kFetchFault = 16;
constexpr greg_t kSystemCallLength = 2;
constexpr int kUserDispatch = 2;

/// The kernel's form of a set of signals.
using Mask = std::uint64_t;

constexpr Mask bit_of(int signal) { return Mask{1} << (signal - 1); }
/// What an instruction raises by itself. All others wait while a handler or a step is under way.
constexpr Mask kFaults = bit_of(SIGSEGV) | bit_of(SIGTRAP) | bit_of(SIGSYS) | bit_of(SIGBUS) |
                         bit_of(SIGFPE) | bit_of(SIGILL);

Mask& mask_in(sigset_t& set) { return set.__val[0]; }

struct Step {
  /// Steps that have begun and not trapped. A system call's can be interrupted by another's.
  unsigned count = 0;
  std::optional<Mask> programs_mask;
  bool touches_mirror = false;
  /// Where this thread last faulted outside any guard, and when.
  std::pair<Address, std::uint64_t> unexplained;
};

thread_local Step step;
std::array<struct sigaction, kGuardSignalCount> programs_actions;
/// A child of vfork shares this memory, and resets its own handlers.
pid_t owner = 0;
const void* restorer = nullptr;
/// A new thread or process inherits the trap flag, if its parent was stepping.
std::atomic<bool> has_stepped_child;

struct sigaction* programs_action(int signal) {
  const int* found = std::find(std::begin(kGuardSignals), std::end(kGuardSignals), signal);
  return found == std::end(kGuardSignals) ? nullptr : &programs_actions[found - kGuardSignals];
}

bool has_handler(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void set_mask(int how, Mask mask) { syscall(SYS_rt_sigprocmask, how, &mask, nullptr, sizeof mask); }

/// For a borrowed page, whose bytes the device has a copy of.
void exchange_mirrors() {
  if (Lock::is_held()) return;
  const Lock lock;
  push_mirrors();
  pull_mirrors();
}

void begin_step(greg_t* registers) {
  if ((registers[REG_EFL] & kTrapFlag) == 0) ++step.count;
  registers[REG_EFL] |= kTrapFlag;
}

void end_step(ucontext_t& context) {
  context.uc_mcontext.gregs[REG_EFL] &= ~kTrapFlag;
  --step.count;
  if (const std::optional<Mask> mask = std::exchange(step.programs_mask, {})) {
    mask_in(context.uc_sigmask) = *mask;
  }
  if (std::exchange(step.touches_mirror, false)) exchange_mirrors();
  close_pages(&step);
}

bool take_fault(Address address, ucontext_t& context) {
  greg_t* registers = context.uc_mcontext.gregs;
  const bool is_write = (registers[REG_ERR] & kWriteFault) != 0;
  const std::pair now(address, guard_generation());
  const std::optional<Guard> guard = guard_at(address);
  // Another thread may have lifted the guard since the fault.
  if (!guard) return std::exchange(step.unexplained, now) != now;
  const int needed = (registers[REG_ERR] & kFetchFault) != 0 ? PROT_EXEC : PROT_READ;
  if ((guard->protection & (is_write ? PROT_WRITE : needed)) == 0) return false;
  open_pages(&step, {address, 1});
  open_borrowed_pages(&step);
  if (guard->is_borrowed) exchange_mirrors();
  step.touches_mirror |= guard->is_borrowed;
  // One finding for a page is enough, and a sweep over a large result stays quick.
  if (check_host_access({address, 1}, is_write, nullptr)) open_pages(nullptr, {address, 1});
  begin_step(registers);
  if (!step.programs_mask)
    step.programs_mask = std::exchange(mask_in(context.uc_sigmask), ~kFaults);
  return true;
}

/// The C library also blocks signals by itself, as around the start of a thread.
long change_mask(const SystemCall& call, Mask& mask) {
  const auto [how, wanted, before, size, unused, unused_too] = call.arguments;
  if (size != sizeof mask || (wanted != 0 && (how < SIG_BLOCK || how > SIG_SETMASK)))
    return -EINVAL;
  const Mask old = mask;
  if (wanted != 0) {
    Mask set = 0;
    std::memcpy(&set, pointer_to(wanted), sizeof set);
    for (const int signal : kGuardSignals) set &= ~bit_of(signal);
    mask = how == SIG_UNBLOCK ? mask & ~set : set | (how == SIG_BLOCK ? mask : 0);
  }
  if (before != 0) std::memcpy(pointer_to(before), &old, sizeof old);
  return 0;
}

bool is_any_of(long number, std::initializer_list<long> numbers) {
  return std::find(numbers.begin(), numbers.end(), number) != numbers.end();
}

/// The call is made again from its own place, and so behaves as it always would. Returns whether
/// it has been dealt with here instead.
bool take_system_call(long number, ucontext_t& context) {
  greg_t* registers = context.uc_mcontext.gregs;
  const SystemCall call{number,
                        {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                         registers[REG_R10], registers[REG_R8], registers[REG_R9]}};
  if (number == SYS_rt_sigprocmask && has_guards()) {
    registers[REG_RAX] = change_mask(call, mask_in(context.uc_sigmask));
    return true;
  }
  registers[REG_RIP] -= kSystemCallLength;
  registers[REG_RAX] = number;
  const bool branches = is_any_of(number, {SYS_clone, SYS_clone3, SYS_fork, SYS_vfork});
  const bool leaves = is_any_of(number, {SYS_rt_sigreturn, SYS_execve, SYS_execveat, SYS_exit});
  if (branches || leaves) drop_borrowed_guards();
  if (leaves || !has_guards()) return false;
  // gdbserver would swallow the trap of a new thread, and so step it for ever. Without a step
  // this thread's calls are trapped no more, so none may meet a page that it has a right to.
  if (branches && is_debuggable()) {
    give_up_partial_guards();
    return false;
  }
  if (branches) has_stepped_child = true;
  admit_trapped_call(&step, call);
  begin_step(registers);
  return false;
}

void pass_on(int signal, siginfo_t* info, ucontext_t& context, bool was_trapping) {
  if (step.programs_mask) end_step(context);
  struct sigaction action = *programs_action(signal);
  if (!has_handler(action)) {
    if (action.sa_handler == SIG_IGN && info->si_code <= 0) return (void)set_trapping(was_trapping);
    // It arrives once this handler has returned, so a core or a debugger shows the true place.
    const struct sigaction fatal {};
    warpstep_system_call_hooks.set_action(signal, &fatal, nullptr);
    set_mask(SIG_BLOCK, bit_of(signal));
    syscall(SYS_tgkill, getpid(), gettid(), signal);
    return;
  }
  if ((action.sa_flags & SA_RESETHAND) != 0) *programs_action(signal) = {};
  set_mask(SIG_SETMASK, mask_in(context.uc_sigmask) | mask_in(action.sa_mask));
  set_trapping(was_trapping);
  if ((action.sa_flags & SA_SIGINFO) != 0) return action.sa_sigaction(signal, info, &context);
  action.sa_handler(signal);
}

void on_signal(int signal, siginfo_t* info, void* untyped) {
  auto& context = *static_cast<ucontext_t*>(untyped);
  const bool was_trapping = set_trapping(false);
  const int programs_errno = errno;
  const bool is_step = signal == SIGTRAP && info->si_code == TRAP_TRACE;
  bool is_ours = true;
  bool traps = was_trapping;
  if (signal == SIGSEGV && info->si_code == SEGV_ACCERR) {
    is_ours = take_fault(address_of(info->si_addr), context);
  } else if (is_step && has_stepped_child && (step.count == 0 || getpid() != owner)) {
    context.uc_mcontext.gregs[REG_EFL] &= ~kTrapFlag;
  } else if (is_step && step.count != 0) {
    end_step(context);
    // A thread that uses a guarded page may go on to hand it to the kernel.
    traps = has_guards() && !runs_client_code() && can_trap_system_calls() &&
            (mask_in(context.uc_sigmask) & bit_of(SIGSYS)) == 0;
  } else if (signal == SIGSYS && info->si_code == kUserDispatch) {
    traps = take_system_call(info->si_syscall, context);
  } else {
    is_ours = false;
  }
  errno = programs_errno;
  if (!is_ours) return pass_on(signal, info, context, was_trapping);
  set_trapping(traps);
}

/// A program that handles stack overflows needs its alternate stack to be used.
void install(int signal) {
  struct sigaction ours {};
  ours.sa_sigaction = on_signal;
  ours.sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART;
  if (signal == SIGSEGV) ours.sa_flags |= programs_action(signal)->sa_flags & SA_ONSTACK;
  mask_in(ours.sa_mask) = ~kFaults;
  warpstep_system_call_hooks.set_action(signal, &ours, nullptr);
}

bool keep_action(int signal, const struct sigaction* action, struct sigaction* before) {
  struct sigaction* kept = programs_action(signal);
  if (kept == nullptr || getpid() != owner) return false;
  if (before != nullptr) *before = *kept;
  if (action == nullptr) return true;
  *kept = *action;
  install(signal);
  return true;
}

}  // namespace

void install_guard_handlers() {
  if (owner != 0) return;
  owner = getpid();
  for (const int signal : kGuardSignals) {
    warpstep_system_call_hooks.set_action(signal, nullptr, programs_action(signal));
    install(signal);
  }
  warpstep_system_call_hooks.keep_action = keep_action;
  struct sigaction installed {};
  warpstep_system_call_hooks.set_action(SIGSYS, nullptr, &installed);
  restorer = reinterpret_cast<const void*>(installed.sa_restorer);
}

void remove_guard_handlers() {
  if (std::exchange(owner, 0) == 0) return;
  for (const int signal : kGuardSignals) {
    warpstep_system_call_hooks.set_action(signal, programs_action(signal), nullptr);
  }
}

bool can_trap_system_calls() { return prepare_trapping(restorer); }

}  // namespace warpstep::client
