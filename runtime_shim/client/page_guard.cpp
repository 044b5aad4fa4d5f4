#include "runtime_shim/client/page_guard.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <vector>

#include "runtime_shim/client/call_site.hpp"
#include "runtime_shim/client/guard_signals.hpp"
#include "runtime_shim/client/guard_system_calls.hpp"
#include "runtime_shim/client/host_registration.hpp"
#include "runtime_shim/client/mirrors.hpp"
#include "runtime_shim/client/session.hpp"
#include "runtime_shim/client/thread.hpp"

namespace warpstep::client {
namespace {

bool is_stale = false;
bool is_prepared = false;
bool has_borrowed = false;
/// Work is still running, so all memory is guarded until the host touches some.
bool is_provisional = false;
/// Its address opens borrowed pages for the thread's calls.
thread_local unsigned scopes = 0;

bool is_only_thread() {
  constexpr nlink_t kLinksOfAnyFolder = 2;
  struct stat threads {};
  return stat("/proc/self/task", &threads) == 0 &&
         threads.st_nlink == kLinksOfAnyFolder + (has_mirror_thread() ? 2 : 1);
}

/// Anything may lie on such a page, so every system call of the program must be trapped. And a
/// signal cannot be delivered on a stack that is protected.
bool can_borrow(const HostMapping& mapping) {
  if (!mapping.is_main_stack && is_only_thread() && can_trap_system_calls()) return true;
  static bool has_told = false;
  if (!std::exchange(has_told, true)) {
    service().ask(wire::Report{
        wire::Report::Kind::note,
        "races with the host are not sought where registered memory shares a page with a stack, or "
        "with the data of several threads; register whole pages, or use cudaMallocHost"});
  }
  return false;
}

void add_registered_guards(Guard guard, const Allocation& allocation, std::vector<Guard>& guards) {
  const wire::Range pages = guard.pages;
  const Address first = std::min(round_up(allocation.address, kPageSize), pages.end());
  const Address end = std::max(page_of(allocation.address + allocation.size), first);
  for (const HostMapping& mapping : registered_mappings(allocation)) {
    const auto add = [&](Address from, Address to, bool is_at_end) {
      guard.pages = intersection(intersection(pages, mapping.range), {from, to - from});
      guard.protection = mapping.protection;
      guard.is_borrowed = is_at_end && !mapping.is_shared;
      guard.is_partial |= is_at_end;
      if (guard.pages.size == 0 || (guard.is_borrowed && !can_borrow(mapping))) return;
      guards.push_back(guard);
      has_borrowed |= guard.is_borrowed;
    };
    add(first, end, false);
    add(0, first, true);
    add(end, ~Address{0}, true);
  }
}

void add_guards(const wire::BusyRange& busy, std::vector<Guard>& guards) {
  const Allocation* allocation = allocation_at(busy.range.address);
  if (allocation == nullptr || !allocation->is_host_visible()) return;
  const wire::Range pages = pages_of(busy.range);
  const bool is_partial =
      intersection(pages, {allocation->address, allocation->size}).size != busy.range.size;
  const Guard guard{pages, busy.range, busy.written, PROT_READ | PROT_WRITE, false, is_partial};
  if (allocation->kind != MemoryKind::registered) return guards.push_back(guard);
  add_registered_guards(guard, *allocation, guards);
}

void renew(bool must_be_complete) {
  static std::uint64_t asked = 0;
  static std::uint64_t answered = 0;
  const std::uint64_t number = ++asked;
  const wire::BusyMemory busy = service().await(wire::FindBusyMemory{must_be_complete});
  if (number < answered) return;  // another thread has had a newer answer meanwhile
  answered = number;
  is_provisional = !busy.is_complete;
  if (is_provisional || !busy.ranges.empty()) install_guard_handlers();
  pull_mirrors();
  std::vector<Guard> guards;
  if (is_provisional) {
    for (const auto& [address, allocation] : allocations()) {
      add_guards({{address, allocation.size}, true}, guards);
    }
  } else {
    for (const wire::BusyRange& range : busy.ranges) add_guards(range, guards);
  }
  // This call goes on using the heap.
  for (const Guard& guard : guards) {
    if (guard.is_borrowed) open_pages(&scopes, guard.pages);
  }
  set_guards(guards);
}

void complete_guards() {
  {
    const ClientScope scope;
    renew(true);
  }
  set_trapping(false);
}

}  // namespace

ClientScope::ClientScope() : was_trapping_(set_trapping(false)) {
  ++scopes;
  open_borrowed_pages(&scopes);
}

ClientScope::~ClientScope() {
  if (--scopes != 0) return;
  if (has_borrowed) close_pages(&scopes);
  set_trapping(has_guards() && (was_trapping_ || has_partial_guards()) && can_trap_system_calls());
}

bool runs_client_code() { return scopes != 0; }

void prepare_page_guards() {
  if (is_prepared || !service().settings().watch_host_accesses) return;
  if (warpstep_system_call_hooks.set_action == nullptr) {
    unsupported(std::string("host memory in a process that has lost ") + wire::kWatchVariable);
  }
  hook_system_calls();
  is_prepared = true;
}

void note_device_activity() { is_stale = true; }

void update_page_guards() {
  if (is_prepared && std::exchange(is_stale, false) && has_host_visible_memory()) renew(false);
}

void drop_page_guards() {
  set_guards({});
  is_stale = true;
}

void leave_parents_guards() {
  reset_guard_lock();
  set_trapping(false);
  drop_page_guards();
  remove_guard_handlers();
  is_prepared = false;
}

bool check_host_access(wire::Range range, bool is_write, const void* caller) {
  range = suspect_part(range, is_write);
  if (range.size == 0 || Lock::is_held()) return false;
  const Lock lock;
  try {
    if (!is_connected()) return false;
    if (is_provisional) complete_guards();
    return service().ask(wire::HostAccess{range, site_from(address_of(caller)), is_write});
  } catch (const wire::BrokenConnection&) {
    return true;  // the program's next call says so
  }
}

}  // namespace warpstep::client
