// A multiplicand in shared memory, as its 64-bit descriptor lays it out.
#pragma once

#include "interpreter/instructions/matrix/fragment.hpp"
#include "interpreter/textures/tensor_map.hpp"

namespace warpstep::matrix {

/// In bytes.
struct SharedLayout {
  std::uint32_t start = 0;
  std::uint32_t leading = 0;
  std::uint32_t stride = 0;
  std::uint32_t pattern_start = 0;
  textures::Swizzle swizzle = textures::Swizzle::none;
  /// With 32 bytes, the pattern repeats after four rows.
  textures::Atom atom = textures::Atom::bytes16;

  [[nodiscard]] static SharedLayout of(std::uint64_t descriptor);

  [[nodiscard]] bool has_wide_atoms() const { return atom == textures::Atom::bytes32; }

  /// Of 16 bytes. Strips follow each other along m or n, and tiles along k.
  [[nodiscard]] std::uint32_t address(bool is_transposed, unsigned strip, unsigned tile,
                                      unsigned line) const {
    // A swizzle's row has 2^`wide` tiles side by side: along k, or if transposed along m or n.
    const auto wide = static_cast<unsigned>(swizzle);
    const bool swaps = is_transposed && swizzle != textures::Swizzle::none;
    const unsigned along = swaps ? strip : tile;
    const unsigned across = swaps ? tile : strip;
    const std::uint32_t plain = start + ((line << wide) + along % (1U << wide)) * 16 +
                                (along >> wide) * leading + across * stride - pattern_start;
    return textures::swizzled(plain, swizzle, atom) + pattern_start;
  }
};

struct SharedMatrix {
  std::uint64_t descriptor = 0;
  /// Sixteen consecutive bytes run along m or n, and not along k.
  bool is_transposed = false;
  unsigned depth = 0;
};

/// Reads strips from number `first` on, for the active lanes' asynchronous operation.
void read_strips(WarpContext& warp, const SharedMatrix& matrix, unsigned first,
                 std::span<Strip> strips);

}  // namespace warpstep::matrix
