#include "runtime_shim/client/page_guard.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <vector>

#include "interpreter/memory/address_map.hpp"
#include "runtime_shim/client/call_site.hpp"
#include "runtime_shim/client/guard_signals.hpp"
#include "runtime_shim/client/guard_system_calls.hpp"
#include "runtime_shim/client/host_registration.hpp"
#include "runtime_shim/client/mirrors.hpp"
#include "runtime_shim/client/recruiting.hpp"
#include "runtime_shim/client/session.hpp"
#include "runtime_shim/client/signal_stacks.hpp"
#include "runtime_shim/client/thread.hpp"

namespace warpstep::client {
namespace {

bool is_stale = false;
bool is_prepared = false;
/// Work is still running, so all memory is guarded until the host touches some.
bool is_provisional = false;
/// The guards are those that the service last named, so it need only say what it adds.
bool holds_last_reply = false;
thread_local unsigned scopes = 0;
std::atomic<bool> expects_borrowing;
/// By the page's number. Pages may share an entry, and none is cleared.
std::array<std::atomic<bool>, 4093> may_be_borrowed;

std::atomic<bool>& borrowing_of(Address address) {
  return may_be_borrowed[address / kPageSize % may_be_borrowed.size()];
}

struct Plan {
  std::vector<Guard> guards;
  /// Why some busy bytes have no guard.
  const char* obstacle = nullptr;
};

/// Any thread may hand the rest of a partly used page to the kernel.
bool trap_all_threads() { return enlist() && recruit_threads(); }

void prepare_for_guarded_stacks() {
  if (!uses_signal_stacks()) {
    use_signal_stacks();
    recruit_threads(true);
  }
  stack_t setting{};
  sigaltstack(nullptr, &setting);
  if (setting.ss_size != 0) return;
  provide_signal_stack(setting);
  sigaltstack(&setting, nullptr);
}

/// Anything may lie on such a page. Returns what keeps it from being guarded, or null.
const char* borrow(const HostMapping& mapping, wire::Range page) {
  if (intersection(page, mapping.thread_data).size != 0) return "with a thread's own variables";
  if (!trap_all_threads()) return "with other data, which needs Linux 5.11 and /proc to be watched";
  if (mapping.may_be_stack) prepare_for_guarded_stacks();
  return nullptr;
}

void add_registered_guards(Guard guard, const Allocation& allocation, Plan& plan) {
  const wire::Range pages = guard.pages;
  const Address first = std::min(round_up(allocation.address, kPageSize), pages.end());
  const Address end = std::max(page_of(allocation.address + allocation.size), first);
  for (const HostMapping& mapping : registered_mappings(allocation)) {
    const auto add = [&](Address from, Address to, bool is_at_end) {
      guard.pages = intersection(intersection(pages, mapping.range), {from, to - from});
      guard.protection = mapping.protection;
      guard.is_borrowed = is_at_end && !mapping.is_shared;
      guard.is_partial |= is_at_end;
      if (guard.pages.size == 0) return;
      const char* obstacle = guard.is_borrowed ? borrow(mapping, guard.pages) : nullptr;
      if (obstacle == nullptr) return plan.guards.push_back(guard);
      plan.obstacle = obstacle;
    };
    add(first, end, false);
    add(0, first, true);
    add(end, ~Address{0}, true);
  }
}

void add_guards(const wire::BusyRange& busy, Plan& plan) {
  const Allocation* allocation = allocation_at(busy.range.address);
  if (allocation == nullptr || !allocation->is_host_visible()) return;
  const wire::Range pages = pages_of(busy.range);
  const bool is_partial =
      intersection(pages, {allocation->address, allocation->size}).size != busy.range.size;
  const Guard guard{pages, busy.range, busy.written, PROT_READ | PROT_WRITE, false, is_partial};
  if (allocation->kind != MemoryKind::registered) return plan.guards.push_back(guard);
  add_registered_guards(guard, *allocation, plan);
}

void report_unwatched(const char* obstacle) {
  static bool has_told = false;
  if (std::exchange(has_told, true)) return;
  service().ask(wire::Report{
      wire::Report::Kind::unchecked,
      std::string("races with the host cannot be sought in registered memory that shares a page ") +
          obstacle + "; register whole pages, use cudaMallocHost, or give --checks=-race"});
}

void report_open_page() {
  static bool has_told = false;
  if (!has_given_up_holding() || std::exchange(has_told, true)) return;
  service().ask(wire::Report{
      wire::Report::Kind::unchecked,
      "races with the host may have been missed: a system call slept with an argument on a page "
      "that unsynchronised work has used, and without protection keys that opens the page to all "
      "threads; keep such data on pages of its own, or give --checks=-race"});
}

void drop_all_guards() {
  set_guards({});
  Roster::wants_all = holds_last_reply = false;
  is_stale = true;
}

void renew(bool must_be_complete) {
  static std::uint64_t asked = 0;
  static std::uint64_t answered = 0;
  const std::uint64_t number = ++asked;
  // Replies to several threads may be used in another order than they were given in.
  static unsigned under_way = 0;
  if (under_way++ != 0) holds_last_reply = false;
  const wire::BusyMemory busy =
      service().await(wire::FindBusyMemory{must_be_complete, holds_last_reply});
  --under_way;
  if (number < answered) return;  // another thread has had a newer answer meanwhile
  answered = number;
  if (busy.is_complete && busy.is_addition && !holds_last_reply) return renew(must_be_complete);
  is_provisional = !busy.is_complete;
  holds_last_reply = busy.is_complete && under_way == 0 && number == asked;
  if (is_provisional || !busy.ranges.empty()) install_guard_handlers();
  pull_mirrors();
  Plan plan;
  if (is_provisional) {
    for (const auto& [address, allocation] : allocations()) {
      add_guards({{address, allocation.size}, true}, plan);
    }
  } else {
    for (const wire::BusyRange& range : busy.ranges) add_guards(range, plan);
  }
  if (plan.obstacle != nullptr && is_provisional) return renew(true);
  if (plan.obstacle != nullptr) report_unwatched(plan.obstacle);
  const auto is_partial = [](const Guard& guard) { return guard.is_partial; };
  if (std::any_of(plan.guards.begin(), plan.guards.end(), is_partial)) trap_all_threads();
  busy.is_addition && !is_provisional ? extend_guards(plan.guards) : set_guards(plan.guards);
  Roster::wants_all = has_partial_guards();
}

}  // namespace

ClientScope::ClientScope() {
  ++scopes;
  if (!has_keys() && expects_borrowing) trapped_.emplace();
}

ClientScope::~ClientScope() {
  trapped_.reset();
  if (--scopes != 0) return;
  if (!has_guards()) resign();
  untrapped_.then_resume();
}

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
  report_open_page();
  if (is_prepared && std::exchange(is_stale, false) && has_host_visible_memory()) renew(false);
}

void drop_page_guards(wire::Range range) {
  drop_guards(range);
  holds_last_reply = false;
  Roster::wants_all = has_partial_guards();
  is_stale = true;
}

void end_page_guards() {
  drop_all_guards();
  report_open_page();
}

void leave_parents_guards() {
  forget_thread();
  forget_holding();
  reset_guard_table();
  reset_mirror_lock();
  drop_all_guards();
  remove_guard_handlers();
  is_prepared = false;
}

bool check_host_access(wire::Range range, bool is_write, const void* caller) {
  range = suspect_part(range, is_write);
  if (range.size == 0 || Lock::is_held() || is_mirroring()) return false;
  const ClientScope scope;
  const Lock lock;
  try {
    if (!is_connected()) return false;
    if (is_provisional) renew(true);
    return service().ask(wire::HostAccess{range, site_from(address_of(caller)), is_write});
  } catch (const wire::BrokenConnection&) {
    return true;  // the program's next call says so
  }
}

void expect_borrowing(Address page) { expects_borrowing = borrowing_of(page) = true; }

bool may_be_guarded(Address address) {
  return in_arena(address, kHostArena) || borrowing_of(address) || guard_at(address);
}

}  // namespace warpstep::client
