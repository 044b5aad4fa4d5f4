// One launch and one copy. -DUNUSED_KERNELS and -DCURAND add PTX that is never run.
#include <utility>

#ifdef CURAND
#include <curand_kernel.h>

__global__ void draw(float* out) {
  curandState state;
  curand_init(1, threadIdx.x, 0, &state);
  *out = curand_uniform(&state);
}
#endif

#ifdef UNUSED_KERNELS
#define TEN(text) text text text text text text text text text text

template <int Number>
__global__ void unused(unsigned* data) {
  unsigned x = *data;
  asm volatile(TEN(TEN("mad.lo.u32 %0, %0, %0, 12345; xor.b32 %0, %0, 678;\n")) : "+r"(x));
  *data = x + Number;
}

template <int... Numbers>
auto* all_kernels(std::integer_sequence<int, Numbers...>) {
  static void (*const kernels[])(unsigned*) = {unused<Numbers>...};
  return kernels;
}

auto* const kept = all_kernels(std::make_integer_sequence<int, UNUSED_KERNELS>());
#endif

__global__ void store(int* out) { *out = 42; }

int main() {
  int* device = nullptr;
  int result = 0;
  cudaMalloc(&device, sizeof result);
  store<<<1, 1>>>(device);
  cudaMemcpy(&result, device, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(device);
  return result != 42;
}
