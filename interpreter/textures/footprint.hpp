// Which texels a warp's lookups read, and how much each counts. Places are fixed-point numbers with
// 8 fraction bits, and weights are multiples of 1/256, as in the hardware.
#pragma once

#include <optional>
#include <span>

#include "interpreter/base/lanes.hpp"
#include "interpreter/base/vector_isa.hpp"
#include "interpreter/textures/descriptor.hpp"

namespace warpstep::textures {

inline constexpr int kWholeWeight = 256;
inline constexpr unsigned kMaxTaps = 16;

/// One texel for each of some lanes.
struct alignas(32) Tap {
  /// Of the `readers`.
  Lanes<Address> addresses;
  /// 0 but for `lanes`.
  Lanes<int> weights;
  /// Each reads memory, or the border colour, or else zeros.
  LaneMask lanes;
  LaneMask readers;
  LaneMask border;
  /// The up to four taps of one slice of one level are filtered together.
  unsigned plane;
};

struct Footprint {
  std::array<Tap, kMaxTaps> taps;
  unsigned count = 0;
  /// If not, a lane's first tap is its result.
  bool is_filtered = false;
};

using Vector = std::array<float, 3>;
using Index = std::array<std::int64_t, 3>;

/// The operands of a warp, each a row with a cell for every lane.
struct Lookups {
  /// Floats, or integers for fetch(). For a cubemap, a direction.
  std::array<const void*, 3> place;
  std::array<const std::int32_t*, 3> offset;
  const std::uint32_t* layer;
  /// Of the same type as the place. If this and the gradients are null, the level is 0 and takes no
  /// bias.
  const void* level;
  std::array<std::array<const void*, 3>, 2> gradients;
};

/// One lane's floats in three rows.
inline Vector vector_at(const std::array<const void*, 3>& rows, unsigned lane) {
  const auto at = [&](unsigned axis) { return static_cast<const float*>(rows[axis])[lane]; };
  return {at(0), at(1), at(2)};
}

// Each of these serves those of `lanes` that read the same mipmap level as the lowest, and returns
// them.

/// tex with float coordinates.
LaneMask sample(const Descriptor& texture, const Lookups& lookups, LaneMask lanes, VectorIsa isa,
                Footprint& footprint);
/// tld4: the four texels around the place, anticlockwise from the lower left.
LaneMask gather(const Descriptor& texture, const Lookups& lookups, LaneMask lanes, VectorIsa isa,
                Footprint& footprint);
/// tex with integer coordinates, which ignores the sampler. Without a level, whatever lies outside
/// reads as zeros; with one, the nearest texel is read.
LaneMask fetch(const Descriptor& texture, const Lookups& lookups, LaneMask lanes, VectorIsa isa,
               Footprint& footprint);

}  // namespace warpstep::textures
