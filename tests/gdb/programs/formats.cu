// Narrow floats and containers.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <mma.h>
#include <thrust/device_vector.h>

#include <cuda/std/span>

using namespace nvcuda;

__global__ void formats(cuda::std::span<float> values, __nv_bfloat16* brains) {
  __shared__ float2 grid[2][3];
  __half narrow = 4.5f;
  __nv_bfloat16 brain = -2.5f;
  __half2 pair = __floats2half2_rn(1, 0.25f);
  __nv_fp8_e4m3 tiny(1.75f);
  __nv_fp8x4_e5m2 four(make_float4(1, -2, 0.5f, 57344));
  cuda::std::span<float, 2> front(values.data(), 2);
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
  wmma::fill_fragment(sums, 3.0f);
  for (int i = 0; i < 6; ++i) grid[i / 3][i % 3] = make_float2(i, -i);
  brains[threadIdx.x] = threadIdx.x * 0.5f;
  float scaled = values[threadIdx.x % 5] * 2;
  __syncthreads();  // @ready
  brains[threadIdx.x] = scaled + front[0];
}

int main() {
  const float initial[] = {1, 2.5f, NAN, -4, INFINITY};
  thrust::device_vector<float> values(initial, initial + 5);
  __nv_bfloat16* brains;
  __half on_host = 0.125f;
  cudaMalloc(&brains, 128 * sizeof *brains);
  formats<<<1, 64>>>({values.data().get(), values.size()}, brains);  // @launch
  cudaFree(brains);
}
