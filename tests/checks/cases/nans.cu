#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

#include <cmath>
#include <cstdint>

#include "case.cuh"

/// A case that is one kernel, which gets room for its results, and a zero that no compiler sees.
#define FLOAT_CASE(name, Type, threads)                                          \
  template <bool Fixed>                                                          \
  __global__ void name(Type* out, float zero);                                   \
  CASE(name) { name<Fixed><<<1, threads>>>(reinterpret_cast<Type*>(zeros()), 0); } \
  template <bool Fixed>                                                          \
  __global__ void name(Type* out, float zero)

// case masked_row: nan +nan | of -inf and -inf makes a NaN
// fix: all masked
FLOAT_CASE(masked_row, float, 32) {
  const float score = zero != 0 ? 1 : -INFINITY;
  float most = score;
  for (int step = 16; step != 0; step /= 2) most = fmaxf(most, __shfl_xor_sync(kAll, most, step));
  if (Fixed && most == -INFINITY) most = 0;
  const float shifted = score - most;  // here
  out[threadIdx.x] = expf(shifted);    // here
}

// case online_softmax_with_masks: none +nan
FLOAT_CASE(online_softmax_with_masks, float, 32) {
  float most = -INFINITY, sum = 0;
  for (int column = 0; column < 32; ++column) {
    const float score = column <= threadIdx.x ? 50 * column + zero : -INFINITY;
    const float next = fmaxf(most, score);
    sum = sum * expf(most - next) + expf(score - next);
    most = next;
    out[32 + threadIdx.x] = score;
  }
  out[threadIdx.x] = most + logf(sum);
}

// case poles_and_constants: none +nan
FLOAT_CASE(poles_and_constants, float, 1) {
  out[0] = 1 / zero;
  out[1] = logf(zero);
  out[2] = __log2f(zero);
  out[3] = rsqrtf(zero);
  out[4] = zero + INFINITY;
  out[5] = NAN;
  out[6] = fmaxf(zero / zero, 1);
  const float huge = (zero + 1e30f) * 1e30f;
  out[7] = huge > 0 ? -INFINITY : huge;
}

// case nan_from_the_host: none +nan
__global__ void scale(float* values) { values[threadIdx.x] *= 2; }
CASE(nan_from_the_host) {
  int* values = allocate();
  cudaMemset(values, 0xff, kBytes);
  scale<<<1, 32>>>(reinterpret_cast<float*>(values));
}

// case unshifted_softmax: nan +nan | of inf and inf makes a NaN
// fix: subtracting the maximum
FLOAT_CASE(unshifted_softmax, float, 1) {
  const float weight = expf(zero + (Fixed ? 0 : 100));  // here
  const float share = weight / (weight + 1);            // here
  out[0] = share;
}

// case too_large_for_a_half: nan +nan | of 70000 overflows to an infinity
// fix: wider type
FLOAT_CASE(too_large_for_a_half, __half2, 32) {
  out[threadIdx.x] = __floats2half2_rn(1, zero + (threadIdx.x == 9 && !Fixed ? 70000 : 1));  // here
}

// case outside_the_domain: nan +nan | makes a NaN
// fix: domain
FLOAT_CASE(outside_the_domain, float, 1) {
  const float root = powf(zero + (Fixed ? 2 : -2), zero + 0.3f);  // here
  out[0] = root;
}

// case through_memory_and_types: nan +nan | sqrt.rn.f64 of -1
// fix: domain
__device__ __noinline__ float pick(const double* values, int index) { return values[index]; }
FLOAT_CASE(through_memory_and_types, float, 64) {
  __shared__ __nv_bfloat16 tile[64];
  double own[4] = {};
  own[threadIdx.x % 4] = sqrt(zero + (threadIdx.x == 5 && !Fixed ? -1.0 : 1.0));  // here
  tile[threadIdx.x] = pick(own, threadIdx.x % 4);
  __syncthreads();
  const float other = __shfl_xor_sync(kAll, -__bfloat162float(tile[63 - threadIdx.x]), 1);
  out[threadIdx.x] = other;  // here
}

