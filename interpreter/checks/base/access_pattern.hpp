// The bytes of one region that a warp instruction touches.
#pragma once

#include <algorithm>
#include <cstring>

#include "interpreter/access/key_vectors.hpp"
#include "interpreter/execution/memory_access.hpp"

namespace warpstep::checks {

constexpr std::uint32_t all_if(bool condition) { return -static_cast<std::uint32_t>(condition); }

inline const EightWords* eight_at(const std::uint32_t* words) {
  return reinterpret_cast<const EightWords*>(words);
}

constexpr bool can_be_consecutive(std::uint32_t size) {
  return size - 1 < 16 && (size & (size - 1)) == 0;
}

/// The offsets of such elements side by side.
inline const std::uint32_t* consecutive_offsets(std::uint32_t size) {
  static constexpr auto kBySize = [] {
    std::array<Lanes<std::uint32_t>, 5> all{};
    for (unsigned n = 0; n < all.size() * kWarpSize; ++n)
      all[n / kWarpSize][n % kWarpSize] = n % kWarpSize << n / kWarpSize;
    return all;
  }();
  return kBySize[std::countr_zero(size)].data();
}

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
  /// With the size, this is all that `alignment_bits` says.
  [[nodiscard]] std::uint8_t alignment_shift() const {
    return static_cast<std::uint8_t>(std::countr_zero(alignment_bits | 1U << 16));
  }
  [[nodiscard]] std::uint64_t first_offset() const { return offset(lowest_lane(lanes)); }

  /// Whether `find(lane, strays)`, which looks at eight lanes from that one on, sets no bit for any
  /// lane that takes part. Compilers do not vectorise the plain loops reliably.
  template <class Find>
  [[nodiscard, gnu::always_inline]] bool has_no_strays(Find find) const {
    using Signed [[gnu::vector_size(32)]] = std::int32_t;
    EightWords all = {};
#pragma GCC unroll 4
    for (unsigned lane = 0; lane < kWarpSize; lane += 8) {
      EightWords strays;
      find(lane, strays);
      const EightWords own = *eight_at(&kLaneBits[lane]) & lanes;
      all |= strays & ~reinterpret_cast<EightWords>(reinterpret_cast<Signed>(own - 1) >> 31);
    }
    return is_zero(all, PortableRows{});
  }

  /// The lanes that are `step` bytes after the lane before them, if that takes part too.
  [[nodiscard]] LaneMask lanes_after(std::uint32_t step) const;
  /// Whether the lanes lie as these offsets do, but for where they start. It may say no where
  /// offsets lie on both sides of 2^31.
  [[nodiscard, gnu::always_inline]] bool has_shape(const std::uint32_t* shape) const {
    constexpr std::uint32_t kTop = 1U << 31;
    const std::uint32_t own = offsets[lowest_lane(lanes)];
    const std::uint32_t other = shape[lowest_lane(lanes)];
    return has_no_strays([&](unsigned lane, EightWords& strays) __attribute__((always_inline)) {
      const EightWords mine = *eight_at(offsets + lane);
      const EightWords theirs = *eight_at(shape + lane);
      strays = ((mine - theirs) ^ (own - other)) | (((mine ^ own) | (theirs ^ other)) & kTop);
    });
  }

  [[nodiscard, gnu::always_inline]] bool is_uniform() const {
    const std::uint32_t first = offsets[lowest_lane(lanes)];
    return has_no_strays([&](unsigned lane, EightWords& strays) __attribute__((always_inline)) {
      strays = *eight_at(offsets + lane) ^ first;
    });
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
    origin_ = pattern.origin;
    lanes_ = pattern.lanes;
    size_ = static_cast<std::uint16_t>(pattern.size);
    alignment_shift_ = pattern.alignment_shift();
    is_consecutive_ = pattern.is_consecutive;
    if (!pattern.is_consecutive) std::memcpy(offsets_.data(), pattern.offsets, sizeof offsets_);
  }
  [[nodiscard]] AccessPattern get() const {
    return {is_consecutive_ ? consecutive_offsets(size_) : offsets_.data(),
            origin_,
            lanes_,
            size_,
            size_ | 1U << alignment_shift_,
            is_consecutive_};
  }

 private:
  std::uint64_t origin_ = 0;
  LaneMask lanes_ = 0;
  std::uint16_t size_ = 0;
  std::uint8_t alignment_shift_ = 0;
  bool is_consecutive_ = false;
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
  const std::uint32_t forbidden = ~static_cast<std::uint32_t>(kLargest) | odd;
  return pattern.has_no_strays([&](unsigned lane, EightWords& strays)
                                   __attribute__((always_inline)) {
                                     const EightWords offsets = *eight_at(pattern.offsets + lane);
                                     strays = ((offsets - low) | (high - offsets)) & forbidden;
                                   });
}

}  // namespace warpstep::checks
