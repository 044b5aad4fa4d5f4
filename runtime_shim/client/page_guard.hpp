// Catches host accesses to pinned, managed and registered memory that unsynchronised work has used.
//
// The pages that it touched are protected (guard_table.hpp). An access to one is then either an
// instruction that faults (guard_signals.hpp) or a system call (guard_system_calls.hpp). Both go on
// with the page open, and those that touch the work's own bytes are told to the service.
#pragma once

#include "runtime_shim/client/guard_table.hpp"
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
  Untrapped untrapped_;
};

/// Call before memory that the host can touch is first used.
void prepare_page_guards();
/// Work was submitted or waited for, so other pages may need protection.
void note_device_activity();
/// Called before control returns to the program.
void update_page_guards();
void drop_page_guards();
void leave_parents_guards();

/// Whether the access races. `caller` is the return address of the function that makes it; null in
/// a signal handler. It takes the Lock by itself.
[[nodiscard]] bool check_host_access(wire::Range range, bool is_write, const void* caller);

}  // namespace warpstep::client
