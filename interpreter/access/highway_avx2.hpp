// Highway's AVX2 operations, for the handlers that are compiled for AVX2 or better.
//
// A handler is chosen once for the CPU, and each calls the next directly, so Highway's own dispatch
// is not used: it is compiled for this one target, whatever the build's flags.
#pragma once

#define HWY_COMPILE_ONLY_STATIC
#define HWY_BASELINE_TARGETS HWY_AVX2
// WARPSTEP_AVX2 lacks these, and a function can inline only what needs no more than it has.
#define HWY_DISABLE_PCLMUL_AES
#include <hwy/highway.h>

#include "interpreter/execution/row_operations.hpp"

namespace warpstep {

namespace avx2 = hwy::N_AVX2;

inline constexpr avx2::Full256<std::uint32_t> kEightWords;
inline constexpr avx2::Full128<std::uint32_t> kFourWords;

WARPSTEP_AVX2 inline EightWords words_of(avx2::Vec256<std::uint32_t> vector) {
  return reinterpret_cast<EightWords>(vector.raw);
}

/// Eight words from the 32 bytes at `memory`, in the order that `picks` give. Each is below 8.
WARPSTEP_AVX2 inline EightWords pick_eight(const void* memory, EightWords picks) {
  const avx2::Vec256<std::uint32_t> indices{reinterpret_cast<__m256i>(picks)};
  return words_of(
      avx2::TableLookupLanes(avx2::LoadU(kEightWords, static_cast<const std::uint32_t*>(memory)),
                             avx2::IndicesFromVec(kEightWords, indices)));
}

}  // namespace warpstep
