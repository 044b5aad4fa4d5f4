#include "runtime_shim/client/guard_signals.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <optional>

#include "runtime_shim/client/guard_system_calls.hpp"
#include "runtime_shim/client/guard_table.hpp"
#include "runtime_shim/client/host_instruction.hpp"
#include "runtime_shim/client/memory.hpp"
#include "runtime_shim/client/mirrors.hpp"
#include "runtime_shim/client/page_guard.hpp"
#include "runtime_shim/client/recruiting.hpp"
#include "runtime_shim/client/signal_stacks.hpp"
#include "runtime_shim/client/trapping.hpp"

namespace warpstep::client {
namespace {

constexpr greg_t kTrapFlag = 0x100;
/// In a page fault's error code.
constexpr greg_t kWriteFault = 2;
constexpr greg_t kFetchFault = 16;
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
  /// Pages whose bytes the device has a copy of.
  std::array<Address, 2> borrowed{};
  /// Pages of the stack that are open for one instruction, behind the table's back.
  std::array<Address, 2> unlisted{};
  /// Those that are open for an instruction. A system call has all.
  KeySet keys = 0;
  /// Calls in a row that were trapped for nothing.
  unsigned idle_calls = 0;
  /// Where this thread last faulted outside any guard, and when.
  std::pair<Address, std::uint64_t> unexplained;
};

thread_local Step step;
std::array<struct sigaction, kGuardSignalCount> programs_actions;
/// A child of vfork shares this memory, and resets its own handlers.
pid_t owner = 0;

struct sigaction* programs_action(int signal) {
  const int* found = std::find(std::begin(kGuardSignals), std::end(kGuardSignals), signal);
  return found == std::end(kGuardSignals) ? nullptr : &programs_actions[found - kGuardSignals];
}

bool has_handler(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void set_mask(int how, Mask mask) { syscall(SYS_rt_sigprocmask, how, &mask, nullptr, sizeof mask); }

void add_page(std::array<Address, 2>& pages, Address address) {
  pages[pages[0] == 0 ? 0 : 1] = page_of(address);
}

void begin_step(greg_t* registers) {
  if ((registers[REG_EFL] & kTrapFlag) == 0) ++step.count;
  registers[REG_EFL] |= kTrapFlag;
}

void end_step(ucontext_t& context) {
  context.uc_mcontext.gregs[REG_EFL] &= ~kTrapFlag;
  --step.count;
  const std::optional<Mask> mask = std::exchange(step.programs_mask, {});
  if (mask) mask_in(context.uc_sigmask) = *mask;
  close_keys(mask ? std::exchange(step.keys, 0) : all_keys(), context);
  for (const Address page : std::exchange(step.borrowed, {})) {
    if (page != 0) exchange_mirrors({page, kPageSize});
  }
  close_pages(&step);
}

/// The table's own code has closed the page of the stack that it runs on, or is about to open it.
void begin_unlisted_step(Address address, greg_t* registers) {
  if (step.unlisted[0] == 0) begin_exposure();
  add_page(step.unlisted, address);
  mprotect(pointer_to(page_of(address)), kPageSize, PROT_READ | PROT_WRITE);
  registers[REG_EFL] |= kTrapFlag;
}

void end_unlisted_step(greg_t* registers) {
  for (const Address page : std::exchange(step.unlisted, {})) {
    if (page != 0) mprotect(pointer_to(page), kPageSize, PROT_NONE);
  }
  end_exposure();
  registers[REG_EFL] &= ~kTrapFlag;
}

void check_instruction(const greg_t* registers, Address address, bool is_write) {
  for (auto [bytes, writes] : operands_of(registers, address, is_write)) {
    if (suspect_part(bytes, writes).size == 0) continue;
    if (!writes) {
      const ClientScope scope;
      bytes = without_read_ahead(bytes, registers);
    }
    // One finding for a page is enough, and a sweep over a large result stays quick.
    if (check_host_access(bytes, writes, nullptr)) lift_guards({bytes.address, 1});
  }
}

bool is_guards_fault(const siginfo_t& info) {
  if (info.si_signo != SIGSEGV) return false;
  if (!has_keys()) return info.si_code == SEGV_ACCERR;
  return info.si_code == SEGV_PKUERR &&
         (key_set(static_cast<int>(info.si_pkey)) & ~all_keys()) == 0;
}

bool take_fault(const siginfo_t& info, ucontext_t& context, Absence& absence) {
  const Address address = address_of(info.si_addr);
  greg_t* registers = context.uc_mcontext.gregs;
  if (holds_guard_table()) {
    if (uses_signal_stacks()) begin_unlisted_step(address, registers);
    return uses_signal_stacks();
  }
  const bool is_write = (registers[REG_ERR] & kWriteFault) != 0;
  const std::pair now(address, guard_generation());
  const std::optional<Guard> guard = guard_at(address);
  // Another thread may have lifted the guard since the fault.
  if (!guard) return std::exchange(step.unexplained, now) != now;
  const int needed = (registers[REG_ERR] & kFetchFault) != 0 ? PROT_EXEC : PROT_READ;
  if ((guard->protection & (is_write ? PROT_WRITE : needed)) == 0) return false;
  // A second page is only the rest of the same access.
  if (!step.programs_mask && needed != PROT_EXEC) check_instruction(registers, address, is_write);
  const KeySet key = has_keys() ? key_set(static_cast<int>(info.si_pkey)) : 0;
  open_keys(key, context);
  step.keys |= key;
  open_pages(&step, {address, 1});
  if (guard->is_borrowed) {
    exchange_mirrors(pages_of({address, 1}));
    add_page(step.borrowed, address);
  }
  absence.then_stay();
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

SystemCall call_in(const siginfo_t& info, const greg_t* registers) {
  return {info.si_syscall,
          {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX], registers[REG_R10],
           registers[REG_R8], registers[REG_R9]}};
}

/// What is left for the handler to do, in frames that the program may unwind or jump out of.
enum class Rest : std::uint8_t { nothing, sleep, programs_handler };

/// Without keys. These need their pages only until the thread sleeps.
bool must_sleep_in_handler(const SystemCall& call) {
  const long* a = call.arguments;
  if (has_keys()) return false;
  if (call.number == SYS_futex) return may_be_guarded(a[0]) || may_be_guarded(a[3]);
  return (call.number == SYS_nanosleep && may_be_guarded(a[0])) ||
         (call.number == SYS_clock_nanosleep && may_be_guarded(a[2]));
}

/// Most calls are made again from their own place, and so behave as they always would.
Rest take_system_call(const SystemCall& call, ucontext_t& context, Untrapped& untrapped,
                      Absence& absence) {
  // Enlisting again takes a signal, so a thread outstays the guards for a while.
  constexpr unsigned kMostIdleCalls = 256;
  greg_t* registers = context.uc_mcontext.gregs;
  if (is_end_of_branching_call(registers)) {
    close_keys(all_keys(), context);
    close_pages(&step);
    absence.then_return();
    return Rest::nothing;
  }
  step.idle_calls = has_guards() ? 0 : step.idle_calls + 1;
  if (step.idle_calls > kMostIdleCalls) resign();
  if (call.number == SYS_rt_sigreturn) {
    make_return_from_handler(registers);
    return Rest::nothing;
  }
  if (call.number == SYS_exit) {
    forget_thread();
    repeat_call(call.number, registers);
    return Rest::nothing;
  }
  if (must_sleep_in_handler(call)) {
    untrapped.then_pause();
    absence.then_stay();
    set_mask(SIG_SETMASK, mask_in(context.uc_sigmask));
    return Rest::sleep;
  }
  admit_trapped_call(&step, call);
  if (call.number == SYS_rt_sigprocmask) {
    registers[REG_RAX] = change_mask(call, mask_in(context.uc_sigmask));
    close_pages(&step);
    return Rest::nothing;
  }
  untrapped.then_pause();
  absence.then_stay();
  open_keys(all_keys(), context);
  if (is_any_of(call.number,
                {SYS_clone, SYS_clone3, SYS_fork, SYS_vfork, SYS_execve, SYS_execveat})) {
    make_branching_call(call, registers);
  } else {
    repeat_call(call.number, registers);
    begin_step(registers);
  }
  return Rest::nothing;
}

[[gnu::noinline]] void conclude_sleep(const SystemCall& call, bool was_refused) {
  Untrapped untrapped;
  Absence absence;
  if (was_refused) {
    admit_trapped_call(kPassingOpener, call);
  } else {
    close_pages(kPassingOpener);
    untrapped.then_resume();
    absence.then_return();
  }
}

/// The pages may be closed again before the kernel looks, and a debugger's stop makes it look
/// again.
long sleep_in(const SystemCall& call) {
  const long* a = call.arguments;
  constexpr unsigned kMostTries = 1 << 20;
  for (unsigned tries = 0;;) {
    long result = syscall(call.number, a[0], a[1], a[2], a[3], a[4], a[5]);
    if (result < 0) result = -errno;
    // A wild pointer beside a guarded one would be refused for ever.
    const bool was_refused = result == -EFAULT && ++tries < kMostTries;
    conclude_sleep(call, was_refused);
    if (!was_refused) return result;
  }
}

/// Returns whether `action` is to be called.
bool pass_on(const siginfo_t& info, ucontext_t& context, struct sigaction& action) {
  const int signal = info.si_signo;
  if (step.programs_mask) end_step(context);
  action = *programs_action(signal);
  if (!has_handler(action)) {
    if (action.sa_handler == SIG_IGN && info.si_code <= 0) return false;
    // It arrives once this handler has returned, so a core or a debugger shows the true place.
    const struct sigaction fatal {};
    warpstep_system_call_hooks.set_action(signal, &fatal, nullptr);
    set_mask(SIG_BLOCK, bit_of(signal));
    syscall(SYS_tgkill, getpid(), gettid(), signal);
    forget_thread();
    return false;
  }
  if ((action.sa_flags & SA_RESETHAND) != 0) *programs_action(signal) = {};
  set_mask(SIG_SETMASK, mask_in(context.uc_sigmask) | mask_in(action.sa_mask));
  return true;
}

[[gnu::noinline]] Rest take_signal(const siginfo_t& info, ucontext_t& context,
                                   struct sigaction& action) {
  const OpenKeys keys(all_keys());
  Untrapped untrapped;
  Absence absence;
  greg_t* registers = context.uc_mcontext.gregs;
  const bool is_step = info.si_signo == SIGTRAP && info.si_code == TRAP_TRACE;
  provide_signal_stack(context.uc_stack);
  if (info.si_signo == SIGSYS && info.si_code == kUserDispatch) {
    return take_system_call(call_in(info, registers), context, untrapped, absence);
  }
  if (is_recruiting(info)) {
    answer_recruiting(info, registers);
  } else if (is_step && step.unlisted[0] != 0) {
    end_unlisted_step(registers);
  } else if (is_step && step.count != 0) {
    end_step(context);
    absence.then_return();
    // A thread that uses a guarded page may go on to hand it to the kernel.
    if (has_guards()) enlist();
    untrapped.then_resume();
    if ((mask_in(context.uc_sigmask) & bit_of(SIGSYS)) != 0) untrapped.then_pause();
  } else if (!is_guards_fault(info) || !take_fault(info, context, absence)) {
    absence.then_return();
    return pass_on(info, context, action) ? Rest::programs_handler : Rest::nothing;
  }
  return Rest::nothing;
}

void on_signal(int signal, siginfo_t* info, void* untyped) {
  auto& context = *static_cast<ucontext_t*>(untyped);
  greg_t* registers = context.uc_mcontext.gregs;
  const int programs_errno = errno;
  struct sigaction action {};
  const Rest rest = take_signal(*info, context, action);
  if (rest == Rest::sleep) registers[REG_RAX] = sleep_in(call_in(*info, registers));
  errno = programs_errno;
  if (rest != Rest::programs_handler) return;
  if ((action.sa_flags & SA_SIGINFO) != 0) return action.sa_sigaction(signal, info, &context);
  action.sa_handler(signal);
}

/// A program that handles stack overflows needs its alternate stack to be used.
void install(int signal) {
  struct sigaction ours {};
  ours.sa_sigaction = on_signal;
  ours.sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART;
  if (signal == SIGSEGV) ours.sa_flags |= programs_action(signal)->sa_flags & SA_ONSTACK;
  if (uses_signal_stacks()) ours.sa_flags |= SA_ONSTACK;
  mask_in(ours.sa_mask) = ~kFaults;
  warpstep_system_call_hooks.set_action(signal, &ours, nullptr);
}

bool keep_action(int signal, const struct sigaction* action, struct sigaction* before) {
  struct sigaction* kept = programs_action(signal);
  if (getpid() != owner) return false;
  if (kept == nullptr) {
    struct sigaction moved {};
    if (action != nullptr) moved = *action;
    if (uses_signal_stacks()) moved.sa_flags |= SA_ONSTACK;
    return set_held_action(signal, action != nullptr ? &moved : nullptr, before);
  }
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
  for (int signal = 1; signal < NSIG && !has_keys(); ++signal) {
    struct sigaction action {};
    if (programs_action(signal) == nullptr && keep_action(signal, nullptr, &action) &&
        has_handler(action)) {
      keep_action(signal, &action, nullptr);
    }
  }
  warpstep_system_call_hooks.keep_action = keep_action;
  struct sigaction installed {};
  warpstep_system_call_hooks.set_action(SIGSYS, nullptr, &installed);
  prepare_trapping(reinterpret_cast<const void*>(installed.sa_restorer));
}

void remove_guard_handlers() {
  if (std::exchange(owner, 0) == 0) return;
  for (const int signal : kGuardSignals) {
    warpstep_system_call_hooks.set_action(signal, programs_action(signal), nullptr);
  }
}

}  // namespace warpstep::client
