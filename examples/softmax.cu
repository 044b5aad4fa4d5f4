// Four layers, each of which scales 256 scores, and then a softmax. Its result is NaN.
#include <cmath>
#include <cstdio>

constexpr int kCount = 256;

__global__ void scale(float* out, const float* in, float factor) {
  out[threadIdx.x] = in[threadIdx.x] * factor;
}

__global__ void exponentiate(float* out, const float* in, float largest) {
#ifdef FIXED
  float score = in[threadIdx.x] - largest;
#else
  float score = in[threadIdx.x];
#endif
  out[threadIdx.x] = expf(score);
}

__global__ void add_up(float* total, const float* in) {
  float sum = in[threadIdx.x];
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_down_sync(~0u, sum, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

__global__ void normalise(float* values, const float* total) {
  values[threadIdx.x] /= *total;
}

int main() {
  float host[kCount], *first, *second, *total;
  for (int i = 0; i < kCount; ++i) host[i] = i == 77 ? 6.0f : 0.01f * i;
  cudaMalloc(&first, sizeof host);
  cudaMalloc(&second, sizeof host);
  cudaMalloc(&total, sizeof *total);
  cudaMemcpy(first, host, sizeof host, cudaMemcpyHostToDevice);
  cudaMemset(total, 0, sizeof *total);
  for (int layer = 0; layer < 4; ++layer) scale<<<1, kCount>>>(first, first, 2.0f);
  exponentiate<<<1, kCount>>>(second, first, 96.0f);
  add_up<<<1, kCount>>>(total, second);
  normalise<<<1, kCount>>>(second, total);
  cudaMemcpy(host, second, sizeof host, cudaMemcpyDeviceToHost);
  printf("%g\n", host[77]);
  cudaFree(first);
  cudaFree(second);
  cudaFree(total);
}
