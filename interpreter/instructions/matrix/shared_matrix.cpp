#include "interpreter/instructions/matrix/shared_matrix.hpp"

#include <cstring>

#include "interpreter/access/general.hpp"
#include "interpreter/textures/tensor_map.hpp"

namespace warpstep::matrix {
namespace {

using textures::Swizzle;

constexpr std::uint32_t kLineBytes = 16;

class Layout {
 public:
  explicit Layout(const SharedMatrix& matrix)
      : start_(field(matrix, 0)),
        leading_(field(matrix, 16)),
        stride_(field(matrix, 32)),
        pattern_start_((matrix.descriptor >> 49 & 7) << 7),
        swizzle_(static_cast<Swizzle>((4 - (matrix.descriptor >> 62)) % 4)),
        is_transposed_(matrix.is_transposed) {}

  [[nodiscard]] std::uint32_t address(unsigned strip, unsigned tile, unsigned line) const {
    // A swizzle's row has this many tiles side by side: along k, or if transposed along m or n.
    const unsigned abreast = 1U << static_cast<unsigned>(swizzle_);
    const bool swaps = is_transposed_ && swizzle_ != Swizzle::none;
    const unsigned along = swaps ? strip : tile;
    const unsigned across = swaps ? tile : strip;
    const std::uint32_t plain = start_ + (line * abreast + along % abreast) * kLineBytes +
                                along / abreast * leading_ + across * stride_;
    return textures::swizzled(plain - pattern_start_, swizzle_) + pattern_start_;
  }

 private:
  static std::uint32_t field(const SharedMatrix& matrix, unsigned first_bit) {
    return (matrix.descriptor >> first_bit & 0x3fff) * kLineBytes;
  }

  std::uint32_t start_;
  std::uint32_t leading_;
  std::uint32_t stride_;
  std::uint32_t pattern_start_;
  Swizzle swizzle_;
  bool is_transposed_;
};

}  // namespace

void read_strips(WarpContext& warp, const SharedMatrix& matrix, unsigned first,
                 std::span<Strip> strips) {
  constexpr AccessMode kMode{
      .space = ptx::Space::shared, .agent = Agent::tensor_core, .size = kLineBytes};
  const Layout layout(matrix);
  const LaneMask lanes = first_lanes(matrix.depth * kLines);
  for (Strip& strip : strips) {
    Lanes<Address> addresses{};
    for (const unsigned lane : EachLane{lanes})
      addresses[lane] = layout.address(first, lane / kLines, lane % kLines);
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
