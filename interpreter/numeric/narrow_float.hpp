// Formats narrower than f32. Their values are held as bits and widened to f32 to compute.
#pragma once

#include <algorithm>
#include <cstdint>

#include "interpreter/numeric/float_bits.hpp"
#include "interpreter/numeric/rounding.hpp"

namespace warpstep::numeric {

struct Format {
  std::uint8_t exponent_bits = 0;
  std::uint8_t fraction_bits = 0;
  /// Without infinities, the top exponent holds numbers and only the all-ones pattern is NaN.
  bool has_infinity = true;
  /// Without this too, the all-ones pattern is the largest number.
  bool has_nan = true;

  [[nodiscard]] constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  [[nodiscard]] constexpr std::uint32_t sign_bit() const {
    return 1U << (exponent_bits + fraction_bits);
  }
  [[nodiscard]] constexpr std::uint32_t nan() const { return sign_bit() - 1; }
  [[nodiscard]] constexpr std::uint32_t largest_finite() const {
    return nan() - (has_infinity ? 1U << fraction_bits : has_nan ? 1U : 0U);
  }
  [[nodiscard]] constexpr float least_normal() const { return power_of_two<float>(1 - bias()); }

  friend constexpr bool operator==(Format, Format) = default;
};

inline constexpr Format kF16{5, 10};
inline constexpr Format kBf16{8, 7};
/// In a register, these 19 bits are the high ones.
inline constexpr Format kTf32{8, 10};
inline constexpr Format kE4m3{4, 3, false};
inline constexpr Format kE5m2{5, 2};
inline constexpr Format kE3m2{3, 2, false, false};
inline constexpr Format kE2m3{2, 3, false, false};
inline constexpr Format kE2m1{2, 1, false, false};

/// The exact value of the low bits of `bits`. A NaN keeps its sign and payload.
inline float widen(Format format, std::uint32_t bits) {
  const int gap = 23 - format.fraction_bits;
  if (format.exponent_bits == 8) {
    return float_of(bits << gap);
  }
  const std::uint32_t magnitude = bits & format.nan();
  const std::uint32_t normal = (magnitude << gap) + ((127U - format.bias()) << 23);
  const float denormal = static_cast<float>(static_cast<std::int32_t>(magnitude)) *
                         power_of_two<float>(1 - format.bias() - format.fraction_bits);
  const std::uint32_t finite = magnitude >> format.fraction_bits != 0 ? normal : bits_of(denormal);
  const std::uint32_t special = magnitude > format.largest_finite() ? 0x7f800000U : 0U;
  const std::uint32_t sign = (bits & format.sign_bit()) << (8 + gap - format.exponent_bits);
  return float_of(finite | special | sign);
}

/// Drops the low `count` bits (1 to 31) of a magnitude.
constexpr std::uint32_t shifted_out(std::uint32_t magnitude, int count, Rounding rounding,
                                    bool negative) {
  const std::uint32_t half = 1U << (count - 1);
  const std::uint32_t directed = rounds_outward(rounding, negative) ? 2 * half - 1 : 0;
  const std::uint32_t to_even = half - 1 + (magnitude >> count & 1);
  const std::uint32_t increment = rounding == Rounding::nearest_even   ? to_even
                                  : rounding == Rounding::nearest_away ? half
                                                                       : directed;
  return (magnitude + increment) >> count;
}

/// Rounds to `format`. Every NaN becomes the format's positive all-ones one. With `keep_finite`
/// (`.satfinite`), what would be infinite becomes the largest finite value; a format that has no
/// NaN needs it.
inline std::uint32_t narrow(Format format, float x, Rounding rounding = Rounding::nearest_even,
                            bool keep_finite = false) {
  const bool negative = bits_of(x) >= kSignBit<float>;
  const std::uint32_t bits = bits_of(x) & ~kSignBit<float>;
  const int exponent = std::max(static_cast<int>(bits >> 23), 1);
  const int least_exponent = 128 - format.bias();
  // A denormal result has no exponent field, and loses one more bit for each step below the least.
  const std::uint32_t rebiased = bits - ((std::min(exponent, least_exponent) - 1U) << 23);
  const int lost = 23 - format.fraction_bits + std::max(least_exponent - exponent, 0);
  const std::uint32_t magnitude = shifted_out(rebiased, std::min(lost, 31), rounding, negative);

  const bool may_overflow = (rounding == Rounding::nearest_even) |
                            (rounding == Rounding::nearest_away) |
                            rounds_outward(rounding, negative) | (bits == 0x7f800000);
  const std::uint32_t limit = format.largest_finite() + ((may_overflow & !keep_finite) ? 1U : 0U);
  const std::uint32_t result = std::min(magnitude, limit) | (negative ? format.sign_bit() : 0U);
  return bits > 0x7f800000 ? format.nan() : result;
}

inline std::uint32_t narrow(Format format, double x, Rounding rounding = Rounding::nearest_even) {
  return narrow(format, rounded_to_odd<float>(x), rounding);
}

}  // namespace warpstep::numeric
