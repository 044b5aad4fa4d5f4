// The bytes of one region that a warp instruction touches.
#pragma once

#include <algorithm>
#include <cstring>

#include "interpreter/execution/memory_access.hpp"
#include "interpreter/execution/row_operations.hpp"

namespace warpstep::checks {

constexpr std::uint32_t all_if(bool condition) { return -static_cast<std::uint32_t>(condition); }

struct AccessPattern {
  /// Lane n is at origin + offsets[n] in the region. They last only as long as the event.
  const std::uint32_t* offsets = nullptr;
  std::uint64_t origin = 0;
  LaneMask lanes = 0;
  /// Bytes for each lane.
  std::uint32_t size = 0;
  /// Every offset in the region, and the size, is a multiple of the lowest bit that is set here.
  std::uint32_t alignment_bits = 0;
  /// As in MemoryAccess.
  bool is_consecutive = false;

  [[nodiscard]] std::uint64_t offset(unsigned lane) const { return origin + offsets[lane]; }
  [[nodiscard]] std::uint64_t first_offset() const { return offset(lowest_lane(lanes)); }

  /// ORs together what `bits` makes of the lanes' `offsets`, in loops that are vectorised.
  template <class Bits>
  [[nodiscard, gnu::always_inline]] std::uint32_t gather_bits(Bits bits) const {
    std::uint32_t all = 0;
    if (lanes == kAllLanes) {
#pragma GCC unroll 8
      for (unsigned lane = 0; lane < kWarpSize; ++lane) all |= bits(offsets[lane]);
      return all;
    }
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      all |= bits(offsets[lane]) & ~all_if((lanes & kLaneBits[lane]) == 0);
    }
    return all;
  }
  /// The lanes that are `step` bytes after the lane before them, if that takes part too.
  [[nodiscard]] LaneMask lanes_after(std::uint32_t step) const;
  [[nodiscard]] bool is_uniform() const {
    const std::uint32_t first = offsets[lowest_lane(lanes)];
    return gather_bits([&](std::uint32_t offset) { return offset ^ first; }) == 0;
  }
  /// In a run, neighbouring lanes touch neighbouring bytes. These are the first lanes of runs
  /// that hold all the lanes.
  [[nodiscard]] LaneMask run_starts() const {
    if (is_consecutive) return lanes & ~(lanes << 1);
    const bool may_have_runs = offsets[2] - offsets[1] == size || offsets[18] - offsets[17] == size;
    return may_have_runs ? lanes & ~lanes_after(size) : lanes;
  }
  /// The number of lanes in the run that starts at `lane`.
  [[nodiscard]] unsigned run_lanes(unsigned lane, LaneMask starts) const {
    return 1 + std::countr_one((lanes & ~starts) >> lane >> 1);
  }
  /// Calls `visit(offset, length)` for each run.
  template <class Visit>
  void for_each_range(Visit visit) const {
    const LaneMask starts = run_starts();
    for (const unsigned lane : EachLane{starts})
      visit(offset(lane), run_lanes(lane, starts) * size);
  }
};

/// A pattern that outlasts its event.
class SavedPattern {
 public:
  [[gnu::always_inline]] void keep(const AccessPattern& pattern) {
    pattern_ = pattern;
    std::memcpy(offsets_.data(), pattern.offsets, sizeof offsets_);
  }
  [[nodiscard]] const AccessPattern& get() {
    pattern_.offsets = offsets_.data();
    return pattern_;
  }

 private:
  AccessPattern pattern_;
  Lanes<std::uint32_t> offsets_{};
};

/// Whether every lane is at an offset up to `last` that is a multiple of the size, which is a power
/// of two. It is quick, and may say no where lanes are far apart.
[[nodiscard, gnu::always_inline]] inline bool lanes_fit(const AccessPattern& pattern,
                                                        std::uint64_t last) {
  const std::uint32_t odd = pattern.size - 1;
  if ((pattern.origin & odd) != 0) return false;
  if (pattern.is_consecutive) {
    const unsigned high = highest_lane(pattern.lanes);
    return pattern.first_offset() <= last && pattern.offset(high) <= last;
  }
  constexpr std::int64_t kLargest = INT32_MAX;
  const auto origin = static_cast<std::int64_t>(pattern.origin);
  const std::int64_t least = std::max<std::int64_t>(-pattern.origin, 0);
  const std::int64_t most = std::min<std::int64_t>(last - origin, kLargest);
  if (least > most) return false;
  const auto low = static_cast<std::uint32_t>(least);
  const auto high = static_cast<std::uint32_t>(most) & ~odd;
  const std::uint32_t bits =
      pattern.gather_bits([&](std::uint32_t offset) { return (offset - low) | (high - offset); });
  return (bits & (~kLargest | odd)) == 0;
}

}  // namespace warpstep::checks
