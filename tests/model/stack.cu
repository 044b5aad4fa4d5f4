// Usage: stack KERNEL LIMIT. Prints the least depth at which the kernel fails, or 300.
// A limit of 0 leaves the default, and 1 first runs a kernel with a large frame.
#include <alloca.h>

#include <cstdio>
#include <cstdlib>

__device__ __noinline__ int wide(int depth) {
  volatile int frame[64];
  for (int i = 0; i < 64; i++) frame[i] = depth;
  return depth == 0 ? 0 : wide(depth - 1) + frame[depth % 64];
}
__device__ __noinline__ int thin(int depth) {
  return depth == 0 ? 1 : thin(depth - 1) * thin(0) ^ depth;
}
__device__ __noinline__ int big(int depth) {
  volatile int frame[1000];
  for (int i = 0; i < 1000; i++) frame[i] = depth;
  return frame[depth % 1000];
}
__device__ __noinline__ int small(int depth) { return depth; }
__device__ int (*table[])(int) = {small, big};

__global__ void wide_frames(int* out, int depth) { *out = wide(depth); }
__global__ void thin_frames(int* out, int depth) { *out = thin(depth); }
__global__ void allocates(int* out, int depth) {
  volatile char* bytes = (char*)alloca(depth * 16 + 16);
  for (int i = 0; i < depth * 16 + 16; i++) bytes[i] = 1;
  *out = bytes[depth];
}
__global__ void own_frame(int* out, int depth) {
  volatile int frame[500];
  for (int i = 0; i < 500; i++) frame[i] = depth;
  *out = thin(depth) + frame[depth % 500];
}
__global__ void indirect(int* out, int depth) { *out = table[depth > 0](depth); }
__global__ void bounded(int* out, int depth) { *out = big(depth); }
__global__ void big_beside_recursion(int* out, int depth) { *out = thin(depth) + big(depth); }

int main(int, char** argv) {
  void (*kernels[])(int*, int) = {wide_frames, thin_frames, allocates,           own_frame,
                                  indirect,    bounded,     big_beside_recursion};
  int* out;
  cudaMalloc(&out, sizeof *out);
  const size_t limit = atoi(argv[2]);
  if (limit == 1) bounded<<<1, 1>>>(out, 1);
  if (limit > 1) cudaDeviceSetLimit(cudaLimitStackSize, limit);
  int depth = 0;
  for (; depth < 300; depth++) {
    kernels[atoi(argv[1])]<<<1, 1>>>(out, depth);
    if (cudaDeviceSynchronize() != cudaSuccess) break;
  }
  printf("%d\n", depth);
  cudaFree(out);
}
