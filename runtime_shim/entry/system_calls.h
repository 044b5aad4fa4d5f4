// Puts the client between the program and those functions of the C library that page guards would
// otherwise break: the ones that move data, and the ones that block or catch signals.
#pragma once

#include <signal.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct SystemCall {
  long number;
  long arguments[6];
  /// Where the C library's function returns to.
  const void* caller;
  /// The client's own notes.
  bool was_trapping;
  unsigned opened_keys;
  /// If not 0, the buffer in whose place the kernel is given a copy.
  long programs_buffer;
} SystemCall;

/// The protection keys of pages that are closed, closed to writes, and borrowed.
typedef enum GuardKey { kClosedKey, kReadOnlyKey, kBorrowedKey, kGuardKeyCount } GuardKey;

typedef struct SystemCallHooks {
  /// From the audit library, if it has taken over: sigaction as the C library had it.
  int (*set_action)(int signal, const struct sigaction* action, struct sigaction* before);
  /// From the audit library too. All are 0 where the system has none.
  int keys[kGuardKeyCount];
  /// From the client. `after` is set first; it gets the kernel's result and gives the program's.
  void (*before)(SystemCall* call);
  long (*after)(SystemCall* call, long result);
  /// Returns whether the client keeps this signal's action itself.
  bool (*keep_action)(int signal, const struct sigaction* action, struct sigaction* before);
} SystemCallHooks;

/// Defined by the client. The audit library finds it by name.
extern __attribute__((visibility("default"))) SystemCallHooks warpstep_system_call_hooks;

/// A guard raises these, and the kernel kills a thread that has them blocked. So none ever is.
enum { kGuardSignalCount = 3 };
static const int kGuardSignals[kGuardSignalCount] = {SIGSEGV, SIGTRAP, SIGSYS};
/// The si_errno of the SIGSEGV by which a thread is asked to have its system calls trapped, or
/// held.
enum { kRecruitingMark = 0x77737470 };

#ifdef __cplusplus
}
#endif
