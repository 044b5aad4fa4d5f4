// What a kernel's registers and shared memory allow: attributes, occupancy and refused launches.
#include <cstdio>

template <int Live>
__device__ void mix(unsigned* out, int rounds) {
  unsigned state[Live], sum = 0;
#pragma unroll
  for (int i = 0; i < Live; i++) state[i] = threadIdx.x + i;
  for (int round = 0; round < rounds; round++)
#pragma unroll
    for (int i = 0; i < Live; i++) state[i] = state[i] * state[(i + 1) % Live] + round;
#pragma unroll
  for (int i = 0; i < Live; i++) sum |= state[i];
  out[threadIdx.x] = sum;
}

__global__ void light(unsigned* out, int rounds) { mix<2>(out, rounds); }
__global__ void medium(unsigned* out, int rounds) { mix<64>(out, rounds); }
__global__ void heavy(unsigned* out, int rounds) { mix<150>(out, rounds); }
__global__ void __launch_bounds__(512) bounded(unsigned* out, int rounds) { mix<150>(out, rounds); }
__global__ void __maxnreg__(80) capped(unsigned* out, int rounds) { mix<150>(out, rounds); }

__global__ void tiled(unsigned* out, int rounds) {
  __shared__ unsigned tile[5000];
  tile[threadIdx.x] = rounds;
  __syncthreads();
  out[threadIdx.x] = tile[0];
}

using Kernel = void (*)(unsigned*, int);

int resident(Kernel kernel, int threads, int shared) {
  int blocks = -1;
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared);
  return blocks;
}

void describe(const char* name, Kernel kernel, unsigned* out) {
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, kernel);
  printf("%s: at most %d threads\n  resident:", name, attributes.maxThreadsPerBlock);
  for (int threads : {1, 96, 256, 416, 1024}) printf(" %d", resident(kernel, threads, 0));
  printf("\n  with shared memory:");
  for (int shared : {1, 6272, 6273, 28000, 49152}) printf(" %d", resident(kernel, 32, shared));
  printf("\n  launches:");
  for (int threads : {attributes.maxThreadsPerBlock, attributes.maxThreadsPerBlock + 1, 1024}) {
    kernel<<<1, threads>>>(out, 1);
    printf(" %d", cudaGetLastError());
  }
  printf("\n  cooperative:");
  int rounds = 1;
  void* arguments[] = {&out, &rounds};
  const int most = 132 * resident(kernel, 256, 0);
  for (int blocks : {most, most + 1}) {
    printf(" %d", cudaLaunchCooperativeKernel((void*)kernel, blocks, 256, arguments));
  }
  printf("\n  with carve-outs:");
  for (int percent : {0, 10, 50, 100}) {
    cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, percent);
    printf(" %d %d,", resident(kernel, 32, 0), resident(kernel, 32, 9000));
  }
  cudaGetLastError();
  printf("\n  ends with %d\n", cudaDeviceSynchronize());
}

int main() {
  unsigned* out;
  cudaMalloc(&out, 1024 * sizeof *out);
  describe("light", light, out);
  describe("medium", medium, out);
  describe("heavy", heavy, out);
  describe("bounded", bounded, out);
  describe("capped", capped, out);
  describe("tiled", tiled, out);
  cudaFree(out);
}
