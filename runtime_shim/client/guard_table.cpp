#include "runtime_shim/client/guard_table.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <utility>

#include "runtime_shim/client/holding.hpp"
#include "runtime_shim/client/memory.hpp"
#include "runtime_shim/client/private_memory.hpp"
#include "runtime_shim/client/protection_keys.hpp"
#include "runtime_shim/client/spin_lock.hpp"
#include "runtime_shim/client/trapping.hpp"

namespace warpstep::client {
namespace {

struct Opening {
  /// Null where the guards are lifted.
  const void* opener = nullptr;
  wire::Range pages;
  const void* thread = __builtin_thread_pointer();
};

struct Table {
  PrivateVector<Guard> guards;
  PrivateVector<Opening> openings;
  /// Some guarded page is open, and so the other threads are held.
  bool is_exposed = false;
  /// For set_guards.
  PrivateVector<Guard> earlier;
  PrivateVector<wire::Range> covered;
};

SpinLock table_lock;
std::atomic<bool> any_guard;
std::atomic<bool> any_partial;
std::atomic<bool> any_borrowed;
std::atomic<std::uint64_t> generation;

/// Holds the table. Signals wait meanwhile, since their handlers may need it too.
class Held {
 public:
  Held() {
    ++nesting;
    static constexpr std::uint64_t kAll = ~std::uint64_t{1U << (SIGSEGV - 1) | 1U << (SIGTRAP - 1)};
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &kAll, &mask(), sizeof kAll);
    table_lock.lock();
  }
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() {
    table_lock.unlock();
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask(), nullptr, sizeof mask());
    --nesting;
  }

  Table* operator->() const { return &immortal<Table>(); }

 private:
  /// The kernel could not reach it on a stack that is guarded. A fault there may come at any time,
  /// and its handler's own may interrupt that.
  static std::uint64_t& mask() {
    thread_local std::array<std::uint64_t, 8> masks;
    return masks[nesting % masks.size()];
  }

  static inline thread_local unsigned nesting = 0;
  /// It may run on a borrowed page of the stack.
  OpenKeys keys_{key_set(number_of(kBorrowedKey))};
  Untrapped untrapped_;
};

bool protect(wire::Range pages, int protection, int key = 0) {
  if (pages.size == 0) return true;
  // A key of -1 makes it a plain mprotect.
  return pkey_mprotect(pointer_to(pages.address), pages.size, protection, has_keys() ? key : -1) ==
         0;
}

/// A mirrored page is closed to reads too, so that a host which polls it is seen.
bool may_read(const Guard& guard) { return !guard.is_written && !guard.is_borrowed; }

void close(wire::Range pages, const Guard& guard) {
  if (has_keys()) {
    const GuardKey key = guard.is_borrowed ? kBorrowedKey : kClosedKey;
    protect(pages, guard.protection, number_of(may_read(guard) ? kReadOnlyKey : key));
  } else {
    protect(pages, may_read(guard) ? guard.protection & ~PROT_WRITE : PROT_NONE);
  }
}

/// Never closes an opened page, even for a moment: a system call may be using it.
void close_around(wire::Range pages, const Guard& guard, std::span<const Opening> openings) {
  for (; !openings.empty() && pages.size != 0; openings = openings.subspan(1)) {
    const wire::Range open = intersection(pages, openings.front().pages);
    if (open.size == 0) continue;
    close_around({pages.address, open.address - pages.address}, guard, openings.subspan(1));
    pages = {open.end(), pages.end() - open.end()};
  }
  close(pages, guard);
}

/// Sorts ranges, and joins those that overlap.
void merge(PrivateVector<wire::Range>& ranges) {
  std::ranges::sort(ranges, {}, &wire::Range::address);
  std::size_t count = 0;
  for (const wire::Range range : ranges) {
    if (count == 0 || ranges[count - 1].end() < range.address) ranges[count++] = range;
    wire::Range& last = ranges[count - 1];
    last.size = std::max(last.end(), range.end()) - last.address;
  }
  ranges.resize(count);
}

/// Visits the parts of `pages` that lie in none of some merged ranges.
template <class Visit>
void for_each_gap(wire::Range pages, std::span<const wire::Range> covered, Visit visit) {
  Address from = pages.address;
  for (auto next = std::ranges::upper_bound(covered, from, {}, &wire::Range::end);
       next != covered.end() && next->address < pages.end(); ++next) {
    if (next->address > from) visit(wire::Range{from, next->address - from});
    from = next->end();
  }
  if (from < pages.end()) visit(wire::Range{from, pages.end() - from});
}

/// No page is ever less protected on the way than at the end, since other threads run meanwhile.
/// Leaves the pages of the guards there in `covered`.
void close_within(const Held& table, wire::Range range) {
  PrivateVector<wire::Range>& covered = table->covered;
  covered.clear();
  for (const bool are_readable : {false, true}) {
    const std::size_t stricter = covered.size();
    for (const Guard& guard : table->guards) {
      const wire::Range pages = intersection(range, guard.pages);
      if (may_read(guard) != are_readable || pages.size == 0) continue;
      for_each_gap(pages, std::span(covered).first(stricter),
                   [&](wire::Range gap) { close_around(gap, guard, table->openings); });
      covered.push_back(pages);
    }
    merge(covered);
  }
}

