// Compiles one handler for each of the host's vector instruction sets.
#pragma once

#include <array>

#include "interpreter/execution/row_operations.hpp"

#if defined(__clang__)
#define WARPSTEP_LANE_LOOP _Pragma("clang loop vectorize(assume_safety)")
#else
#define WARPSTEP_LANE_LOOP _Pragma("GCC ivdep")
#endif

namespace warpstep {

/// One handler for each VectorIsa.
using HandlerSet = std::array<Handler, 3>;

template <class Body>
[[gnu::flatten]] const Instruction* run_portable(WarpContext& warp, const Instruction& in) {
  return Body::template run<PortableRows>(warp, in);
}
template <class Body>
[[gnu::noinline, gnu::flatten]] WARPSTEP_AVX2 const Instruction* run_avx2(WarpContext& warp,
                                                                          const Instruction& in) {
  return Body::template run<Avx2Rows>(warp, in);
}
template <class Body>
[[gnu::flatten]] WARPSTEP_AVX512 const Instruction* run_avx512(WarpContext& warp,
                                                               const Instruction& in) {
  return Body::template run<Avx512Rows>(warp, in);
}

/// Compiles `Body::run<Rows>(warp, in)`, and all that it calls, once for each vector ISA.
template <class Body>
inline constexpr HandlerSet for_each_isa = {run_portable<Body>, run_avx2<Body>, run_avx512<Body>};

/// The same where AVX-512 would gain too little to be worth its build time.
template <class Body>
inline constexpr HandlerSet up_to_avx2 = {run_portable<Body>, run_avx2<Body>, run_avx2<Body>};

}  // namespace warpstep
