#include "runtime_shim/client/guard_table.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "runtime_shim/client/memory.hpp"
#include "runtime_shim/client/private_memory.hpp"
#include "runtime_shim/client/spin_lock.hpp"
#include "runtime_shim/client/trapping.hpp"

namespace warpstep::client {
namespace {

struct Opening {
  const void* opener = nullptr;
  wire::Range pages;
};

struct Table {
  PrivateVector<Guard> guards;
  PrivateVector<Opening> openings;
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
  Untrapped untrapped_;
};

bool protect(wire::Range pages, int protection) {
  return pages.size == 0 || mprotect(pointer_to(pages.address), pages.size, protection) == 0;
}

/// Never closes an opened page, even for a moment: a system call may be using it.
void close_around(wire::Range pages, const Guard& guard, std::span<const Opening> openings) {
  if (pages.size == 0) return;
  for (; !openings.empty(); openings = openings.subspan(1)) {
    const wire::Range open = intersection(pages, openings.front().pages);
    if (open.size == 0) continue;
    close_around({pages.address, open.address - pages.address}, guard, openings.subspan(1));
    pages = {open.end(), pages.end() - open.end()};
  }
  // A mirrored page is closed to reads too, so that a host which polls it is seen.
  const bool may_read = !guard.is_written && !guard.is_borrowed;
  protect(pages, may_read ? guard.protection & ~PROT_WRITE : PROT_NONE);
}

void publish(const Held& table) {
  const auto any = [&](bool Guard::*flag) {
    return std::any_of(table->guards.begin(), table->guards.end(),
                       [&](const Guard& guard) { return guard.*flag; });
  };
  any_guard = !table->guards.empty();
  any_partial = any(&Guard::is_partial);
  any_borrowed = any(&Guard::is_borrowed);
  ++generation;
}

void add_opening(const Held& table, const void* opener, wire::Range pages) {
  table->openings.push_back({opener, pages});
  for (const Guard& guard : table->guards) {
    // Splitting a mapping fails once the process has as many as it may.
    if (!protect(intersection(pages, guard.pages), guard.protection)) {
      protect(guard.pages, guard.protection);
    }
  }
}

}  // namespace

void set_guards(std::span<const Guard> guards) {
  if (guards.empty() && !any_guard) return;
  const Held table;
  for (const Guard& guard : table->guards) protect(guard.pages, guard.protection);
  table->guards.assign(guards.begin(), guards.end());
  std::erase_if(table->openings, [](const Opening& opening) {
    return opening.opener == nullptr || opening.opener == kPassingOpener;
  });
  publish(table);
  for (const Guard& guard : table->guards) close_around(guard.pages, guard, table->openings);
}

void reset_guard_lock() { table_lock.unlock(); }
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

void open_pages(const void* opener, wire::Range range) {
  if (range.size != 0) add_opening(Held(), opener, pages_of(range));
}

void open_borrowed_pages(const void* opener) {
  if (!any_borrowed) return;
  const Held table;
  for (const Guard& guard : table->guards) {
    if (guard.is_borrowed) add_opening(table, opener, guard.pages);
  }
}

void close_pages(const void* opener) {
  const Held table;
  auto& openings = table->openings;
  for (std::size_t i = openings.size(); i-- > 0;) {
    if (openings[i].opener != opener) continue;
    const wire::Range pages = openings[i].pages;
    openings.erase(openings.begin() + static_cast<std::ptrdiff_t>(i));
    for (const Guard& guard : table->guards) {
      close_around(intersection(pages, guard.pages), guard, openings);
    }
  }
}

}  // namespace warpstep::client
