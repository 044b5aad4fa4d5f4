// Products with a scale for each block of a row and of a column, as MMA-Sim models Blackwell's.
//
// They are fused sums like those of float_product.cpp, but scales take the addends far outside f32.
// With floats in bytes, each product is an addend, and 25 bits are kept. With packed e2m1, each 16
// products are first added exactly; such a sum has the exponent of its scales, and 35 bits are
// kept.
#include <cmath>

#include "interpreter/instructions/matrix/factors.hpp"

namespace warpstep::matrix {
namespace {

using numeric::EightDoubles;
using numeric::EightFloats;
using numeric::EightInts;
using numeric::power_of_two;

constexpr unsigned kPackedGroup = 16;
constexpr unsigned kMaxAddends = 32;
constexpr int kLeastF32Exponent = -126;

struct ScaledFactors {
  ByK<float, kMaxK> values;
  /// Only of floats in bytes.
  ByK<int, kMaxK> exponents;
  ByK<double, kMaxScaleBlocks> scales;
  ByK<int, kMaxScaleBlocks> scale_exponents;

  void load(const Arithmetic& arithmetic, const Strip& strip, const StripScales& bytes, bool is_a) {
    const Element element = is_a ? arithmetic.a : arithmetic.b;
    const unsigned depth = arithmetic.depth * (arithmetic.sparse && !is_a ? 2 : 1);
    widen_bytes(strip, depth, element, values.data());
    const int least = 1 - format_of(element).bias();
    for (unsigned i = 0; is_fp8(element) && i < depth * line_length(element) * kLines; ++i) {
      exponents[i] = values[i] == 0 ? kNoExponent : exponent_of(values[i], least);
    }
    for (unsigned i = 0; i < arithmetic.scale_blocks * kLines; ++i) {
      const auto byte = static_cast<std::uint32_t>(bytes[i % kLines] >> (i / kLines * 8));
      const float scale = numeric::widen(arithmetic.scale, byte);
      scales[i] = is_a && arithmetic.negates ? -scale : scale;
      scale_exponents[i] =
          scale == 0 ? kNoExponent : exponent_of(scale, least_exponent(arithmetic.scale));
    }
  }
};

/// What one row adds to each of its eight sums.
struct Addends {
  ByK<double, kMaxAddends> values;
  ByK<int, 1> largest;
  unsigned count = 0;

  template <class Picks>
  Addends(const Arithmetic& arithmetic, const ScaledFactors& a, const ScaledFactors& b,
          const Picks& pick, unsigned row) {
    const bool is_packed = arithmetic.a == Element::packed_e2m1;
    const unsigned group = is_packed ? kPackedGroup : 1;
    const unsigned block_length =
        arithmetic.depth * line_length(arithmetic.a) / arithmetic.scale_blocks;
    EightInts most = EightInts{} + kLeastF32Exponent;
    for (unsigned block = 0, stored = 0; block < arithmetic.scale_blocks; ++block) {
      const EightDoubles scale =
          a.scales[block * kLines + row] * line<EightDoubles>(b.scales, block);
      const EightInts shift =
          a.scale_exponents[block * kLines + row] + line<EightInts>(b.scale_exponents, block);
      while (stored < (block + 1) * block_length) {
        EightInts exponent = shift;
        if (!is_packed) {
          exponent +=
              a.exponents[stored * kLines + row] + line<EightInts>(b.exponents, pick(row, stored));
        }
        most = exponent > most ? exponent : most;
        EightFloats sum{};
        for (const unsigned end = stored + group; stored < end; ++stored) {
          sum += a.values[stored * kLines + row] * line<EightFloats>(b.values, pick(row, stored));
        }
        line<EightDoubles>(values, count++) = __builtin_convertvector(sum, EightDoubles) * scale;
      }
    }
    line<EightInts>(largest, 0) = most;
  }

  /// Infinities and NaNs pass through the doubles as they should.
  void add_to(std::uint32_t* sums, int precision) const {
    ByK<double, 1> per_unit;
    ByK<double, 1> units;
    for (unsigned j = 0; j < kLines; ++j) {
      const float c = numeric::float_of(sums[j]);
      per_unit[j] = power_of_two<double>(precision - exponent_of(c, largest[j]));
      units[j] = std::trunc(c * per_unit[j]);
    }
    for (unsigned i = 0; i < count; ++i) {
      for (unsigned j = 0; j < kLines; ++j) {
        units[j] += std::trunc(values[i * kLines + j] * per_unit[j]);
      }
    }
    for (unsigned j = 0; j < kLines; ++j) {
      sums[j] = numeric::bits_of(truncated_sum(units[j] / per_unit[j]));
    }
  }
};

template <class Picks>
void add_patch(const Arithmetic& arithmetic, const ScaledFactors& a, const ScaledFactors& b,
               const Picks& pick, Patch& sums) {
  const int precision = arithmetic.a == Element::packed_e2m1 ? 35 : 25;
  for (unsigned row = 0; row < kLines; ++row) {
    Addends(arithmetic, a, b, pick, row).add_to(&sums[std::size_t{row} * kLines], precision);
  }
}

}  // namespace

void multiply_scaled(const Arithmetic& arithmetic, const Operands& operands, VectorIsa isa) {
  numeric::run_with(isa, [&](auto /*halves*/) {
    const StripPicks picks(arithmetic, operands);
    std::array<ScaledFactors, kMaxRowStrips> rows;
    for (std::size_t i = 0; i < operands.rows.size(); ++i) {
      rows[i].load(arithmetic, operands.rows[i], operands.row_scales[i], true);
    }
    Patch* patch = operands.sums;
    for (std::size_t j = 0; j < operands.columns.size(); ++j) {
      ScaledFactors column;
      column.load(arithmetic, operands.columns[j], operands.column_scales[j], false);
      for (std::size_t i = 0; i < operands.rows.size(); ++i, ++patch) {
        picks.with(i,
                   [&](const auto& pick) { add_patch(arithmetic, rows[i], column, pick, *patch); });
      }
    }
  });
}

}  // namespace warpstep::matrix
