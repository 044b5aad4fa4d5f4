// In a tensor map that is built from zeros, the steps and box sizes that nothing sets are 1.
// nvcc: -gencode arch=compute_90a,code=[sm_90a,compute_90a]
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

__global__ void build_and_load(const int* matrix, void* map, int* out) {
  __shared__ alignas(128) int draft[32], tile[BOX_WIDTH * BOX_HEIGHT];
  __shared__ uint64_t full;
  draft[threadIdx.x] = 0;
  for (int row = 0; row < BOX_HEIGHT; row++) tile[row * BOX_WIDTH + threadIdx.x] = 7;
  proxy_fence();
  __syncwarp();
  if (threadIdx.x == 0) {
    SET("global_address.shared::cta.b1024.b64", "%1", "l"(matrix));
    SET("rank.shared::cta.b1024.b32", "%1", "n"(1));
    SET("box_dim.shared::cta.b1024.b32", "0, %1", "r"(BOX_WIDTH));
    SET("global_dim.shared::cta.b1024.b32", "0, %1", "r"(WIDTH));
    SET("global_dim.shared::cta.b1024.b32", "1, %1", "r"(HEIGHT));
    SET("global_stride.shared::cta.b1024.b64", "0, %1", "l"(WIDTH * sizeof(int)));
    SET("elemtype.shared::cta.b1024.b32", "%1", "n"(3));
    barrier_init(&full, 1);
    proxy_fence();
  }
  __syncwarp();
  asm volatile("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;"
               ::"l"(map), "r"(shared_address(draft)) : "memory");
  asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(map) : "memory");
  __syncwarp();
  if (threadIdx.x == 0) {
    barrier_expect(&full, 128);
    tile_load(tile, static_cast<CUtensorMap*>(map), 16, 6, &full);
  }
  barrier_wait(&full, 0);
  for (int row = 0; row < BOX_HEIGHT; row++) out[row * BOX_WIDTH + threadIdx.x] = tile[row * BOX_WIDTH + threadIdx.x];
}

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
