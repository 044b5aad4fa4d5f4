// The arithmetic of a tensor core: sums += A * B.
#pragma once

#include "interpreter/instructions/matrix/fragment.hpp"
#include "interpreter/numeric/scales.hpp"

namespace warpstep::matrix {

inline constexpr unsigned kMaxRowStrips = 4;
/// The most elements in a row of A (but for b1), and in a column of B.
inline constexpr unsigned kMaxStored = 64;
inline constexpr unsigned kMaxK = 128;
inline constexpr unsigned kMaxScaleBlocks = 8;

struct Arithmetic {
  Element a = Element::f16;
  Element b = Element::f16;
  /// What is rounded to: f16, f32 or s32.
  Element sum = Element::f32;
  /// Tiles in a strip of A. If A is sparse, B has twice as many.
  unsigned depth = 1;
  bool sparse = false;
  bool negates = false;
  bool saturates = false;
  bool xors = false;

  /// The bits that each addend keeps below the largest one's leading bit.
  int precision = 25;
  /// If not 0, there are two sums one after the other, which take runs of this many elements in
  /// turn.
  unsigned run = 0;
  /// The H100 has no fp8 mma. It widens to f16, starts from zero, and adds C afterwards.
  bool emulates_fp8 = false;

  /// If not 0, each row of A and each column of B is this many equal blocks, each with a scale.
  /// The sums are then f32, and the three fields above do not apply.
  unsigned scale_blocks = 0;
  numeric::Scale scale = numeric::Scale::ue8m0;
};

/// For each line of a strip, the scales of its blocks in the order of k, the first in the low byte.
using StripScales = std::array<std::uint64_t, kLines>;

/// Rejects the statement unless A and B can be multiplied into such sums.
void expect_types(const Decoder& decoder, Element a, Element b, Element sum);
/// Takes `.satfinite`, or the operation on single bits.
void take_integer_options(Decoder& decoder, Arithmetic& arithmetic);
/// Rejects the statement unless the operand selects lanes that can hold its metadata.
[[nodiscard]] unsigned sparsity_selector(const Decoder& decoder, std::size_t operand,
                                         const Arithmetic& arithmetic);

struct Operands {
  std::span<const Strip> rows;
  std::span<const Strip> columns;
  /// In the order of their registers.
  Patch* sums = nullptr;
  /// Only if A is sparse; it then has two strips.
  Tile metadata{};
  unsigned selector = 0;
  /// Only with scales: one for each of `rows`, and one for each of `columns`.
  const StripScales* row_scales = nullptr;
  const StripScales* column_scales = nullptr;
};

void multiply(const Arithmetic& arithmetic, const Operands& operands, VectorIsa isa);

}  // namespace warpstep::matrix
