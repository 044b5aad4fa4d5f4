// setmaxnreg, by which a block's warps pass registers to each other.
#pragma once

#include <array>
#include <cstdint>

#include "interpreter/base/lanes.hpp"

namespace warpstep {

class Decoder;

/// An attachment of a block that has run setmaxnreg. All counts are for one thread of a warp.
struct RegisterPool {
  /// What each warp started with.
  std::int32_t initial = 0;
  /// By warp: how many more it has now.
  std::array<std::int32_t, kWarpSize> gained{};
  /// By warp: the count that it waits for, or 0.
  std::array<std::int32_t, kWarpSize> wanted{};

  /// What some warps have given back and none has taken.
  [[nodiscard]] std::int32_t spare() const;
};

void decode_setmaxnreg(Decoder& decoder);

}  // namespace warpstep
