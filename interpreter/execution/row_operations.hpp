// The few operations on whole registers that compilers do not vectorise by themselves. They use
// vector types and builtins, because <immintrin.h> would add half a second to every file's build.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpreter/base/lanes.hpp"
#include "interpreter/base/vector_isa.hpp"
#include "interpreter/code/instruction.hpp"
#include "interpreter/numeric/vectors.hpp"

namespace warpstep {

alignas(64) inline constexpr Lanes<LaneMask> kLaneBits = [] {
  Lanes<LaneMask> bits{};
  for (unsigned lane = 0; lane < kWarpSize; ++lane) bits[lane] = lane_bit(lane);
  return bits;
}();

// After the type, clang would ignore the alignment. `auto` drops it too.
using EightWords [[gnu::vector_size(32), gnu::may_alias, gnu::aligned(4)]] = std::uint32_t;
using FourWides [[gnu::vector_size(32), gnu::may_alias, gnu::aligned(4)]] = std::uint64_t;
using SixteenWords [[gnu::vector_size(64), gnu::may_alias, gnu::aligned(4)]] = std::uint32_t;
using RowOfEights =
    EightWords[4];  // NOLINT(*-avoid-c-arrays): std::array would drop the attributes

/// Whether all 32 lanes, active or not, hold the same value.
template <class T>
bool is_uniform(const T* cells) {
  T differences = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) differences |= cells[lane] ^ cells[0];
  return differences == 0;
}

/// Rows are aligned to 64 bytes. Each ISA writes them in its widest vectors, since a read that
/// spans two recent writes waits until both have reached the cache.
struct PortableRows {
  static constexpr bool kHasAvx2 = false;
  static constexpr bool kHasAvx512 = false;

  /// All 32 cells, to or from memory that need not be aligned.
  template <class Cell>
  static void copy(Cell* __restrict to, const Cell* __restrict from) {
    numeric::copy_vectors<sizeof(Lanes<Cell>)>(to, from);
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

  /// See kApart.
  template <Handler Body>
  [[gnu::noinline, gnu::flatten]] WARPSTEP_AVX2 static const Instruction* apart(
      WarpContext& warp, const Instruction& in) {
    return Body(warp, in);
  }

  WARPSTEP_AVX2 static void set(std::uint32_t* row, const RowOfEights& values,
                                LaneMask lanes = kAllLanes) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < 4; ++i) {
      const EightWords own = reinterpret_cast<const EightWords*>(kLaneBits.data())[i];
      EightWords& cells = reinterpret_cast<EightWords*>(row)[i];
      cells = (own & lanes) == own ? values[i] : cells;
    }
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

  WARPSTEP_AVX2 static LaneMask signs(const std::int32_t* flags) {
    using Eight = float __attribute__((vector_size(32), may_alias));
    // Packing them first takes fewer instructions, but a branch would wait twice as long.
    std::array<LaneMask, 4> parts{};
#pragma GCC unroll 4
    for (unsigned group = 0; group < 4; ++group) {
      const Eight eight = reinterpret_cast<const Eight*>(flags)[group];
      parts[group] = static_cast<LaneMask>(__builtin_ia32_movmskps256(eight)) << 8 * group;
    }
    return (parts[0] | parts[1]) | (parts[2] | parts[3]);
  }

  WARPSTEP_AVX2 static LaneMask wide_signs(const std::int64_t* flags) {
    using Four = double __attribute__((vector_size(32), may_alias));
    LaneMask mask = 0;
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < kWarpSize; lane += 4) {
      const Four four = *reinterpret_cast<const Four*>(flags + lane);
      mask |= static_cast<LaneMask>(__builtin_ia32_movmskpd256(four)) << lane;
    }
    return mask;
  }
};

struct Avx512Rows : Avx2Rows {
  static constexpr bool kHasAvx512 = true;

  template <Handler Body>
  [[gnu::noinline, gnu::flatten]] WARPSTEP_AVX512 static const Instruction* apart(
      WarpContext& warp, const Instruction& in) {
    return Body(warp, in);
  }

  template <class Cell>
  WARPSTEP_AVX512 static void copy(Cell* __restrict to, const Cell* __restrict from) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < sizeof(Lanes<Cell>) / sizeof(SixteenWords); ++i) {
      reinterpret_cast<SixteenWords*>(to)[i] = reinterpret_cast<const SixteenWords*>(from)[i];
    }
  }

  WARPSTEP_AVX512 static void set(std::uint32_t* row, const RowOfEights& values,
                                  LaneMask lanes = kAllLanes) {
#pragma GCC unroll 2
    for (std::size_t i = 0; i < 2; ++i) {
      // Compilers share no builtin for this, and go through memory for the generic ways.
      SixteenWords joined;
      asm("vinserti64x4 $1, %2, %g1, %0"
          : "=v"(joined)
          : "v"(values[2 * i]), "vm"(values[2 * i + 1]));
      const SixteenWords own = reinterpret_cast<const SixteenWords*>(kLaneBits.data())[i];
      SixteenWords& cells = reinterpret_cast<SixteenWords*>(row)[i];
      cells = (own & lanes) != 0 ? joined : cells;
    }
  }

  WARPSTEP_AVX512 static void permute(std::uint32_t* to, const std::uint32_t* from,
                                      const std::uint32_t* lanes) {
    const SixteenWords low = reinterpret_cast<const SixteenWords*>(from)[0];
    const SixteenWords high = reinterpret_cast<const SixteenWords*>(from)[1];
#pragma GCC unroll 2
    for (std::size_t i = 0; i < 2; ++i) {
      SixteenWords picked = reinterpret_cast<const SixteenWords*>(lanes)[i];
      asm("vpermi2d %2, %1, %0" : "+v"(picked) : "v"(low), "v"(high));
      reinterpret_cast<SixteenWords*>(to)[i] = picked;
    }
  }

  WARPSTEP_AVX512 static LaneMask signs(const std::int32_t* flags) {
    using Sixteen = int __attribute__((vector_size(64), may_alias));
    const auto* halves = reinterpret_cast<const Sixteen*>(flags);
    return __builtin_ia32_cvtd2mask512(halves[0]) |
           static_cast<LaneMask>(__builtin_ia32_cvtd2mask512(halves[1])) << 16;
  }
};

/// `Body` and all that it calls, compiled for AVX2 or better as a function of its own.
template <class Rows, Handler Body>
inline constexpr Handler kApart = Rows::template apart<Body>;

}  // namespace warpstep
