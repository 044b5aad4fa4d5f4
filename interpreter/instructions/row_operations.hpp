// The few operations on whole registers that compilers do not vectorise by themselves. They use
// vector types and builtins, because <immintrin.h> would add half a second to every file's build.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpreter/base/lanes.hpp"
#include "interpreter/base/vector_isa.hpp"

namespace warpstep {

alignas(64) inline constexpr Lanes<LaneMask> kLaneBits = [] {
  Lanes<LaneMask> bits{};
  for (unsigned lane = 0; lane < kWarpSize; ++lane) bits[lane] = lane_bit(lane);
  return bits;
}();

/// Whether all 32 lanes, active or not, hold the same value.
template <class T>
bool is_uniform(const T* cells) {
  T differences = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) differences |= cells[lane] ^ cells[0];
  return differences == 0;
}

/// Rows are aligned to 64 bytes.
struct PortableRows {
  static constexpr bool kHasAvx2 = false;

  /// Copies the cells of `lanes`.
  template <class Bits>
  static void merge(Bits* __restrict to, const Bits* __restrict from, LaneMask lanes) {
    using Signed = std::make_signed_t<Bits>;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const std::int32_t chosen = (lanes & kLaneBits[lane]) != 0 ? -1 : 0;
      to[lane] ^= (to[lane] ^ from[lane]) & static_cast<Bits>(Signed{chosen});
    }
  }

  /// `to[lane] = from[lanes[lane]]`, where `to` may be `from`.
  static void permute(std::uint32_t* to, const std::uint32_t* from, const std::uint32_t* lanes) {
    Lanes<std::uint32_t> values;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) values[lane] = from[lane];
    for (unsigned lane = 0; lane < kWarpSize; ++lane) to[lane] = values[lanes[lane]];
  }

  /// The lanes whose flag is negative.
  static LaneMask signs(const std::int32_t* flags) {
    using Four = float __attribute__((vector_size(16), may_alias));
    LaneMask mask = 0;
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < kWarpSize; lane += 4) {
      const Four four = *reinterpret_cast<const Four*>(flags + lane);
      mask |= static_cast<LaneMask>(__builtin_ia32_movmskps(four)) << lane;
    }
    return mask;
  }
};

struct ScalarRows : PortableRows {};

struct Avx2Rows : PortableRows {
  static constexpr bool kHasAvx2 = true;

  WARPSTEP_AVX2 static void permute(std::uint32_t* to, const std::uint32_t* from,
                                    const std::uint32_t* lanes) {
    using Eight = int __attribute__((vector_size(32), may_alias));
    const auto* groups = reinterpret_cast<const Eight*>(from);
    const Eight a = groups[0];
    const Eight b = groups[1];
    const Eight c = groups[2];
    const Eight d = groups[3];
#pragma GCC unroll 4
    for (std::size_t group = 0; group < 4; ++group) {
      const Eight at = reinterpret_cast<const Eight*>(lanes)[group];
      const Eight low =
          at << 28 < 0 ? __builtin_ia32_permvarsi256(b, at) : __builtin_ia32_permvarsi256(a, at);
      const Eight high =
          at << 28 < 0 ? __builtin_ia32_permvarsi256(d, at) : __builtin_ia32_permvarsi256(c, at);
      reinterpret_cast<Eight*>(to)[group] = at << 27 < 0 ? high : low;
    }
  }

  WARPSTEP_AVX2 static LaneMask signs(const std::int32_t* flags) {
    using Eight = int __attribute__((vector_size(32), may_alias));
    using Bytes = char __attribute__((vector_size(32)));
    const auto* groups = reinterpret_cast<const Eight*>(flags);
    // Packing keeps the signs, but works on each half of a vector by itself.
    const Bytes packed =
        __builtin_ia32_packsswb256(__builtin_ia32_packssdw256(groups[0], groups[1]),
                                   __builtin_ia32_packssdw256(groups[2], groups[3]));
    return __builtin_ia32_pmovmskb256(reinterpret_cast<Bytes>(__builtin_ia32_permvarsi256(
        reinterpret_cast<Eight>(packed), Eight{0, 4, 1, 5, 2, 6, 3, 7})));
  }
};

struct Avx512Rows : Avx2Rows {
  WARPSTEP_AVX512 static LaneMask signs(const std::int32_t* flags) {
    using Sixteen = int __attribute__((vector_size(64), may_alias));
    const auto* halves = reinterpret_cast<const Sixteen*>(flags);
    return __builtin_ia32_cvtd2mask512(halves[0]) |
           static_cast<LaneMask>(__builtin_ia32_cvtd2mask512(halves[1])) << 16;
  }
};

}  // namespace warpstep
