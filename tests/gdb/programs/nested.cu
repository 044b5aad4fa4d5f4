// Grids with more structure: clusters, and launches from the device.
#include <cooperative_groups.h>

#include <cstdio>
#include <cstring>

__global__ void __cluster_dims__(2, 1, 1) swap(int* out) {
  __shared__ int tile[32];
  auto cluster = cooperative_groups::this_cluster();
  int* theirs = cluster.map_shared_rank(tile, 1 - cluster.block_rank());
  tile[threadIdx.x] = 100 * blockIdx.x + threadIdx.x;  // @fill
  cluster.sync();                                      // @meet
  int value = theirs[threadIdx.x];                     // @read
  cluster.sync();
  out[blockIdx.x] = value - threadIdx.x;
}

__global__ void child(int* out, int base) {
  int value = base + threadIdx.x;  // @child
  out[threadIdx.x] = value;        // @child_store
}

__global__ void parent(int* out) {
  int base = 40;               // @parent
  child<<<1, 2>>>(out, base);  // @launch
}

int main(int, char** argv) {
  int* out = nullptr;
  cudaMallocManaged(&out, 4 * sizeof(int));
  if (std::strcmp(argv[1], "cluster") == 0) swap<<<4, 32>>>(out);
  if (std::strcmp(argv[1], "launch") == 0) parent<<<1, 1>>>(out);
  cudaDeviceSynchronize();
  std::printf("out %d %d\n", out[0], out[1]);
}
