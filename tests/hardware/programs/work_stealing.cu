// Clusters take over those that have not started. Each block's work must be done exactly once.
#include <cstdio>
#include <cuda/ptx>

namespace ptx = cuda::ptx;

constexpr unsigned kCluster = 2, kWidth = 600, kHeight = 2;

__device__ unsigned visits[kHeight][kWidth], started;

__device__ void meet() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

__global__ void __cluster_dims__(kCluster) steal() {
  __shared__ uint4 response;
  __shared__ uint64_t barrier;
  const unsigned rank = blockIdx.x % kCluster;
  const bool leads = threadIdx.x == 0;
  if (leads) ptx::mbarrier_init(&barrier, 1), atomicAdd(&started, 1);
  for (unsigned x = blockIdx.x, y = blockIdx.y, phase = 0;; phase ^= 1) {
    if (leads)
      ptx::mbarrier_arrive_expect_tx(ptx::sem_relaxed, ptx::scope_cluster, ptx::space_shared,
                                     &barrier, 16);
    ptx::fence_proxy_async();
    meet();
    if (leads && rank == 0) ptx::clusterlaunchcontrol_try_cancel_multicast(&response, &barrier);
    if (leads) ++visits[y][x];
#ifndef NO_WAIT
    while (!ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cluster, &barrier, phase)) {
    }
#endif
    if (!ptx::clusterlaunchcontrol_query_cancel_is_canceled(response)) break;
    const unsigned before = y * kWidth + x;
    x = ptx::clusterlaunchcontrol_query_cancel_get_first_ctaid_x<unsigned>(response) + rank;
    y = ptx::clusterlaunchcontrol_query_cancel_get_first_ctaid_y<unsigned>(response);
    if (y * kWidth + x <= before) __trap();  // CUB's scan relies on rising indices
    __syncthreads();
  }
  meet();
}

int main() {
  // So much shared memory that a multiprocessor holds one block.
  cudaFuncSetAttribute(steal, cudaFuncAttributeMaxDynamicSharedMemorySize, 200 << 10);
  steal<<<dim3(kWidth, kHeight), 32, 200 << 10>>>();
  static unsigned seen[kHeight * kWidth];
  unsigned blocks = 0, wrong = 0;
  cudaMemcpyFromSymbol(seen, visits, sizeof seen);
  cudaMemcpyFromSymbol(&blocks, started, sizeof blocks);
  for (unsigned count : seen) wrong += count != 1;
  printf("%u wrong, %s stolen\n", wrong, blocks < kWidth * kHeight ? "some" : "none");
}
