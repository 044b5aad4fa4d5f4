#include "interpreter/instructions/matrix/shared_matrix.hpp"

#include <cstring>

#include "interpreter/access/general.hpp"

namespace warpstep::matrix {
namespace {

constexpr std::uint32_t kLineBytes = 16;

}  // namespace

SharedLayout SharedLayout::of(std::uint64_t descriptor) {
  const auto field = [&](unsigned first_bit) {
    return static_cast<std::uint32_t>(descriptor >> first_bit & 0x3fff) * kLineBytes;
  };
  return {.start = field(0),
          .leading = field(16),
          .stride = field(32),
          .pattern_start = static_cast<std::uint32_t>(descriptor >> 49 & 7) << 7,
          .swizzle = static_cast<textures::Swizzle>((4 - (descriptor >> 62)) % 4)};
}

void read_strips(WarpContext& warp, const SharedMatrix& matrix, unsigned first,
                 std::span<Strip> strips) {
  constexpr AccessMode kMode{
      .space = ptx::Space::shared, .agent = Agent::tensor_core, .size = kLineBytes};
  const SharedLayout layout = SharedLayout::of(matrix.descriptor);
  const LaneMask lanes = first_lanes(matrix.depth * kLines);
  for (Strip& strip : strips) {
    Lanes<Address> addresses{};
    for (const unsigned lane : EachLane{lanes})
      addresses[lane] = layout.address(matrix.is_transposed, first, lane / kLines, lane % kLines);
    const LanePointers lines = access_lanes(warp, kMode, lanes, addresses.data());
    for (const unsigned lane : EachLane{lanes}) {
      std::memcpy(&strip[lane / kLines][std::size_t{lane % kLines} * 4], lines[lane], kLineBytes);
    }
    for (unsigned tile = 0; matrix.is_transposed && tile < matrix.depth; ++tile)
      strip[tile] = transposed(strip[tile]);
    ++first;
  }
}

}  // namespace warpstep::matrix
