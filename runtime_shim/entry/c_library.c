// The audit library has a C library of its own, which stays as it was.
#include "runtime_shim/entry/c_library.h"

#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime_shim/entry/system_calls.h"

enum { kPageSize = 4096 };

static SystemCallHooks no_hooks;
static SystemCallHooks* hooks = &no_hooks;
static int keys[kGuardKeyCount];
static int* (*programs_errno)(void);
static int (*set_cancel_type)(int type, int* before);
/// Of kGuardSignals, those that this thread believes it has blocked.
static __thread __attribute__((tls_model("initial-exec"))) bool seems_blocked[kGuardSignalCount];

static bool is_hooked(void) { return __atomic_load_n(&hooks->before, __ATOMIC_ACQUIRE) != NULL; }

static long with_errno(long result) {
  if (result < 0) *programs_errno() = errno;
  return result;
}

static long make_call(const SystemCall* call, bool is_cancellation_point) {
  const long* a = call->arguments;
  int type = PTHREAD_CANCEL_DEFERRED;
  // NOLINTNEXTLINE(cert-pos47-c): as the function that this replaces does it
  if (is_cancellation_point) set_cancel_type(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
  const long result = with_errno(syscall(call->number, a[0], a[1], a[2], a[3], a[4], a[5]));
  if (is_cancellation_point) set_cancel_type(type, NULL);
  return result;
}

static long transfer(SystemCall call, int argument_count, bool is_cancellation_point) {
  long* a = call.arguments;
  memset(a + argument_count, 0, sizeof call.arguments - sizeof *a * (size_t)argument_count);
  if (is_hooked()) hooks->before(&call);
  const long result = make_call(&call, is_cancellation_point);
  return is_hooked() ? hooks->after(&call, result) : result;
}

/// Each function's name, system call and count of arguments, and whether it is a cancellation
/// point.
#define TRANSFERS(X)                   \
  X(read, read, 3, true)               \
  X(__read_nocancel, read, 3, false)   \
  X(write, write, 3, true)             \
  X(__write_nocancel, write, 3, false) \
  X(pread64, pread64, 4, true)         \
  X(pwrite64, pwrite64, 4, true)       \
  X(readv, readv, 3, true)             \
  X(writev, writev, 3, true)           \
  X(preadv, preadv, 4, true)           \
  X(pwritev, pwritev, 4, true)         \
  X(recv, recvfrom, 4, true)           \
  X(recvfrom, recvfrom, 6, true)       \
  X(recvmsg, recvmsg, 3, true)         \
  X(send, sendto, 4, true)             \
  X(sendto, sendto, 6, true)           \
  X(sendmsg, sendmsg, 3, true)         \
  X(getrandom, getrandom, 3, true)

#define DEFINE(name, call, count, cancels)                                        \
  static long instead_of_##name(long a, long b, long c, long d, long e, long f) { \
    return transfer((SystemCall){.number = SYS_##call,                            \
                                 .arguments = {a, b, c, d, e, f},                 \
                                 .caller = __builtin_return_address(0)},          \
                    count, cancels);                                              \
  }
TRANSFERS(DEFINE)

static void spare_guard_signals(sigset_t* set) {
  for (int i = 0; i < kGuardSignalCount; ++i) sigdelset(set, kGuardSignals[i]);
}

static int instead_of_pthread_sigmask(int how, const sigset_t* set, sigset_t* before) {
  const sigset_t wanted = set ? *set : (sigset_t){0};
  sigset_t given = wanted;
  sigset_t had = {0};
  spare_guard_signals(&given);
  SystemCall call = {.number = SYS_rt_sigprocmask};
  if (is_hooked()) hooks->before(&call);
  const int error = pthread_sigmask(how, set ? &given : NULL, &had);
  if (is_hooked()) hooks->after(&call, 0);
  if (error != 0) return error;
  for (int i = 0; i < kGuardSignalCount; ++i) {
    if (seems_blocked[i]) sigaddset(&had, kGuardSignals[i]);
    const bool is_named = sigismember(&wanted, kGuardSignals[i]) == 1;
    if (set && (is_named || how == SIG_SETMASK)) seems_blocked[i] = is_named && how != SIG_UNBLOCK;
  }
  // Only the kernel's part of a set: sigsetjmp keeps other things in the rest.
  if (before) memcpy(before, &had, sizeof(uint64_t));
  return 0;
}

