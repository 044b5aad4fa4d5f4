// For kernels that build a tensor map themselves, and load a tile through it.
#pragma once

#include <cstdint>
#include <cstdio>
#include <vector>
#include <cuda.h>

__device__ unsigned shared_address(const void* p) { return unsigned(__cvta_generic_to_shared(p)); }

__device__ void barrier_init(uint64_t* bar, unsigned count) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(bar)), "r"(count) : "memory");
}

__device__ void barrier_expect(uint64_t* bar, unsigned bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(bar)), "r"(bytes) : "memory");
}

__device__ void barrier_wait(uint64_t* bar, unsigned parity) {
  for (unsigned done = 0; !done;)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(shared_address(bar)), "r"(parity) : "memory");
}

__device__ void proxy_fence() { asm volatile("fence.proxy.async;" ::: "memory"); }

__device__ void tile_load(void* to, const CUtensorMap* map, int x, int y, uint64_t* bar) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.tile.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
               ::"r"(shared_address(to)), "l"(map), "r"(x), "r"(y), "r"(shared_address(bar)) : "memory");
}

int* device_ints(int count, int first, int step) {
  std::vector<int> values(count);
  for (int i = 0; i < count; i++) values[i] = first + i * step;
  int* device;
  cudaMalloc(&device, count * sizeof(int));
  cudaMemcpy(device, values.data(), count * sizeof(int), cudaMemcpyHostToDevice);
  return device;
}

constexpr int WIDTH = 64, HEIGHT = 8, BOX_WIDTH = 32, BOX_HEIGHT = 4;

#define SET(field, operands, ...) \
  asm volatile("tensormap.replace.tile." field " [%0], " operands ";" ::"r"(shared_address(draft)), __VA_ARGS__ : "memory")

__global__ void build_and_load(const int* matrix, void* map, int* out);

int main() {
  int *matrix = device_ints(WIDTH * HEIGHT, 0, 1), *out = device_ints(BOX_WIDTH * BOX_HEIGHT, -1, 0), *map = device_ints(32, 0, 0);
  build_and_load<<<1, 32>>>(matrix, map, out);
  int tile[BOX_HEIGHT][BOX_WIDTH] = {};
  cudaError_t error = cudaMemcpy(tile, out, sizeof tile, cudaMemcpyDeviceToHost);
  printf("%s\n", cudaGetErrorName(error));
  for (auto& row : tile) printf("%d %d .. %d\n", row[0], row[1], row[BOX_WIDTH - 1]);
  cudaFree(matrix);
  cudaFree(out);
  cudaFree(map);
  return error != cudaSuccess;
}
