// Launches that each rewrite 16 MiB: the first half compute, and the rest only move values.
#include <cstdlib>

constexpr int kCount = 4 << 20;

__global__ void blend(float* out, const float* in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = 0.5f * (in[i] + in[(i + 1) % kCount]) + (i * 2654435761u >> 12);
}

__global__ void rotate(float* out, const float* in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[(i + 100) % kCount];
}

__attribute__((noinline)) void finished(const float* result) { asm volatile("" : : "r"(result)); }

int main(int, char** argv) {
  const int launches = std::atoi(argv[1]);
  float* arrays[2];
  for (float*& array : arrays) cudaMalloc(&array, kCount * sizeof(float));
  cudaMemset(arrays[0], 0, kCount * sizeof(float));
  for (int launch = 0; launch < launches; ++launch) {
    const auto kernel = launch < launches / 2 ? blend : rotate;
    kernel<<<kCount / 256, 256>>>(arrays[1 - launch % 2], arrays[launch % 2]);
  }
  cudaDeviceSynchronize();
  finished(arrays[launches % 2]);
}
