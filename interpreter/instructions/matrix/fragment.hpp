// How matrices lie in registers.
//
// Across a warp, one register holds a tile: 8 lines of 16 bytes, with four lanes to a line. A line
// is part of a row of A, or of a column of B. Every layout is some order of such tiles.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "interpreter/execution/warp_context.hpp"
#include "interpreter/instructions/decoder.hpp"
#include "interpreter/numeric/vectors.hpp"

namespace warpstep::matrix {

enum class Element : std::uint8_t {
  f16,
  bf16,
  tf32,
  e4m3,
  e5m2,
  // These two lie in the low six bits of a byte, and e2m1 in bits 2 to 5.
  e3m2,
  e2m3,
  e2m1,
  /// Two to a byte. Only scaled products take it.
  packed_e2m1,
  f32,
  f64,
  s32,
  s8,
  u8,
  s4,
  u4,
  b1
};

constexpr unsigned bits_in(Element element) {
  constexpr std::array<std::uint8_t, 17> kBits = {16, 16, 32, 8, 8, 8, 8, 8, 4,
                                                  32, 64, 32, 8, 8, 4, 4, 1};
  return kBits[static_cast<unsigned>(element)];
}
constexpr bool is_float(Element element) { return element < Element::s32; }
/// Any float that takes a byte.
constexpr bool is_fp8(Element element) { return is_float(element) && bits_in(element) == 8; }
/// The elements in one line of a tile. A tile of f64 is twice as wide as the others.
constexpr unsigned line_length(Element element) { return std::max(128 / bits_in(element), 4U); }
constexpr ptx::Type register_type(Element element) {
  return element == Element::f64 ? ptx::Type::b64 : ptx::Type::b32;
}

inline constexpr unsigned kLines = 8;
inline constexpr unsigned kPatchSize = kLines * kLines;
inline constexpr unsigned kMaxDepth = 4;

using Tile = Lanes<std::uint32_t>;
/// Eight whole rows of A or columns of B, as tiles in the order of k.
using Strip = std::array<Tile, kMaxDepth>;
/// 8 x 8 sums, row by row: s32, or the bits of f32. Lane n holds numbers 2n and 2n + 1.
using Patch = std::array<std::uint32_t, kPatchSize>;

/// The registers of A or B.
struct Multiplicand {
  Element element = Element::f16;
  unsigned strips = 1;
  /// Tiles in a strip.
  unsigned depth = 1;
  /// This many strips take turns, tile by tile: 2 on the left of a product, and 1 on its right.
  unsigned weave = 1;

  [[nodiscard]] static Multiplicand left(Element element, unsigned rows, unsigned k) {
    return {element, rows / kLines, k / line_length(element), std::min(rows / kLines, 2U)};
  }
  [[nodiscard]] static Multiplicand right(Element element, unsigned columns, unsigned k) {
    return {element, columns / kLines, k / line_length(element), 1};
  }
  [[nodiscard]] unsigned registers() const { return strips * depth; }
  [[nodiscard]] unsigned register_of(unsigned strip, unsigned tile) const {
    return (strip / weave * depth + tile) * weave + strip % weave;
  }
};

/// Patches follow each other down the rows, and then along the columns.
constexpr unsigned registers_per_patch(Element element) { return element == Element::f16 ? 1 : 2; }

/// For a load or a store of fragments, whose first sources say where the matrix lies.
constexpr Effects move_effects(MemoryUse use, std::size_t addresses) {
  return Effects::query(UndefinedBits::rearranged).touching(use).with_roles(addresses);
}

struct Shape {
  unsigned m = 0;
  unsigned n = 0;
  unsigned k = 0;

  friend bool operator==(const Shape&, const Shape&) = default;
};

[[nodiscard]] Shape take_shape(Decoder& decoder);
[[nodiscard]] Element take_element(Decoder& decoder);
/// True for `.row`, and false for `.col`.
[[nodiscard]] bool take_layout(Decoder& decoder);
/// Takes `.sync.aligned`, and makes the lanes meet.
void take_sync(Decoder& decoder);
/// The registers of a vector operand, which must have `count`.
/// For a matrix in memory. The next two do it for one in registers.
void declare_elements(Decoder& decoder, std::size_t operand, Element element);
[[nodiscard]] Values fragment_sources(Decoder& decoder, std::size_t operand, Element element,
                                      unsigned count);
[[nodiscard]] Values fragment_results(Decoder& decoder, std::size_t operand, Element element,
                                      unsigned count);
inline void append(Values& values, const Values& more) {
  values.insert(values.end(), more.begin(), more.end());
}

/// Lanes that take no part read as zeros, and keep what they hold.
[[nodiscard]] inline Tile read_tile(const WarpContext& warp, Register reg) {
  Tile tile;
  numeric::copy_vectors<sizeof tile>(tile.data(), warp.row<std::uint32_t>(reg.slot));
  for (const unsigned lane : EachLane{~warp.active}) tile[lane] = 0;
  return tile;
}
template <class T>
void write_lanes(const WarpContext& warp, Slot slot, const Lanes<T>& values) {
  T* cells = warp.row<T>(slot);
  if (warp.active == kAllLanes) {
    numeric::copy_vectors<sizeof values>(cells, values.data());
  } else {
    for (const unsigned lane : EachLane{warp.active}) cells[lane] = values[lane];
  }
}
inline void write_tile(const WarpContext& warp, Register reg, const Tile& tile) {
  write_lanes(warp, reg.slot, tile);
}

/// Of a tile with 16-bit elements.
[[nodiscard]] inline Tile transposed(const Tile& tile) {
  using Line = numeric::EightHalves;
  using numeric::interleaved;
  std::array<Line, kLines> lines;
  std::memcpy(lines.data(), tile.data(), sizeof tile);
  // Each interleaving rotates the six bits of an element's index by one.
#pragma GCC unroll 3
  for (int round = 0; round < 3; ++round) {
    const std::array<Line, kLines> old = lines;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kLines / 2; ++i) {
      lines[2 * i] = interleaved<0>(old[i], old[i + 4]);
      lines[2 * i + 1] = interleaved<4>(old[i], old[i + 4]);
    }
  }
  return std::bit_cast<Tile>(lines);
}

void read_strips(const WarpContext& warp, const Multiplicand& layout, const Register* registers,
                 Strip* strips);
void read_patches(const WarpContext& warp, Element element, const Register* registers,
                  std::span<Patch> patches, VectorIsa isa);
void write_patches(const WarpContext& warp, Element element, const Register* registers,
                   std::span<const Patch> patches, VectorIsa isa);

}  // namespace warpstep::matrix
