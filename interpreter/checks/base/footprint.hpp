// The bytes of one region that a warp instruction touches.
#pragma once

#include <cstring>

#include "interpreter/execution/memory_access.hpp"

namespace warpstep::checks {

struct Footprint {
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

  /// The lanes that are `step` bytes after the lane before them, if that takes part too.
  [[nodiscard]] LaneMask lanes_after(std::uint32_t step) const;
  [[nodiscard]] bool is_uniform() const;
  /// In a run, neighbouring lanes touch neighbouring bytes. These are the first lanes of all runs.
  [[nodiscard]] LaneMask run_starts() const {
    return lanes & ~(is_consecutive ? lanes << 1 : lanes_after(size));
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

/// A footprint that outlasts its event.
class KeptFootprint {
 public:
  void keep(const Footprint& footprint) {
    footprint_ = footprint;
    std::memcpy(offsets_.data(), footprint.offsets, sizeof offsets_);
  }
  [[nodiscard]] const Footprint& get() {
    footprint_.offsets = offsets_.data();
    return footprint_;
  }

 private:
  Footprint footprint_;
  Lanes<std::uint32_t> offsets_{};
};

/// Whether every lane is at an offset up to `last` that is a multiple of `alignment`. It is quick,
/// and may say no where lanes are far apart.
[[nodiscard]] bool scattered_lanes_fit(const Footprint& footprint, std::uint64_t last,
                                       unsigned alignment);

[[nodiscard]] inline bool lanes_fit(const Footprint& footprint, std::uint64_t last,
                                    unsigned alignment) {
  if (!footprint.is_consecutive) return scattered_lanes_fit(footprint, last, alignment);
  const std::uint64_t low = footprint.origin + lowest_lane(footprint.lanes) * footprint.size;
  const std::uint64_t high =
      footprint.origin + (std::bit_width(footprint.lanes) - 1) * footprint.size;
  return low <= last && high <= last && ((low | footprint.size) & (alignment - 1)) == 0;
}

}  // namespace warpstep::checks
