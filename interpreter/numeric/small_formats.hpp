// The formats of a byte or less, which instructions take two or four at a time.
#pragma once

#include <array>

#include "interpreter/numeric/scales.hpp"

namespace warpstep::numeric {

/// `padded_e2m1` has a byte to itself. s2f6 is a signed byte that counts sixty-fourths.
enum class Small : std::uint8_t { e4m3, e5m2, e3m2, e2m3, e2m1, padded_e2m1, ue5m3, ue8m0, s2f6 };

/// From one element of a register to the next.
constexpr unsigned pitch_of(Small small) { return small == Small::e2m1 ? 4 : 8; }
constexpr bool is_unsigned(Small small) { return small == Small::ue5m3 || small == Small::ue8m0; }

/// Of any but the last two.
constexpr Format format_of(Small small) {
  constexpr std::array kFormats = {kE4m3, kE5m2, kE3m2, kE2m3, kE2m1, kE2m1, kUe5m3};
  return kFormats[static_cast<unsigned>(small)];
}

/// The exact value of one element of `packed`.
inline float element_of(Small small, std::uint32_t packed, unsigned index) {
  const auto bits = static_cast<std::uint8_t>(packed >> (pitch_of(small) * index));
  if (small == Small::s2f6) return static_cast<float>(static_cast<std::int8_t>(bits)) / 64;
  return small == Small::ue8m0 ? widen(Scale::ue8m0, bits) : widen(format_of(small), bits);
}

/// An unsigned format takes the magnitude. In one without a NaN, that becomes the largest value.
inline std::uint32_t narrow(Small small, float x, Rounding rounding, bool keep_finite) {
  if (small == Small::ue8m0) return narrow_to_ue8m0(x, rounding == Rounding::up, keep_finite);
  if (small == Small::s2f6) {
    const float steps = std::isnan(x) ? 127 : std::clamp(64 * x, -128.0F, 127.0F);
    return static_cast<std::uint8_t>(static_cast<int>(rounded_to_integral(steps, rounding)));
  }
  return narrow(format_of(small), is_unsigned(small) ? std::fabs(x) : x, rounding, keep_finite);
}

/// Stochastic rounding: adds `noise` 65,536ths of the last place to the magnitude, and cuts it
/// there. The result is a value of the format, or else too large for it.
inline float rounded_with_noise(Format format, float x, std::uint32_t noise) {
  const int exponent = static_cast<int>(bits_of(x) >> 23 & 0xff) - 127;
  const auto unit =
      power_of_two<double>(std::max(exponent, 1 - format.bias()) - format.fraction_bits);
  const double units = std::trunc(std::fabs(x) / unit + (noise & 0xffff) * 0x1p-16);
  return std::copysign(static_cast<float>(units * unit), x);
}

}  // namespace warpstep::numeric
