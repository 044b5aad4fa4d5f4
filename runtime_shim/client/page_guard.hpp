// Catches host accesses to pinned, managed and registered memory that unsynchronised work has used.
//
// The pages that it touched are protected (guard_table.hpp). An access to one is then either an
// instruction that faults (guard_signals.hpp) or a system call (guard_system_calls.hpp). Both go on
// with the page open to their thread alone (protection_keys.hpp, holding.hpp), and those that touch
// the work's own bytes are told to the service.
#pragma once

#include "runtime_shim/client/guard_table.hpp"
#include "runtime_shim/client/holding.hpp"
#include "runtime_shim/client/protection_keys.hpp"
#include "runtime_shim/client/trapping.hpp"

namespace warpstep::client {

/// Marks an API call, whose own system calls and use of the heap pass the guards.
class ClientScope {
 public:
  ClientScope();
  ClientScope(const ClientScope&) = delete;
  ClientScope& operator=(const ClientScope&) = delete;
  ~ClientScope();

 private:
  OpenKeys keys_{key_set(number_of(kBorrowedKey))};
  Untrapped untrapped_;
  Absence absence_;
  /// Without keys it passes them one step at a time, as the program does: it may wait for long, or
  /// for a lock of the C library's, and so must not hold the other threads.
  std::optional<Trapped> trapped_;
};

/// Call before memory that the host can touch is first used.
void prepare_page_guards();
/// Work was submitted or waited for, so other pages may need protection.
void note_device_activity();
/// Called before control returns to the program.
void update_page_guards();
/// For memory that is being freed.
void drop_page_guards(wire::Range range);
/// At the program's end.
void end_page_guards();
void leave_parents_guards();

/// Whether the access races. `caller` is the return address of the function that makes it; null in
/// a signal handler. It takes the Lock by itself.
[[nodiscard]] bool check_host_access(wire::Range range, bool is_write, const void* caller);

/// For a page that may be borrowed later.
void expect_borrowing(Address page);
/// Whether a page is guarded or may come to be, while a system call sleeps.
[[nodiscard]] bool may_be_guarded(Address address);

}  // namespace warpstep::client
