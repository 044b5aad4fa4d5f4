// A kernel builds a tensor map from 128 zero bytes with tensormap.replace alone, publishes it, and loads
// a tile through it. Compilers that make descriptors on the device do this.
// nvcc: -gencode arch=compute_90a,code=[sm_90a,compute_90a]
#include "built_tensor_map.cuh"

__global__ void build_and_load(const int* matrix, void* map, int* out) {
  __shared__ alignas(128) int draft[32], tile[BOX_WIDTH * BOX_HEIGHT];
  __shared__ uint64_t full;
  draft[threadIdx.x] = 0;
  __syncwarp();
  if (threadIdx.x == 0) {
    SET("global_address.shared::cta.b1024.b64", "%1", "l"(matrix));
    SET("rank.shared::cta.b1024.b32", "%1", "n"(1));
    SET("box_dim.shared::cta.b1024.b32", "0, %1", "r"(BOX_WIDTH));
    SET("box_dim.shared::cta.b1024.b32", "1, %1", "r"(BOX_HEIGHT));
    SET("global_dim.shared::cta.b1024.b32", "0, %1", "r"(WIDTH));
    SET("global_dim.shared::cta.b1024.b32", "1, %1", "r"(HEIGHT));
    SET("global_stride.shared::cta.b1024.b64", "0, %1", "l"(WIDTH * sizeof(int)));
    SET("element_stride.shared::cta.b1024.b32", "0, %1", "r"(1));
    SET("element_stride.shared::cta.b1024.b32", "1, %1", "r"(1));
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
    barrier_expect(&full, sizeof tile);
    tile_load(tile, static_cast<CUtensorMap*>(map), 16, 6, &full);  // Two of its rows lie outside.
  }
  barrier_wait(&full, 0);
  for (int row = 0; row < BOX_HEIGHT; row++) out[row * BOX_WIDTH + threadIdx.x] = tile[row * BOX_WIDTH + threadIdx.x];
}
