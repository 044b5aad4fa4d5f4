// The host writes pinned, managed and registered memory without a word, and other processes write
// what is shared with them. So the timeline keeps those bytes as a replay would have them, and
// compares whenever the device looks there.
#pragma once

#include <functional>
#include <set>

#include "interpreter/device/inputs.hpp"
#include "interpreter/timeline/page_tables.hpp"

namespace warpstep::timeline {

class ForeignWrites {
 public:
  using Found = std::function<void(const input::Write&, std::span<const std::byte>)>;

  ForeignWrites(PageTables& pages, Found found) : pages_(pages), found_(std::move(found)) {}

  /// Before `work` reads or writes the range. Any range will do.
  void look(Range range, WorkId work, bool is_signal);
  /// At every page that the host has touched, for a debugger to show.
  void look_everywhere();
  /// After look(). The host may answer a signal before settle() has seen it.
  void will_write(Range range, bool is_signal);
  /// In its place, for up to 8 bytes whose value is at hand.
  void will_store(Range range, std::uint64_t value);
  /// Takes what the device has written since then for known.
  void settle();
  /// The device has read these bytes, whatever look() found there a moment before.
  void correct(Address address, std::span<const std::byte> bytes);
  /// For bytes that are an input already.
  void learn(Address address, std::span<const std::byte> bytes);

 private:
  void compare(const PageTables::View& view, Range range, input::Write::Cause cause);
  void take(const PageTables::View& view, Range range, input::Write::Cause cause);

  PageTables& pages_;
  Found found_;
  std::vector<Range> written_;
  std::vector<std::pair<Range, std::uint64_t>> stored_;
  /// The addresses of other signals that the device has given, and not read since.
  std::set<Address> signals_;
  /// The last work to touch each host page: by the first page of each run that it touched.
  std::map<Address, WorkId> users_{{0, 0}};
};

}  // namespace warpstep::timeline
