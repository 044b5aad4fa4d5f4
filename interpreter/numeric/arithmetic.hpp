// The basic operations as an H100 does them, rounding as the host does.
#pragma once

#include <cstdint>

#include "interpreter/numeric/float_bits.hpp"
#include "interpreter/numeric/narrow_float.hpp"

namespace warpstep::numeric {

template <std::floating_point F>
inline F add(F a, F b) {
  return with_gpu_nan(a + b, a, b);
}

template <std::floating_point F>
inline F subtract(F a, F b) {
  return with_gpu_nan(a - b, a, b);
}

template <std::floating_point F>
inline F multiply(F a, F b) {
  return with_gpu_nan(a * b, a, b);
}

template <std::floating_point F>
inline F multiply_add(F a, F b, F c) {
  return with_gpu_nan(std::fma(a, b, c), a, c, b);
}

template <std::floating_point F>
inline F divide(F a, F b) {
  return with_gpu_nan(a / b, b, a);
}

template <std::floating_point F>
inline F square_root(F a) {
  return with_gpu_nan(std::sqrt(a), a);
}

/// A single NaN is passed over, and -0 is less than +0.
template <std::floating_point F>
inline F minimum(F a, F b) {
  const F less = (a < b) | std::isnan(b) ? a : b;
  const F either_sign = float_of(bits_of(a) | bits_of(b));
  return with_gpu_nan(a == b ? either_sign : less, a, b);
}

template <std::floating_point F>
inline F maximum(F a, F b) {
  const F greater = ((a > b) | std::isnan(b)) ? a : b;
  const F both_signs = float_of(bits_of(a) & bits_of(b));
  return with_gpu_nan(a == b ? both_signs : greater, a, b);
}

// The same on f16 or bf16. f32 has more than twice their precision, so rounding twice is harmless.

inline std::uint16_t add(Format format, std::uint16_t a, std::uint16_t b) {
  return narrow(format, widen(format, a) + widen(format, b));
}

inline std::uint16_t minimum(Format format, std::uint16_t a, std::uint16_t b) {
  return narrow(format, minimum(widen(format, a), widen(format, b)));
}

inline std::uint16_t maximum(Format format, std::uint16_t a, std::uint16_t b) {
  return narrow(format, maximum(widen(format, a), widen(format, b)));
}

}  // namespace warpstep::numeric
