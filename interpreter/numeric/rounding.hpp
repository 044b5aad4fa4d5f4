// Conversions that round in every direction, while the host rounds to nearest.
//
// The method is the same for every format. Compute in a type at least twice as precise, rounding to
// odd where that is still inexact; such a value rounds to the narrow type as the exact one would.
#pragma once

#include <cstdint>

#include "interpreter/numeric/float_bits.hpp"

namespace warpstep::numeric {

enum class Rounding : std::uint8_t { nearest_even, toward_zero, down, up, nearest_away };

/// Whether a directed rounding increases the magnitude of an inexact value.
constexpr bool rounds_outward(Rounding rounding, bool negative) {
  return ((rounding == Rounding::down) & negative) | ((rounding == Rounding::up) & !negative);
}

/// Corrects `nearest`, the nearest-even rounding of some value, for another direction. `too_large`
/// and `too_small` compare its magnitude with that value's.
template <std::floating_point F>
inline F redirected(F nearest, bool too_large, bool too_small, Rounding rounding) {
  const BitsOf<F> bits = bits_of(nearest);
  const bool outward = rounds_outward(rounding, bits >= kSignBit<F>);
  const bool inward = !outward & (rounding != Rounding::nearest_even);
  return float_of(static_cast<BitsOf<F>>(bits + (outward & too_small) - (inward & too_large)));
}

/// Rounds to f32 or f64, in any direction but `nearest_away`.
template <std::floating_point F, class Wide>
inline F rounded(Wide x, Rounding rounding) {
  const F nearest = static_cast<F>(x);
  const Wide error = static_cast<Wide>(nearest) - x;
  const Wide excess = x < 0 ? -error : error;
  return redirected(nearest, excess > 0, excess < 0, rounding);
}

/// Of the two neighbours of an inexact value, the one whose last bit is set.
template <std::floating_point F, class Wide>
inline F rounded_to_odd(Wide x) {
  const F truncated = rounded<F>(x, Rounding::toward_zero);
  const bool inexact = (truncated < x) | (truncated > x);
  return float_of(static_cast<BitsOf<F>>(bits_of(truncated) | inexact));
}

/// What `sum`, the nearest rounding of a + b, lacks (Knuth's TwoSum).
template <class F>
constexpr F sum_error(F a, F b, F sum) {
  const F b_part = sum - a;
  return (a - (sum - b_part)) + (b - b_part);
}

/// a + b rounded to odd. The sum must not overflow.
template <std::floating_point F>
inline F sum_to_odd(F a, F b) {
  const F sum = a + b;
  const F error = sum_error(a, b, sum);
  const F excess = sum < 0 ? error : -error;
  const F truncated = redirected(sum, excess > 0, false, Rounding::toward_zero);
  return float_of(static_cast<BitsOf<F>>(bits_of(truncated) | (std::fabs(error) > 0)));
}

/// Rounds to an integral value. Zeros keep the sign of `x`.
template <std::floating_point F>
inline F rounded_to_integral(F x, Rounding rounding) {
  constexpr F kAllIntegral = power_of_two<F>(std::numeric_limits<F>::digits - 1);
  const F magnitude = std::fabs(x);
  const F nearest = (magnitude + kAllIntegral) - kAllIntegral;
  const bool outward = rounds_outward(rounding, x < 0);
  const bool inward = !outward & (rounding != Rounding::nearest_even);
  const F result = nearest + ((outward & (nearest < magnitude)) ? F{1} : F{0}) -
                   ((inward & (nearest > magnitude)) ? F{1} : F{0});
  return magnitude < kAllIntegral ? std::copysign(result, x) : x;
}

}  // namespace warpstep::numeric
