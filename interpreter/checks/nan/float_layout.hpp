// Where the floats of a PTX type lie in a register or in memory, and what they hold.
#pragma once

#include <bit>
#include <optional>

#include "interpreter/numeric/narrow_float.hpp"
#include "ptx/types.hpp"

namespace warpstep::checks {

struct FloatLayout {
  numeric::Format format;
  /// How many lie side by side.
  unsigned count = 1;

  [[nodiscard]] unsigned bytes() const {
    return (1U + format.exponent_bits + format.fraction_bits) / 8;
  }
  /// As many as fill a matrix fragment's register.
  [[nodiscard]] FloatLayout packed() const { return {format, std::max(4 / bytes(), 1U)}; }

  /// A quick test. Without infinities, it also holds for the largest numbers.
  [[nodiscard]] bool has_top_exponent(std::uint64_t bits, unsigned element) const {
    const std::uint64_t ones = (std::uint64_t{1} << format.exponent_bits) - 1;
    return (bits >> (8 * bytes() * element + format.fraction_bits) & ones) == ones;
  }
  [[nodiscard]] double value(std::uint64_t bits, unsigned element) const {
    if (bytes() == 8) return std::bit_cast<double>(bits);
    return numeric::widen(format, static_cast<std::uint32_t>(bits >> 8 * bytes() * element));
  }
  /// Zero, or so small that an instruction may take it for zero.
  [[nodiscard]] bool has_least_exponent(std::uint64_t bits, unsigned element) const {
    return has_top_exponent(~bits, element);
  }
};

inline constexpr FloatLayout kF32Layout{{8, 23}};
inline constexpr FloatLayout kF64Layout{{11, 52}};

inline std::optional<FloatLayout> float_layout(ptx::Type type) {
  using enum ptx::Type;
  const unsigned count =
      type == f16x2 || type == bf16x2 || type == e4m3x2 || type == e5m2x2 ? 2 : 1;
  if (type == f32 || type == tf32) return kF32Layout;
  if (type == f64) return kF64Layout;
  if (type == f16 || type == f16x2) return FloatLayout{numeric::kF16, count};
  if (type == bf16 || type == bf16x2) return FloatLayout{numeric::kBf16, count};
  if (type == e4m3 || type == e4m3x2) return FloatLayout{numeric::kE4m3, count};
  if (type == e5m2 || type == e5m2x2) return FloatLayout{numeric::kE5m2, count};
  return std::nullopt;
}

}  // namespace warpstep::checks
