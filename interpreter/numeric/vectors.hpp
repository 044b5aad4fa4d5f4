// Arithmetic on eight values at a time, for code that is compiled both with and without AVX2.
#pragma once

#include <cstring>

#include "interpreter/base/vector_isa.hpp"
#include "interpreter/numeric/narrow_float.hpp"

namespace warpstep::numeric {

/// The compiler maps these onto whichever vector registers it has.
using EightHalves [[gnu::vector_size(16)]] = std::int16_t;
using EightInts [[gnu::vector_size(32)]] = std::int32_t;
using EightFloats [[gnu::vector_size(32)]] = float;
using EightDoubles [[gnu::vector_size(64)]] = double;

/// Four elements of each, from number `I` on, in turns.
template <std::int16_t I>
EightHalves interleaved(EightHalves a, EightHalves b) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, I, I + 8, I + 1, I + 9, I + 2, I + 10, I + 3, I + 11);
#else
  return __builtin_shuffle(a, b, EightHalves{I, I + 8, I + 1, I + 9, I + 2, I + 10, I + 3, I + 11});
#endif
}

/// std::memcpy may move 16 bytes at a time, which stalls a wider read that follows.
template <std::size_t Bytes>
void copy_vectors(void* to, const void* from) {
  using Vector [[gnu::vector_size(32), gnu::aligned(1)]] = std::int32_t;
  static_assert(Bytes % sizeof(Vector) == 0);
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Bytes / sizeof(Vector); ++i) {
    static_cast<Vector*>(to)[i] = static_cast<const Vector*>(from)[i];
  }
}

/// Compilers zero a row with `rep stos`, which takes longer to start than this does to finish.
template <class Row>
void clear_vectors(Row& row) {
  constexpr EightInts kZeros{};
#pragma GCC unroll 8
  for (std::size_t at = 0; at < sizeof row; at += sizeof kZeros) {
    copy_vectors<sizeof kZeros>(reinterpret_cast<std::byte*>(&row) + at, &kZeros);
  }
}

/// widen() and narrow() of eight f16 values, rounding to nearest. kNan32 narrows to the GPU's NaN;
/// the bits of other NaNs are left open.
struct PortableHalves {
  static void widen(const std::uint16_t* from, float* to) {
    for (unsigned i = 0; i < 8; ++i) to[i] = numeric::widen(kF16, from[i]);
  }
  static void narrow(const float* from, std::uint16_t* to) {
    for (unsigned i = 0; i < 8; ++i) {
      to[i] = static_cast<std::uint16_t>(numeric::narrow(kF16, from[i]));
    }
  }
};

/// The same by the CPU's own instructions, which compilers do not use by themselves, and for which
/// they share no builtin.
struct Avx2Halves {
  WARPSTEP_AVX2 static void widen(const std::uint16_t* from, float* to) {
    EightHalves halves;
    std::memcpy(&halves, from, sizeof halves);
    EightFloats floats;
    asm("vcvtph2ps %1, %0" : "=x"(floats) : "x"(halves));
    std::memcpy(to, &floats, sizeof floats);
  }
  WARPSTEP_AVX2 static void narrow(const float* from, std::uint16_t* to) {
    EightFloats floats;
    std::memcpy(&floats, from, sizeof floats);
    EightHalves halves;
    asm("vcvtps2ph $0, %1, %0" : "=x"(halves) : "x"(floats));
    std::memcpy(to, &halves, sizeof halves);
  }
};

template <class Work>
[[gnu::flatten]] WARPSTEP_AVX2 void run_with_avx2(const Work& work) {
  work(Avx2Halves{});
}

/// Calls `work(halves)`. Where `isa` allows, it and all that it calls in the same source file are
/// compiled for AVX2.
template <class Work>
void run_with(VectorIsa isa, const Work& work) {
  isa == VectorIsa::portable ? work(PortableHalves{}) : run_with_avx2(work);
}

}  // namespace warpstep::numeric
