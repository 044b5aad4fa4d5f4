// The protected pages, and who has opened which for the moment.
//
// It has a lock of its own that is never held for long, and touches none of the program's memory.
// So any thread may use it at any time, in a signal handler too.
#pragma once

#include <optional>
#include <span>

#include "runtime_shim/wire/messages.hpp"

namespace warpstep::client {

struct Guard {
  wire::Range pages;
  /// The bytes that work has used.
  wire::Range busy;
  /// If not, the work only reads them, and so may the host.
  bool is_written = false;
  /// What the pages allow without a guard.
  int protection = 0;
  /// The page is at an end of a registered range, and holds other data of the program's.
  bool is_borrowed = false;
  /// Some bytes of the pages are the program's to use meanwhile.
  bool is_partial = false;
};

/// Where guards overlap, the strictest one protects the page. No guard may hold `guards` itself.
void set_guards(std::span<const Guard> guards);
/// The same for those that are set and some more, on other pages, mostly in time for those alone.
void extend_guards(std::span<const Guard> more);
/// Those whose busy bytes lie in a range.
void drop_guards(wire::Range range);
/// For the child of a fork, which another thread may have left the lock held in.
void reset_guard_table();

/// Whether this thread is in the midst of a function here. Only its stack can fault then.
[[nodiscard]] bool holds_guard_table();

[[nodiscard]] bool has_guards();
[[nodiscard]] bool has_partial_guards();
/// Grows whenever guards are set or dropped.
[[nodiscard]] std::uint64_t guard_generation();
[[nodiscard]] std::optional<Guard> guard_at(Address address);
/// The part of a range, from the first busy byte to the last, in which this access may race.
[[nodiscard]] wire::Range suspect_part(wire::Range range, bool is_write);

/// Until guards are next set.
void lift_guards(wire::Range range);

// With protection keys, the rest does nothing.

/// What it opens is closed again as soon as another thread has to wait for that.
inline const char kPassingOpener[1] = {};

/// Keeps a range's pages open, against later guards too, until `opener` closes them. It needs an
/// Absence.
void open_pages(const void* opener, wire::Range range);
void open_borrowed_pages(const void* opener);
void close_pages(const void* opener);
/// Whether this thread has opened a page that is guarded.
[[nodiscard]] bool has_own_opening();

}  // namespace warpstep::client
