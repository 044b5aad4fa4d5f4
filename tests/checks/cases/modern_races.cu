#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cuda/barrier>
#include <cuda/pipeline>

#include "case.cuh"

#pragma nv_diag_suppress static_var_with_dynamic_init
namespace cg = cooperative_groups;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

template <class... Arguments>
void launch_cluster(void (*kernel)(Arguments...), Arguments... arguments) {
  cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config{4, 32, 0, nullptr, &attribute, 1};
  cudaLaunchKernelEx(&config, kernel, arguments...);
}

// case write_between_arrive_and_wait: race
// fix: before the arrival
KERNEL_CASE(write_between_arrive_and_wait, 1, 64) {
  __shared__ Barrier barrier;
  __shared__ int tile[64];
  if (threadIdx.x == 0) init(&barrier, 64);
  __syncthreads();
  if (Fixed) tile[threadIdx.x] = 1;
  auto token = barrier.arrive();
  if (!Fixed) tile[threadIdx.x] = 1;  // here
  barrier.wait(std::move(token));
  data[threadIdx.x] = tile[63 - threadIdx.x];  // here
}

// case pipeline_one_stage_behind: race | asynchronous
// fix: cp.async.wait_group
KERNEL_CASE(pipeline_one_stage_behind, 1, 64) {
  __shared__ int tiles[2][64];
  auto pipeline = cuda::make_pipeline();
  const int t = threadIdx.x;
  int sum = 0;
  tiles[0][t] = tiles[1][t] = 0;
  for (int stage = 0; stage < 6; ++stage) {
    __syncthreads();
    cuda::memcpy_async(&tiles[stage % 2][t], &data[stage * 64 + t], cuda::aligned_size_t<4>(4), pipeline);  // here
    pipeline.producer_commit();
    cuda::pipeline_consumer_wait_prior<Fixed ? 1 : 2>(pipeline);
    __syncthreads();
    sum += tiles[(stage + 1) % 2][63 - t];  // here
  }
  cuda::pipeline_consumer_wait_prior<0>(pipeline);
  fresh[t] = sum;
}

// case bulk_copy_read_early: race | asynchronous
// fix: on the copy's mbarrier
KERNEL_CASE(bulk_copy_read_early, 1, 64) {
  __shared__ Barrier barrier;
  __shared__ alignas(16) int tile[64];
  tile[threadIdx.x] = 0;
  if (threadIdx.x == 0) init(&barrier, 64);
  __syncthreads();
  if (threadIdx.x == 0) cuda::memcpy_async(tile, data, cuda::aligned_size_t<16>(sizeof tile), barrier);  // here
  if (Fixed) barrier.arrive_and_wait();
  __syncthreads();
  fresh[threadIdx.x] = tile[threadIdx.x];  // here
  barrier.arrive_and_wait();
}

// case peer_read_after_block_barrier: race | another block
// fix: cluster.sync()
template <bool Fixed>
__global__ void read_peer(int* out) {
  __shared__ int tile[32];
  const cg::cluster_group cluster = cg::this_cluster();
  tile[threadIdx.x] = 0;
  cluster.sync();
  tile[threadIdx.x] = blockIdx.x;  // here
  Fixed ? cluster.sync() : __syncthreads();
  out[blockIdx.x * 32 + threadIdx.x] = cluster.map_shared_rank(tile, cluster.block_rank() ^ 1)[threadIdx.x];  // here
  cluster.sync();
}
CASE(peer_read_after_block_barrier) { launch_cluster(read_peer<Fixed>, allocate()); }

// case peer_has_ended: race | the end of block
// fix: Synchronise the cluster
template <bool Fixed>
__global__ void outlive_peer(int* out) {
  __shared__ int value;
  const cg::cluster_group cluster = cg::this_cluster();
  if (threadIdx.x == 0) value = 1;
  cluster.sync();
  out[blockIdx.x * 32 + threadIdx.x] = *cluster.map_shared_rank(&value, cluster.block_rank() ^ 1);  // here
  if (Fixed) cluster.sync();
}
CASE(peer_has_ended) { launch_cluster(outlive_peer<Fixed>, allocate()); }

// case owner_may_end_first: race | the end of block
// fix: Synchronise the cluster
template <bool Fixed>
__global__ void visit_later_block(int* out) {
  __shared__ int value;
  const cg::cluster_group cluster = cg::this_cluster();
  if (threadIdx.x == 0) value = 1;
  cluster.sync();
  if (cluster.block_rank() == 1) out[blockIdx.x * 32 + threadIdx.x] = *cluster.map_shared_rank(&value, 0);  // here
  // This keeps the owner for longer, and orders nothing.
  for (int turn = 0; cluster.block_rank() == 0 && turn < 100; ++turn) {
    if (*static_cast<volatile int*>(out + 999) != 0) break;
  }
  if (Fixed) asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;");
}
CASE(owner_may_end_first) { launch_cluster(visit_later_block<Fixed>, zeros()); }

// case owner_reads_the_flag: none
__global__ void wait_for_visitor(int*) {
  __shared__ int flag;
  const cg::cluster_group cluster = cg::this_cluster();
  if (threadIdx.x == 0) flag = 0;
  cluster.sync();
  atomicAdd(cluster.map_shared_rank(&flag, cluster.block_rank() ^ 1), 1);
  while (*static_cast<volatile int*>(&flag) != blockDim.x) {
  }
}
CASE(owner_reads_the_flag) { launch_cluster(wait_for_visitor, zeros()); }

// case one_grid_sync_too_few: race
// fix: grid.sync()
template <bool Fixed>
__global__ void rotate(int* data) {
  const cg::grid_group grid = cg::this_grid();
  for (int turn = 0; turn < 3; ++turn) {
    const int value = data[(grid.thread_rank() + 64) % grid.size()];  // here
    grid.sync();
    data[grid.thread_rank()] = value + 1;  // here
    if (Fixed) grid.sync();
  }
}
CASE(one_grid_sync_too_few) {
  int* data = zeros();
  void* arguments[] = {&data};
  cudaLaunchCooperativeKernel(rotate<Fixed>, 4, 64, arguments);
}

// case tiles_of_two_warps: none
KERNEL_CASE(tiles_of_two_warps, 1, 128) {
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  const int sum = cg::reduce(tile, data[threadIdx.x], cg::plus<int>());
  fresh[threadIdx.x] = tile.shfl(cg::inclusive_scan(tile, sum), 40);
}

// case barrier_expects_too_many: deadlock | mbarrier
// fix: expects 65 arrivals and 64 came
KERNEL_CASE(barrier_expects_too_many, 1, 64) {
  __shared__ Barrier barrier;
  if (threadIdx.x == 0) init(&barrier, Fixed ? 64 : 65);
  __syncthreads();
  barrier.arrive_and_wait();  // here
}
