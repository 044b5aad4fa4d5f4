#include "interpreter/checks/base/access_pattern.hpp"

namespace warpstep::checks {

LaneMask AccessPattern::lanes_after(std::uint32_t step) const {
  const auto follows = [&](unsigned lane) {
    const std::uint32_t offset = offsets[lane];
    return all_if(offset - offsets[lane - 1] == step) & all_if(offset >= step) & kLaneBits[lane];
  };
  LaneMask found = follows(1) | follows(2) | follows(3);
#pragma GCC unroll 7
  for (unsigned lane = 4; lane < kWarpSize; ++lane) found |= follows(lane);
  return found & lanes & lanes << 1;
}

}  // namespace warpstep::checks
