// The unsigned bytes by which blocks of narrow floats are scaled.
#pragma once

#include "interpreter/numeric/narrow_float.hpp"

namespace warpstep::numeric {

enum class Scale : std::uint8_t { ue8m0, ue4m3, ue5m3 };

/// The same as a signed format, whose sign is never set.
inline constexpr Format kUe5m3{5, 3, false};

/// Denormals count as having this exponent. ue8m0 has none, and no zero.
constexpr int least_exponent(Scale scale) {
  return scale == Scale::ue8m0 ? -127 : 1 - (scale == Scale::ue4m3 ? kE4m3 : kUe5m3).bias();
}

/// The exact value of the low byte of `bits`.
inline float widen(Scale scale, std::uint32_t bits) {
  const std::uint32_t byte = bits & 0xff;
  if (scale == Scale::ue4m3) return widen(kE4m3, byte & 0x7f);
  if (scale == Scale::ue5m3) return widen(kUe5m3, byte);
  return byte == 0xff ? kNan32 : byte == 0 ? 0x1p-127F : float_of(byte << 23);
}

/// Rounds a magnitude to a power of two, `up` or else toward zero. What is too large becomes NaN,
/// or with `keep_finite` the largest.
inline std::uint32_t narrow_to_ue8m0(float x, bool up, bool keep_finite) {
  const std::uint32_t bits = bits_of(x) & ~kSignBit<float>;
  const bool is_raised = up & (bits > bits_of(0x1p-127F)) & ((bits & 0x7fffff) != 0);
  const std::uint32_t exponent = (bits >> 23) + (is_raised ? 1 : 0);
  return bits > 0x7f800000 ? 0xff : std::min(exponent, keep_finite ? 0xfeU : 0xffU);
}

}  // namespace warpstep::numeric
