// The types of elements, and conversions between them.
#pragma once

#include <cstddef>
#include <initializer_list>

#include "runtime_shim/libraries/base/call.hpp"

namespace warpstep::libraries {

/// cudaDataType. A complex type is named after the size of its parts.
enum class Type : int {
  f32 = 0,
  f64 = 1,
  f16 = 2,
  i8 = 3,
  c32 = 4,
  c64 = 5,
  c16 = 6,
  complex_i8 = 7,
  u8 = 8,
  i32 = 10,
  bf16 = 14,
  complex_bf16 = 15,
  i64 = 24,
  e4m3 = 28,
  e5m2 = 29,
};

[[nodiscard]] bool is_among(Type type, std::initializer_list<Type> types);
/// The type of its parts, or the type itself.
[[nodiscard]] Type real_type(Type type);
[[nodiscard]] inline bool is_complex(Type type) { return real_type(type) != type; }
/// Refuses a type that is not listed above.
[[nodiscard]] Index size_of(Type type);
/// The one of f32, f64, c32 and c64 in which to compute with it. f64 holds any i32.
[[nodiscard]] Type host_type(Type type);

/// Rounds to nearest. Integers and 8-bit floats saturate, but i32 wraps as its arithmetic does.
void convert(Type from, const std::byte* source, Type to, std::byte* target, Index count);

/// Any element's value.
struct Number {
  double re = 0;
  double im = 0;

  Number(double real = 0, double imaginary = 0) : re(real), im(imaginary) {}
  friend bool operator==(Number, Number) = default;
  friend Number operator+(Number a, Number b) { return {a.re + b.re, a.im + b.im}; }
  friend Number operator-(Number a, Number b) { return {a.re - b.re, a.im - b.im}; }
  friend Number operator*(Number a, Number b) {
    if (a.im == 0 && b.im == 0) return a.re * b.re;  // or a real infinity would make a NaN
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  [[nodiscard]] Number conjugate() const { return {re, -im}; }
};

}  // namespace warpstep::libraries