bool exposes(const Held& table, const Opening& opening) {
  return opening.opener != nullptr && std::ranges::any_of(table->guards, [&](const Guard& guard) {
           return intersection(opening.pages, guard.pages).size != 0;
         });
}

/// Call before pages are opened, and after they are closed.
void update_exposure(const Held& table) {
  const bool is_exposed = std::ranges::any_of(
      table->openings, [&](const Opening& opening) { return exposes(table, opening); });
  if (std::exchange(table->is_exposed, is_exposed) == is_exposed) return;
  is_exposed ? begin_exposure() : end_exposure();
}

/// The first `known` guards have been published before.
void publish(const Held& table, std::size_t known = 0) {
  const auto any = [&](bool Guard::*flag) {
    return std::any_of(table->guards.begin() + static_cast<std::ptrdiff_t>(known),
                       table->guards.end(), [&](const Guard& guard) { return guard.*flag; });
  };
  any_guard = !table->guards.empty();
  any_partial = (known != 0 && any_partial) || any(&Guard::is_partial);
  any_borrowed = (known != 0 && any_borrowed) || any(&Guard::is_borrowed);
  ++generation;
}

void add_opening(const Held& table, const void* opener, wire::Range pages) {
  table->openings.push_back({opener, pages});
  update_exposure(table);
  for (const Guard& guard : table->guards) {
    // Splitting a mapping fails once the process has as many as it may.
    if (!protect(intersection(pages, guard.pages), guard.protection)) {
      protect(guard.pages, guard.protection);
    }
  }
}

/// Makes the pages follow the table, which had the `earlier` guards.
void apply_guards(const Held& table) {
  std::erase_if(table->openings, [](const Opening& opening) {
    return opening.opener == nullptr || opening.opener == kPassingOpener;
  });
  publish(table);
  close_within(table, {0, ~Address{0}});
  for (const Guard& guard : table->earlier) {
    for_each_gap(guard.pages, table->covered,
                 [&](wire::Range gap) { protect(gap, guard.protection); });
  }
  update_exposure(table);
}

}  // namespace

void set_guards(std::span<const Guard> guards) {
  if (guards.empty() && !any_guard) return;
  const Held table;
  table->earlier.swap(table->guards);
  table->guards.assign(guards.begin(), guards.end());
  apply_guards(table);
}

void extend_guards(std::span<const Guard> more) {
  if (more.empty() && !any_guard) return;
  const Held table;
  const std::size_t known = table->guards.size();
  const bool has_openings = !table->openings.empty();
  if (has_openings) table->earlier = table->guards;
  table->guards.insert(table->guards.end(), more.begin(), more.end());
  if (has_openings) return apply_guards(table);
  publish(table, known);
  for (const bool are_readable : {true, false}) {
    for (const Guard& guard : more) {
      if (may_read(guard) == are_readable) close(guard.pages, guard);
    }
  }
}

void drop_guards(wire::Range range) {
  if (!any_guard) return;
  const Held table;
  table->earlier = table->guards;
  std::erase_if(table->guards, [&](const Guard& guard) { return range.holds(guard.busy.address); });
  apply_guards(table);
}

void reset_guard_table() {
  table_lock.unlock();
  const Held table;
  table->openings.clear();
  update_exposure(table);
}

bool holds_guard_table() { return table_lock.is_held(); }
bool has_guards() { return any_guard; }
bool has_partial_guards() { return any_partial; }
std::uint64_t guard_generation() { return generation; }

std::optional<Guard> guard_at(Address address) {
  if (!any_guard) return std::nullopt;
  const Held table;
  for (const Guard& guard : table->guards) {
    if (guard.pages.holds(address)) return guard;
  }
  return std::nullopt;
}

wire::Range suspect_part(wire::Range range, bool is_write) {
  if (!any_guard) return {};
  const Held table;
  Address first = range.end();
  Address end = range.address;
  for (const Guard& guard : table->guards) {
    const wire::Range common = intersection(range, guard.busy);
    if (common.size == 0 || !(is_write || guard.is_written)) continue;
    first = std::min(first, common.address);
    end = std::max(end, common.end());
  }
  return {first, first < end ? end - first : 0};
}

void lift_guards(wire::Range range) { add_opening(Held(), nullptr, pages_of(range)); }

void open_pages(const void* opener, wire::Range range) {
  if (range.size != 0 && !has_keys()) add_opening(Held(), opener, pages_of(range));
}

void open_borrowed_pages(const void* opener) {
  if (!any_borrowed || has_keys()) return;
  const Held table;
  for (const Guard& guard : table->guards) {
    if (guard.is_borrowed) add_opening(table, opener, guard.pages);
  }
}

void close_pages(const void* opener) {
  if (has_keys()) return;
  const Held table;
  auto& openings = table->openings;
  for (std::size_t i = openings.size(); i-- > 0;) {
    if (openings[i].opener != opener) continue;
    const wire::Range pages = openings[i].pages;
    openings.erase(openings.begin() + static_cast<std::ptrdiff_t>(i));
    close_within(table, pages);
  }
  update_exposure(table);
}

bool has_own_opening() {
  const Held table;
  return std::ranges::any_of(table->openings, [&](const Opening& opening) {
    return opening.thread == __builtin_thread_pointer() && opening.opener != kPassingOpener &&
           exposes(table, opening);
  });
}

}  // namespace warpstep::client
