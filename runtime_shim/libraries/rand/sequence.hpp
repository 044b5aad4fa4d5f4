// The numbers that cuRAND's generators give, in its order.
#pragma once

#include <memory>

#include "runtime_shim/libraries/base/matrix.hpp"

namespace warpstep::libraries {

enum class Distribution : std::uint8_t { bits, uniform, normal };

class Sequence {
 public:
  Sequence() = default;
  Sequence(const Sequence&) = delete;
  Sequence& operator=(const Sequence&) = delete;
  virtual ~Sequence() = default;

  /// `values` is a vector of i32 or i64 for bits, and else of f32 or f64.
  virtual void fill(Distribution distribution, Matrix& values) = 0;
};

// Pseudo-random generators interleave subsequences, which lie far apart in one long sequence.

[[nodiscard]] std::unique_ptr<Sequence> xorwow(std::uint64_t seed, std::uint64_t offset);
[[nodiscard]] std::unique_ptr<Sequence> mrg32k3a(std::uint64_t seed, std::uint64_t offset,
                                                 bool has_legacy_order);
[[nodiscard]] std::unique_ptr<Sequence> philox(std::uint64_t seed, std::uint64_t offset);

inline constexpr unsigned kMostSobolDimensions = 3667;

/// Each call gives its points' first coordinates, then their second, and so on.
[[nodiscard]] std::unique_ptr<Sequence> sobol(bool is_wide, unsigned dimensions,
                                              std::uint64_t offset);

/// In (0, 1].
[[nodiscard]] inline float uniform_float(std::uint32_t bits) {
  return static_cast<float>(bits) * 0x1p-32F + 0x1p-33F;
}

/// From 53 bits.
[[nodiscard]] inline double uniform_double(std::uint64_t bits) {
  return static_cast<double>(bits) * 0x1p-53 + 0x1p-54;
}

}  // namespace warpstep::libraries