static int instead_of_sigaction(int signal, const struct sigaction* action,
                                struct sigaction* before) {
  struct sigaction given = action ? *action : (struct sigaction){0};
  spare_guard_signals(&given.sa_mask);
  if (action) action = &given;
  if (hooks->keep_action && hooks->keep_action(signal, action, before)) return 0;
  return (int)with_errno(sigaction(signal, action, before));
}

// These two would take a signal that is meant for the client's handler. sigwait calls the first.

static int instead_of_sigtimedwait(const sigset_t* set, siginfo_t* info,
                                   const struct timespec* limit) {
  sigset_t given = *set;
  spare_guard_signals(&given);
  const SystemCall call = {.number = SYS_rt_sigtimedwait,
                           .arguments = {(long)&given, (long)info, (long)limit, sizeof(uint64_t)}};
  const int signal = (int)make_call(&call, true);
  if (signal > 0 && info && info->si_code == SI_TKILL) info->si_code = SI_USER;  // as POSIX has it
  return signal;
}

static int instead_of_signalfd(int file, const sigset_t* set, int flags) {
  sigset_t given = *set;
  spare_guard_signals(&given);
  return (int)with_errno(signalfd(file, &given, flags));
}

/// Now, so that every thread inherits the rights.
static void take_keys(void) {
  int count = 0;
  for (; count < kGuardKeyCount; ++count) {
    keys[count] = pkey_alloc(0, count == kReadOnlyKey ? PKEY_DISABLE_WRITE : PKEY_DISABLE_ACCESS);
    if (keys[count] < 0) break;
  }
  if (count == kGuardKeyCount) return;
  while (count-- > 0) pkey_free(keys[count]);
  memset(keys, 0, sizeof keys);
}

static bool redirect(char* code, const void* to) {
  char stub[] = "\x48\xb8........\xff\xe0";  // movabs $to, %rax; jmp *%rax
  memcpy(stub + 2, (const void*)&to, sizeof to);
  char* page = code - (uintptr_t)code % kPageSize;
  const size_t length = (size_t)(code - page) + sizeof stub;
  if (mprotect(page, length, PROT_READ | PROT_WRITE) != 0) return false;
  memcpy(code, stub, sizeof stub - 1);
  return mprotect(page, length, PROT_READ | PROT_EXEC) == 0;
}

bool redirect_c_library(const SymbolTable* exports, Elf64_Addr base) {
#define ROW(name, ...) {#name, (const void*)instead_of_##name},
  static const struct {
    const char* name;
    const void* ours;
  } functions[] = {ROW(sigaction, ) ROW(pthread_sigmask, ) ROW(sigtimedwait, ) ROW(signalfd, )
                       TRANSFERS(ROW)};
  programs_errno = (__typeof__(programs_errno))find_symbol(exports, "__errno_location", base);
  set_cancel_type =
      (__typeof__(set_cancel_type))find_symbol(exports, "pthread_setcanceltype", base);
  if (!programs_errno || !set_cancel_type) return false;
  for (size_t i = 0; i < sizeof functions / sizeof functions[0]; ++i) {
    char* code = find_symbol(exports, functions[i].name, base);
    if (code && !redirect(code, functions[i].ours)) return false;
  }
  take_keys();
  // The process may have inherited a mask.
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  return instead_of_pthread_sigmask(SIG_SETMASK, &mask, NULL) == 0;
}

void connect_hooks(const SymbolTable* exports, Elf64_Addr base) {
  SystemCallHooks* found = find_symbol(exports, "warpstep_system_call_hooks", base);
  if (!found || !programs_errno) return;
  found->set_action = sigaction;
  memcpy(found->keys, keys, sizeof keys);
  hooks = found;
}
