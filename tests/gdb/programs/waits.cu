// Each kind of wait, with the first warp waiting for the last.
#include <cooperative_groups.h>

#include <cstdio>
#include <cuda/barrier>

namespace cg = cooperative_groups;

__device__ __forceinline__ void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
}
__device__ __forceinline__ bool is_set(volatile int* flag) { return *flag != 0; }

__device__ int flags[3];

__global__ void __cluster_dims__(2) waits(int* out) {
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  const bool is_last = threadIdx.x == blockDim.x - 1;
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  __syncthreads();
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  wait_for_products();                             // @product
  barrier.arrive_and_wait();                       // @mbarrier
  cg::this_cluster().sync();                       // @cluster
  if (is_last && blockIdx.x == 1) flags[0] = 1;    // @raise
  while (!is_set(&flags[0])) __nanosleep(10);      // @inlined
  __syncthreads();                                 // @meet
  if (is_last) flags[1] = 1;
  while (flags[1] == 0) {}                         // @plain
  out[blockIdx.x] = 1;                             // @done
}

int main() {
  int* out;
  cudaMallocManaged(&out, 2 * sizeof *out);
  waits<<<2, 128>>>(out);
  cudaDeviceSynchronize();
  printf("%d\n", out[0] + out[1]);
}
