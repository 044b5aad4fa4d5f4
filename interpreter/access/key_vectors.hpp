// Tests on all 32 keys of an address at once. They use vector types, because compilers make twice
// the code of the plain loops.
#pragma once

#include <cstdint>
#include <type_traits>

#include "interpreter/execution/row_operations.hpp"

namespace warpstep {

WARPSTEP_AVX2 inline bool is_zero(const EightWords& bits, Avx2Rows /*isa*/) {
  using Four = long long __attribute__((vector_size(32)));
  return __builtin_ia32_ptestz256(reinterpret_cast<Four>(bits), reinterpret_cast<Four>(bits)) != 0;
}

inline bool is_zero(const EightWords& bits, PortableRows /*isa*/) {
  const auto pairs = reinterpret_cast<FourWides>(bits);
  return (pairs[0] | pairs[1] | pairs[2] | pairs[3]) == 0;
}

/// Whether each key is `step` more than the one before, wrapping round.
template <class Isa, unsigned Count = kWarpSize, class Key>
[[gnu::always_inline]] inline bool steps_by(const Key* keys, unsigned step) {
  using Vector [[gnu::vector_size(32)]] = std::make_unsigned_t<Key>;
  constexpr unsigned kLanes = sizeof(Vector) / sizeof(Key);
  Vector lanes = {};
#pragma GCC unroll 8
  for (unsigned lane = 0; lane < kLanes; ++lane) lanes[lane] = lane;
  Vector expected = lanes * step + static_cast<std::make_unsigned_t<Key>>(keys[0]);
  Vector strays = {};
#pragma GCC unroll 8
  for (unsigned lane = 0; lane < Count; lane += kLanes) {
    strays |= *reinterpret_cast<const Vector*>(keys + lane) ^ expected;
    expected += kLanes * step;
  }
  return is_zero(reinterpret_cast<EightWords>(strays), Isa{});
}

/// The low or the high words of eight wide ones, in two shuffles that are one instruction each.
template <unsigned Half>
[[gnu::always_inline]] inline void take_halves(const FourWides& a, const FourWides& b,
                                               EightWords& halves) {
  using Floats = float __attribute__((vector_size(32)));
#if defined(__clang__)
  const auto mixed = reinterpret_cast<FourWides>(__builtin_shufflevector(
      reinterpret_cast<Floats>(a), reinterpret_cast<Floats>(b), Half, Half + 2, Half + 8, Half + 10,
      Half + 4, Half + 6, Half + 12, Half + 14));
  halves = reinterpret_cast<EightWords>(__builtin_shufflevector(mixed, mixed, 0, 2, 1, 3));
#else
  const auto mixed = reinterpret_cast<FourWides>(
      __builtin_shuffle(reinterpret_cast<Floats>(a), reinterpret_cast<Floats>(b),
                        EightWords{0, 2, 8, 10, 4, 6, 12, 14} + Half));
  halves = reinterpret_cast<EightWords>(__builtin_shuffle(mixed, FourWides{0, 2, 1, 3}));
#endif
}

/// How far eight keys lie above `least`. What 32 bits do not hold is ORed into `overflows`.
template <class Key>
[[gnu::always_inline]] inline void distances_of_eight(const Key* keys, Key least,
                                                      EightWords& distances,
                                                      EightWords& overflows) {
  if constexpr (sizeof(Key) == 8) {
    const FourWides a = reinterpret_cast<const FourWides*>(keys)[0] - least;
    const FourWides b = reinterpret_cast<const FourWides*>(keys)[1] - least;
    EightWords high;
    take_halves<0>(a, b, distances);
    take_halves<1>(a, b, high);
    overflows |= high;
  } else {
    distances = *reinterpret_cast<const EightWords*>(keys) - static_cast<std::uint32_t>(least);
  }
}

/// Writes how far each of the lanes' keys lies above `least`, shifted left, and 0 for other lanes.
/// False if one lies further than `span`, or has one of the `forbidden` bits in its distance.
template <class Isa, class Key>
[[gnu::always_inline]] inline bool measure_keys(const Key* keys, LaneMask lanes, Key least,
                                                std::uint32_t span, std::uint32_t forbidden,
                                                unsigned shift, std::uint32_t* offsets) {
  EightWords strays = {};
  EightWords bits = {};
  EightWords furthest = {};
#pragma GCC unroll 4
  for (unsigned lane = 0; lane < kWarpSize; lane += 8) {
    const EightWords own = *reinterpret_cast<const EightWords*>(&kLaneBits[lane]);
    const auto counts = reinterpret_cast<EightWords>((own & lanes) == own);
    EightWords distances;
    EightWords overflows = {};
    distances_of_eight(keys + lane, least, distances, overflows);
    distances &= counts;
    strays |= overflows & counts;
    bits |= distances;
    furthest = distances > furthest ? distances : furthest;
    *reinterpret_cast<EightWords*>(offsets + lane) = distances << shift;
  }
  const EightWords spans = EightWords{} + span;
  strays |= (bits & forbidden) | ((furthest > spans ? furthest : spans) ^ spans);
  return is_zero(strays, Isa{});
}

}  // namespace warpstep