// case sum_by_atomics: nan +nan | overflows to an infinity
// fix: wider type
FLOAT_CASE(sum_by_atomics, float, 32) {
  atomicAdd(out, zero + (Fixed ? 1e36f : 1e38f));  // here
}

template <class Sum>
__device__ void square(Sum* out, const __half* tile) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, __half, row_major> a;
  fragment<matrix_b, 16, 16, 16, __half, col_major> b;
  fragment<accumulator, 16, 16, 16, Sum> sums;
  __syncwarp();
  fill_fragment(sums, 0);
  load_matrix_sync(a, tile, 16);
  load_matrix_sync(b, tile, 16);
  mma_sync(sums, a, b, sums);
  store_matrix_sync(out, sums, 16, mem_row_major);
}

// case half_accumulator: nan +nan | f16.f16 overflows to an infinity
// fix: wider type
FLOAT_CASE(half_accumulator, __half, 32) {
  __shared__ __align__(32) __half tile[256];
  for (int at = threadIdx.x; at < 256; at += 32) tile[at] = zero + (Fixed ? 60 : 70);
  square(out, tile);
}

// case nan_through_a_product: nan +nan | div.rn.f32 of 0 and 0
// fix: sum of zero
FLOAT_CASE(nan_through_a_product, float, 32) {
  __shared__ __align__(32) __half tile[256];
  for (int at = threadIdx.x; at < 256; at += 32) {
    tile[at] = zero / (at == 77 && !Fixed ? zero : 1);  // here
  }
  square(out, tile);
}

/// The first results of a 64 by 16 tile times its own first 8 rows.
__device__ void multiply_in_warpgroup(float* out, const __half* tile) {
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  const uint64_t descriptor = __cvta_generic_to_shared(tile) >> 4 | 8ULL << 16 | 16ULL << 32;
  float d[4] = {};
  asm volatile(
      "wgmma.fence.sync.aligned;"
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;"
      "wgmma.commit_group.sync.aligned;"
      "wgmma.wait_group.sync.aligned 0;"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "l"(descriptor)
      : "memory");
  out[threadIdx.x] = d[0];
}

// case infinity_times_zero_in_a_warpgroup: nan +nan | wgmma.mma_async
// fix: all masked
FLOAT_CASE(infinity_times_zero_in_a_warpgroup, float, 128) {
  __shared__ __align__(128) __half tile[1024];
  for (int at = threadIdx.x; at < 1024; at += 128) tile[at] = at == 512 && !Fixed ? INFINITY : zero;
  multiply_in_warpgroup(out, tile);
}

// case nan_through_a_warpgroup: nan +nan | sqrt.rn.f32 of -1
// fix: domain
FLOAT_CASE(nan_through_a_warpgroup, float, 128) {
  __shared__ __align__(128) __half tile[1024];
  for (int at = threadIdx.x; at < 1024; at += 128) {
    tile[at] = sqrtf(at == 512 && !Fixed ? zero - 1 : zero);  // here
  }
  multiply_in_warpgroup(out, tile);
}

// case stored_in_bulk: nan +nan | sqrt.rn.f32 of -1
// fix: domain
FLOAT_CASE(stored_in_bulk, float, 32) {
  __shared__ __align__(16) float tile[32];
  tile[threadIdx.x] = sqrtf(threadIdx.x == 21 && !Fixed ? zero - 1 : zero);  // here
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (threadIdx.x != 0) return;
  asm volatile(
      "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 128;"
      "cp.async.bulk.commit_group;"
      "cp.async.bulk.wait_group 0;" ::"l"(out),
      "r"(static_cast<unsigned>(__cvta_generic_to_shared(tile)))
      : "memory");
}
