// The loops here run over all lanes and have no branches, so that they are vectorised.
#include "interpreter/checks/base/footprint.hpp"

#include <algorithm>

#include "interpreter/instructions/row_operations.hpp"

namespace warpstep::checks {
namespace {

constexpr std::uint32_t kSign = 1U << 31;

constexpr std::uint32_t all_if(bool condition) { return -static_cast<std::uint32_t>(condition); }

/// ORs together what `bits` makes of the offsets of the footprint's lanes.
template <class Bits>
std::uint32_t gather_bits(const Footprint& footprint, Bits bits) {
  const std::uint32_t* offsets = footprint.offsets;
  const LaneMask lanes = footprint.lanes;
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

}  // namespace

LaneMask Footprint::lanes_after(std::uint32_t step) const {
  const auto follows = [&](unsigned lane) {
    const std::uint32_t offset = offsets[lane];
    return all_if(offset - offsets[lane - 1] == step) & all_if(offset >= step) & kLaneBits[lane];
  };
  LaneMask found = follows(1) | follows(2) | follows(3);
#pragma GCC unroll 7
  for (unsigned lane = 4; lane < kWarpSize; ++lane) found |= follows(lane);
  return found & lanes & lanes << 1;
}

bool Footprint::is_uniform() const {
  const std::uint32_t first = offsets[lowest_lane(lanes)];
  return gather_bits(*this, [&](std::uint32_t offset) { return offset ^ first; }) == 0;
}

bool scattered_lanes_fit(const Footprint& footprint, std::uint64_t last, unsigned alignment) {
  // Up to 2 GiB around the first lane, as offsets from the footprint's origin.
  constexpr std::uint64_t kReach = 1U << 30;
  const std::uint64_t first = footprint.first_offset();
  if (first > last || (first & (alignment - 1)) != 0) return false;
  const std::uint32_t anchor = footprint.offsets[lowest_lane(footprint.lanes)];
  const std::uint32_t aligned = ~(alignment - 1);
  const auto below = std::min({first, kReach, std::uint64_t{anchor}}) & aligned;
  const auto above = std::min({last - first, kReach - 1, std::uint64_t{~anchor}}) & aligned;
  const auto low = static_cast<std::uint32_t>(anchor - below);
  const auto high = static_cast<std::uint32_t>(anchor + above);
  const std::uint32_t bits = gather_bits(
      footprint, [&](std::uint32_t offset) { return (offset - low) | (high - offset); });
  return (bits & (kSign | ~aligned)) == 0;
}

}  // namespace warpstep::checks
