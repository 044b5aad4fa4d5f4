// The global memory that some part of a run may have read, or written.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "interpreter/execution/memory_access.hpp"

namespace warpstep::timeline {

/// A running device's footprints are this coarse.
inline constexpr std::uint64_t kGranule = 4096;

struct Range {
  Address begin = 0;
  Address end = 0;

  [[nodiscard]] static Range of(Address address, std::uint64_t size) {
    return {address, address + size < address ? ~Address{0} : address + size};
  }
  [[nodiscard]] std::uint64_t size() const { return end - begin; }
  [[nodiscard]] bool is_empty() const { return begin >= end; }
  [[nodiscard]] Range within(Range other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  [[nodiscard]] bool overlaps(Range other) const { return !within(other).is_empty(); }
  bool operator==(const Range&) const = default;
};

/// From the first byte of any lane to the last. It must have a lane.
[[nodiscard]] inline Range hull_of(const MemoryAccess& access) {
  std::uint32_t least = access.offsets[lowest_lane(access.lanes)];
  std::uint32_t most = least;
  if (access.is_consecutive) {
    most = access.offsets[std::bit_width(access.lanes) - 1];
  } else if (access.lanes == kAllLanes) {
    for (const std::uint32_t offset : std::span(access.offsets, kWarpSize)) {
      least = std::min(least, offset);
      most = std::max(most, offset);
    }
  } else {
    for (const unsigned lane : EachLane{access.lanes}) {
      least = std::min(least, access.offsets[lane]);
      most = std::max(most, access.offsets[lane]);
    }
  }
  return Range::of(access.base + least, std::uint64_t{most} - least + access.mode.size);
}

/// Calls `visit(range)` for all the global memory that it touches, and little more.
template <class Visit>
void each_range(const MemoryAccess& access, Visit visit) {
  if (access.mode.space != ptx::Space::global || access.lanes == 0) return;
  const Range hull = hull_of(access);
  if (hull.size() <= kGranule) return visit(hull);
  for (const unsigned lane : EachLane{access.lanes}) {
    visit(Range::of(access.address(lane), access.mode.size));
  }
}

/// Ranges in order, with gaps between them.
class Footprint {
 public:
  Footprint() = default;
  /// Past `most` ranges, the narrowest gaps are filled.
  Footprint(std::vector<Range> ranges, std::size_t most);

  void add(const Footprint& other, std::size_t most);
  [[nodiscard]] bool overlaps(Range range) const;
  [[nodiscard]] bool overlaps(const Footprint& other) const;
  [[nodiscard]] bool covers(const Footprint& other) const;
  [[nodiscard]] const std::vector<Range>& ranges() const { return ranges_; }
  bool operator==(const Footprint&) const = default;

 private:
  std::vector<Range> ranges_;
};

/// Gathers a footprint from accesses, in whole granules.
class FootprintBuilder {
 public:
  static constexpr std::size_t kMostRanges = 16;

  FootprintBuilder() { forget_granules(); }

  /// Calls `visit(range)` at least once for each granule.
  template <class Visit>
  void add_granules(Range range, Visit visit) {
    for (Address number = range.begin / kGranule; number <= (range.end - 1) / kGranule; ++number) {
      // Arrays are often a power of two apart.
      Address& seen = seen_[number * 0x9e37'79b9'7f4a'7c15 >> (64 - kSeenBits)];
      if (seen == number) continue;
      seen = number;
      has_seen_ = true;
      visit(Range::of(number * kGranule, kGranule));
    }
  }
  void add(Range range);
  /// Visits each granule again, since other pages may come to lie there.
  void forget_granules() {
    seen_.fill(kNone);
    has_seen_ = false;
  }
  [[nodiscard]] bool is_empty() const { return ranges_.empty(); }
  /// Starts afresh.
  [[nodiscard]] Footprint take(std::size_t most = kMostRanges);

 private:
  static constexpr unsigned kSeenBits = 10;
  static constexpr Address kNone = ~Address{0};

  std::array<Address, std::size_t{1} << kSeenBits> seen_;
  bool has_seen_ = false;
  std::vector<Range> ranges_;
};

}  // namespace warpstep::timeline
