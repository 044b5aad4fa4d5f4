// Which allocations a capture must have the bytes of. All others stay with their owner.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "interpreter/memory/global_memory.hpp"
#include "interpreter/timeline/footprint.hpp"

namespace warpstep::cli {

using timeline::Range;

/// Those that kernels have touched, however they came by the address.
class TouchedAllocations {
 public:
  void note(const GlobalMemory& memory, const MemoryAccess& access);
  void take(TouchedAllocations& other);
  /// Returns a number for since().
  std::uint64_t begin_period();
  /// Their first addresses.
  [[nodiscard]] std::vector<Address> since(std::uint64_t period) const;

 private:
  std::map<Address, std::uint64_t> last_periods_;
  std::uint64_t period_ = 0;
  /// Some that have been noted in this period.
  std::array<Range, 4> recent_{};
  std::size_t oldest_ = 0;
};

/// Follows whatever looks like a pointer, as a conservative garbage collector does.
class Reachable {
 public:
  /// Allocations that overlap, having had the same addresses in turn, count as one.
  explicit Reachable(std::vector<Range> allocations);

  void add(Address address);
  void add_pointers_in(std::span<const std::byte> bytes);
  /// Calls `visit` once for each that has been reached, which may add more.
  void close(const std::function<void(Range)>& visit);
  [[nodiscard]] bool overlaps(Range range) const;

 private:
  std::vector<Range> allocations_;
  std::vector<bool> is_reached_;
  std::vector<std::size_t> unvisited_;
};

}  // namespace warpstep::cli
