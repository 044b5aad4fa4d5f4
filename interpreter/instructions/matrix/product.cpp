#include "interpreter/instructions/matrix/product.hpp"

#include <bit>
#include <climits>

#include "interpreter/instructions/matrix/factors.hpp"

namespace warpstep::matrix {
namespace {

using numeric::EightFloats;
using numeric::EightInts;

/// A lane's metadata covers one tile of both strips; for 8 and 4 bits, one tile of one strip.
unsigned metadata_lanes(const Arithmetic& arithmetic) {
  return arithmetic.depth * (bits_in(arithmetic.a) > 8 ? 1 : 2);
}

/// No sum of products reaches 2^24, so floats are exact.
using Integers = ByK<float, kMaxK>;

void load_integers(const Strip& strip, unsigned depth, Element element, Integers& values) {
  const bool is_signed = element == Element::s8 || element == Element::s4;
  const std::uint32_t sign = is_signed ? 1U << (bits_in(element) - 1) : 0;
  const auto value_of = [sign](std::uint32_t bits) {
    return static_cast<float>(static_cast<std::int32_t>((bits ^ sign) - sign));
  };
  bits_in(element) == 8 ? unpack<8>(strip, depth, values.data(), value_of)
                        : unpack<4>(strip, depth, values.data(), value_of);
}

template <class Picks>
void add_integers(const Arithmetic& arithmetic, const Integers& a, const Integers& b,
                  const Picks& pick, Patch& sums) {
  std::array<EightFloats, kLines> rows{};
  for (unsigned stored = 0; stored < arithmetic.depth * line_length(arithmetic.a); ++stored) {
#pragma GCC unroll 8
    for (unsigned row = 0; row < kLines; ++row) {
      rows[row] += a[stored * kLines + row] * line<EightFloats>(b, pick(row, stored));
    }
  }
  ByK<std::int32_t, kLines> totals;
#pragma GCC unroll 8
  for (unsigned row = 0; row < kLines; ++row) {
    line<EightInts>(totals, row) = __builtin_convertvector(rows[row], EightInts);
  }
  for (unsigned i = 0; arithmetic.saturates && i < sums.size(); ++i) {
    const auto sum = static_cast<std::int32_t>(sums[i]);
    totals[i] = std::clamp(totals[i], INT_MIN - std::min(sum, 0), INT_MAX - std::max(sum, 0));
  }
  for (unsigned i = 0; i < sums.size(); ++i) sums[i] += totals[i];
}

void multiply_integers(const Arithmetic& arithmetic, const Operands& operands) {
  const StripPicks picks(arithmetic, operands);
  std::array<Integers, kMaxRowStrips> rows;
  for (std::size_t i = 0; i < operands.rows.size(); ++i) {
    load_integers(operands.rows[i], arithmetic.depth, arithmetic.a, rows[i]);
  }
  Patch* patch = operands.sums;
  for (const Strip& strip : operands.columns) {
    Integers column;
    load_integers(strip, arithmetic.depth * (arithmetic.sparse ? 2 : 1), arithmetic.b, column);
    for (std::size_t i = 0; i < operands.rows.size(); ++i, ++patch) {
      picks.with(
          i, [&](const auto& pick) { add_integers(arithmetic, rows[i], column, pick, *patch); });
    }
  }
}

void count_bits(const Arithmetic& arithmetic, const Strip& a, const Strip& b, Patch& sums) {
  for (unsigned i = 0; i < sums.size(); ++i) {
    for (unsigned word = 0; word < 4 * arithmetic.depth; ++word) {
      const std::uint32_t x = a[word / 4][i / kLines * 4 + word % 4];
      const std::uint32_t y = b[word / 4][i % kLines * 4 + word % 4];
      sums[i] += std::popcount(arithmetic.xors ? x ^ y : x & y);
    }
  }
}

void multiply_bits(const Arithmetic& arithmetic, const Operands& operands) {
  Patch* patch = operands.sums;
  for (const Strip& column : operands.columns) {
    for (const Strip& row : operands.rows) count_bits(arithmetic, row, column, *patch++);
  }
}

}  // namespace

/// Two bits say where in a group of four a unit stands. A unit is 16 bits or a byte, so half a
/// tf32 or a pair of nibbles.
SparsePicks::SparsePicks(const Arithmetic& arithmetic, const Operands& operands, unsigned strip) {
  const unsigned bits = bits_in(arithmetic.a);
  const unsigned unit_bits = bits > 8 ? 16 : 8;
  const unsigned units_per_tile = 128 / unit_bits;
  for (unsigned row = 0; row < kLines; ++row) {
    const std::uint32_t* words =
        &operands.metadata[4 * row + operands.selector * metadata_lanes(arithmetic)];
    for (unsigned stored = 0; stored < arithmetic.depth * line_length(arithmetic.a); ++stored) {
      const unsigned unit = stored * bits / unit_bits;
      const unsigned tile = unit / units_per_tile;
      const std::uint32_t fields = bits > 8 ? words[tile] >> (16 * strip) : words[2 * tile + strip];
      const unsigned place = unit / 2 * 4 + (fields >> (unit % units_per_tile * 2) & 3);
      picks[row][stored] =
          static_cast<std::uint8_t>((place * unit_bits + stored * bits % unit_bits) / bits);
    }
  }
}

void expect_types(const Decoder& decoder, Element a, Element b, Element sum) {
  using enum Element;
  const bool are_alike =
      a == b || (bits_in(a) <= 8 && bits_in(a) == bits_in(b) && is_float(a) == is_float(b));
  const Element widest = a == f64 ? f64 : is_float(a) ? f32 : s32;
  const bool suits = sum == widest || (sum == f16 && (a == f16 || is_fp8(a)));
  if (!are_alike || !suits || a == f32 || a == s32) decoder.reject("its types do not go together");
}

void take_integer_options(Decoder& decoder, Arithmetic& arithmetic) {
  if (arithmetic.a != Element::b1) {
    arithmetic.saturates = !is_float(arithmetic.a) && decoder.take("satfinite");
    return;
  }
  const auto xors = decoder.take<bool>({{"xor", true}, {"and", false}});
  if (!xors || !decoder.take("popc")) decoder.reject("it needs .and.popc or .xor.popc");
  arithmetic.xors = *xors;
}

unsigned sparsity_selector(const Decoder& decoder, std::size_t operand,
                           const Arithmetic& arithmetic) {
  if (arithmetic.a == Element::b1 || arithmetic.a == Element::f64) {
    decoder.reject("this type has no sparse form");
  }
  const std::uint64_t selector = decoder.integer(decoder.operand(operand));
  if (selector >= 4 / metadata_lanes(arithmetic))
    decoder.reject("its sparsity selector is too large");
  return static_cast<unsigned>(selector);
}

void multiply(const Arithmetic& arithmetic, const Operands& operands, VectorIsa isa) {
  if (arithmetic.scale_blocks != 0) return multiply_scaled(arithmetic, operands, isa);
  if (is_float(arithmetic.a)) return multiply_floats(arithmetic, operands, isa);
  numeric::run_with(isa, [&](auto /*halves*/) {
    arithmetic.a == Element::b1 ? multiply_bits(arithmetic, operands)
                                : multiply_integers(arithmetic, operands);
  });
}

}  // namespace warpstep::matrix
