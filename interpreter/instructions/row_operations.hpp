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

/// Rows are aligned to 64 bytes.
struct PortableRows {
  static constexpr bool kHasAvx2 = false;

  template <class Bits>
  static void copy(Bits* __restrict to, const Bits* __restrict from) {
    using Vector [[gnu::vector_size(32), gnu::aligned(4)]] = Bits;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kWarpSize * sizeof(Bits) / sizeof(Vector); ++i) {
      reinterpret_cast<Vector*>(to)[i] = reinterpret_cast<const Vector*>(from)[i];
    }
  }

  /// Whether each key is `Step` more than the one before, wrapping round.
  template <unsigned Step, class Key>
  static bool steps_by(const Key* keys) {
    using Bits = std::make_unsigned_t<Key>;
    Bits strays = 0;
    for (Bits lane = 0; lane < kWarpSize; ++lane) {
      strays |= (static_cast<Bits>(keys[lane]) - lane * Step) ^ static_cast<Bits>(keys[0]);
    }
    return strays == 0;
  }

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

  template <unsigned Step, class Key>
  WARPSTEP_AVX2 static bool steps_by(const Key* keys) {
    using Bits = std::make_unsigned_t<Key>;
    using Vector [[gnu::vector_size(32)]] = Bits;
    using Four = long long __attribute__((vector_size(32)));
    constexpr unsigned kLanes = sizeof(Vector) / sizeof(Bits);
    const Vector first = Vector{} + static_cast<Bits>(keys[0]);
    Vector strays = {};
#pragma GCC unroll 8
    for (unsigned start = 0; start < kWarpSize; start += kLanes) {
      Vector steps;
#pragma GCC unroll 8
      for (unsigned lane = 0; lane < kLanes; ++lane) steps[lane] = (start + lane) * Step;
      strays |= (*reinterpret_cast<const Vector*>(keys + start) - steps) ^ first;
    }
    return __builtin_ia32_ptestz256(reinterpret_cast<Four>(strays),
                                    reinterpret_cast<Four>(strays)) != 0;
  }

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

  /// Loads each group of eight words from the 32 bytes at its start, which the group's first key
  /// stands for. Neighbouring words' keys are `1 << shift` apart. Does nothing unless all lie
  /// within.
  WARPSTEP_AVX2 static bool pick(std::uint32_t* to, const std::byte* bytes,
                                 const std::array<std::uint64_t, 4>& starts,
                                 const std::uint32_t* keys, int shift) {
    using Eight = int __attribute__((vector_size(32), may_alias, aligned(4)));
    using Four = long long __attribute__((vector_size(32)));
    using Keys = std::uint32_t __attribute__((vector_size(32), may_alias));
    Eight steps[4];  // NOLINT(*-avoid-c-arrays): std::array would drop the attributes
    Eight all = {};
#pragma GCC unroll 4
    for (std::size_t group = 0; group < 4; ++group) {
      steps[group] = reinterpret_cast<Eight>(*reinterpret_cast<const Keys*>(keys + 8 * group) -
                                             keys[8 * group]);
      all |= steps[group];
    }
    if (__builtin_ia32_ptestz256(reinterpret_cast<Four>(all),
                                 reinterpret_cast<Four>(Eight{} + ~(7 << shift))) == 0)
      return false;
#pragma GCC unroll 4
    for (std::size_t group = 0; group < 4; ++group) {
      *reinterpret_cast<Eight*>(to + 8 * group) = __builtin_ia32_permvarsi256(
          *reinterpret_cast<const Eight*>(bytes + starts[group]), steps[group] >> shift);
    }
    return true;
  }

  WARPSTEP_AVX2 static LaneMask signs(const std::int32_t* flags) {
    using Eight = float __attribute__((vector_size(32), may_alias));
    LaneMask mask = 0;
#pragma GCC unroll 4
    for (unsigned lane = 0; lane < kWarpSize; lane += 8) {
      const Eight eight = *reinterpret_cast<const Eight*>(flags + lane);
      mask |= static_cast<LaneMask>(__builtin_ia32_movmskps256(eight)) << lane;
    }
    return mask;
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
