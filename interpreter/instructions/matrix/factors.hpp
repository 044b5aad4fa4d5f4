// What the floating-point and the integer products share.
#pragma once

#include <optional>

#include "interpreter/instructions/matrix/product.hpp"
#include "interpreter/numeric/vectors.hpp"

namespace warpstep::matrix {

/// One value for each line of a strip, for each k.
template <class T, unsigned K>
struct alignas(64) ByK : std::array<T, K * kLines> {};

/// The eight values with this k, or one row of a patch.
template <class Vector, class T>
const Vector& line(const T& cells, unsigned index) {
  return *reinterpret_cast<const Vector*>(&cells[std::size_t{index} * kLines]);
}
template <class Vector, class T>
Vector& line(T& cells, unsigned index) {
  return *reinterpret_cast<Vector*>(&cells[std::size_t{index} * kLines]);
}

/// A tile's 16-bit units, by k.
using Units = std::array<std::uint16_t, std::size_t{kLines} * kLines>;
inline Units units_of(const Tile& tile) { return std::bit_cast<Units>(transposed(tile)); }

/// Puts `value_of` each element of a strip, which is `Bits` wide, in `out`, by k.
template <unsigned Bits, class ValueOf>
void unpack(const Strip& strip, unsigned depth, float* out, ValueOf value_of) {
  using numeric::EightInts;
  constexpr unsigned kPerLine = 128 / Bits;
  for (unsigned tile = 0; tile < depth; ++tile, out += std::size_t{kPerLine} * kLines) {
    const Units narrow = units_of(strip[tile]);
    ByK<std::uint32_t, kLines> units;
    std::copy(narrow.begin(), narrow.end(), units.begin());
    ByK<std::uint32_t, kPerLine> bits;
    for (unsigned k = 0; k < kPerLine; ++k) {
      if constexpr (Bits == 32) {
        line<EightInts>(bits, k) = line<EightInts>(units, 2 * k) | line<EightInts>(units, 2 * k + 1)
                                                                       << 16;
      } else {
        line<EightInts>(bits, k) =
            line<EightInts>(units, k * Bits / 16) >> (k * Bits % 16) & ((1 << Bits) - 1);
      }
    }
    for (unsigned i = 0; i < bits.size(); ++i) out[i] = value_of(bits[i]);
  }
}

/// Of any float but f64.
constexpr numeric::Format format_of(Element element) {
  using namespace numeric;
  constexpr std::array kFormats = {kF16,  kBf16, kTf32, kE4m3, kE5m2,
                                   kE3m2, kE2m3, kE2m1, kE2m1, Format{8, 23}};
  return kFormats[static_cast<unsigned>(element)];
}

/// The exponent of a zero, which never is the largest.
inline constexpr int kNoExponent = -500;

/// Denormals count as having the least normal exponent.
inline int exponent_of(float value, int least) {
  return std::max(static_cast<int>(numeric::bits_of(value) >> 23 & 0xff) - 127, least);
}

/// A fused sum becomes an f32 toward zero, but may overflow. A zero is always positive.
inline float truncated_sum(double exact) {
  const float cut = std::fabs(exact) < 0x1p128
                        ? numeric::rounded<float>(exact, numeric::Rounding::toward_zero)
                        : static_cast<float>(exact);
  return numeric::with_gpu_nan(cut + 0.0F);
}

/// Unpacks floats that take a byte or less.
inline void widen_bytes(const Strip& strip, unsigned depth, Element element, float* out) {
  const numeric::Format format = format_of(element);
  const unsigned padding = element == Element::e2m1 ? 2 : 0;
  const auto value_of = [=](std::uint32_t bits) { return numeric::widen(format, bits >> padding); };
  bits_in(element) == 8 ? unpack<8>(strip, depth, out, value_of)
                        : unpack<4>(strip, depth, out, value_of);
}

/// For a row of a strip of A and an element that is stored in it, that element's k.
struct DensePicks {
  unsigned operator()(unsigned /*row*/, unsigned stored) const { return stored; }
};
struct SparsePicks {
  std::array<std::array<std::uint8_t, kMaxStored>, kLines> picks;

  SparsePicks(const Arithmetic& arithmetic, const Operands& operands, unsigned strip);
  unsigned operator()(unsigned row, unsigned stored) const { return picks[row][stored]; }
};

/// The picks of each strip of rows.
class StripPicks {
 public:
  StripPicks(const Arithmetic& arithmetic, const Operands& operands) {
    if (arithmetic.sparse) sparse_.emplace(arithmetic, operands);
  }

  template <class Visit>
  void with(std::size_t strip, Visit visit) const {
    sparse_ ? visit(strip == 0 ? sparse_->first : sparse_->second) : visit(DensePicks{});
  }

 private:
  struct Both {
    SparsePicks first;
    SparsePicks second;
    Both(const Arithmetic& arithmetic, const Operands& operands)
        : first(arithmetic, operands, 0), second(arithmetic, operands, 1) {}
  };
  std::optional<Both> sparse_;
};

void multiply_floats(const Arithmetic& arithmetic, const Operands& operands, VectorIsa isa);
void multiply_scaled(const Arithmetic& arithmetic, const Operands& operands, VectorIsa isa);

}  // namespace warpstep::matrix
