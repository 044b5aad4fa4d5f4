#include <cassert>

#include "case.cuh"

// case barrier_in_each_branch: barrier-divergence
// fix: Move the barrier out
KERNEL_CASE(barrier_in_each_branch, 1, 64) {
  if (Fixed || threadIdx.x < 32) {
    atomicAdd(data, 1);
    __syncthreads();  // here
    atomicSub(data, 1);
  } else {
    fresh[threadIdx.x] = 1;
    __syncthreads();  // here
    fresh[threadIdx.x + 64] = 2;
  }
}

// case one_barrier_from_two_calls: barrier-divergence
// fix: Move the barrier out
__device__ __noinline__ void meet() { __syncthreads(); }
KERNEL_CASE(one_barrier_from_two_calls, 1, 64) {
  if (Fixed || threadIdx.x < 32) {
    atomicAdd(data, 1);
    meet();  // here
    atomicSub(data, 1);
  } else {
    fresh[threadIdx.x] = 1;
    meet();  // here
    fresh[threadIdx.x + 64] = 2;
  }
}

// case unaligned_barriers: none
KERNEL_CASE(unaligned_barriers, 1, 64) {
  if (threadIdx.x % 2 == 0) {
    data[threadIdx.x] = 1;
    __barrier_sync(0);
  } else {
    __barrier_sync(0);
    fresh[threadIdx.x] = data[63 - threadIdx.x];
  }
}

// case ballot_leaves_out_a_caller: warp-mask | lanes 16-31
// fix: Name exactly the lanes
KERNEL_CASE(ballot_leaves_out_a_caller, 1, 32) {
  data[threadIdx.x] = __ballot_sync(Fixed ? kAll : 0xffff, threadIdx.x % 2);  // here
}

// case shuffle_from_an_exited_lane: warp-mask | takes no part
// fix: ignore what it gives
KERNEL_CASE(shuffle_from_an_exited_lane, 1, 32) {
  if (threadIdx.x >= 20) return;
  const int other = __shfl_down_sync(kAll, threadIdx.x, 16);  // here
  if (threadIdx.x < (Fixed ? 4 : 5)) data[threadIdx.x] = other;
}

// case volatile_flag_never_set: deadlock | will stay 0
// fix: the awaited write
KERNEL_CASE(volatile_flag_never_set, 2, 64) {
  volatile int* flag = data;
  if (Fixed && blockIdx.x == 1 && threadIdx.x == 0) *flag = 1;
  if (threadIdx.x == 32) {
    while (*flag == 0) {}  // here
  }
  __syncthreads();
}

// case growing_pause: deadlock
// fix: the awaited write
KERNEL_CASE(growing_pause, 1, 1) {
  int spins = 0;
  const long long start = clock64();
  while (atomicAdd(data, 0) != (Fixed ? 0 : 1)) {  // here
    if (++spins % 3 == 0 || clock64() - start > 5000) __nanosleep(spins);
  }
  *fresh = spins;
}

// case counting_in_memory: deadlock
// fix: the awaited write
KERNEL_CASE(counting_in_memory, 2, 1) {
  while (atomicAdd(data, 0) != (Fixed ? 0 : 1)) {  // here
    atomicAdd(&data[1], 1);
  }
}

// case barrier_in_the_loop: deadlock
// fix: the awaited write
KERNEL_CASE(barrier_in_the_loop, 1, 64) {
  __shared__ int seen;
  for (bool done = false; !done;) {
    if (threadIdx.x == 0) seen = atomicAdd(data, 0);  // here
    __syncthreads();
    done = seen == (Fixed ? 0 : 1);
    __syncthreads();
  }
}

// case lock_never_released: deadlock | will stay 1
// fix: on every path
KERNEL_CASE(lock_never_released, 2, 8) {
  while (atomicCAS(data, 0, 1) != 0) {}  // here
  if (Fixed || threadIdx.x != 3) atomicExch(data, 0);
}

// case gives_up_by_count: none
KERNEL_CASE(gives_up_by_count, 1, 1) {
  for (int tries = 0; atomicAdd(data, 0) == 0 && tries < 20000; ++tries) {}
}

// case gives_up_by_clock: none
KERNEL_CASE(gives_up_by_clock, 1, 32) {
  const long long start = clock64();
  while (atomicAdd(data, 0) == 0 && clock64() - start < 400000) {}
}

struct Patience {
  int tries = 0;
  bool is_spent = false;
  __device__ __noinline__ void spend() {
    if (++tries == 5000) is_spent = true;
  }
};

// case gives_up_in_a_callee: none
KERNEL_CASE(gives_up_in_a_callee, 1, 1) {
  Patience patience;
  while (atomicAdd(data, 0) == 0 && !patience.is_spent) patience.spend();
}

// case raises_the_flag_late: none
KERNEL_CASE(raises_the_flag_late, 2, 1) {
  for (int tries = 0; atomicAdd(data, 0) == 0; ++tries) {
    if (blockIdx.x == 1 && tries == 5000) atomicExch(data, 1);
  }
}

// case host_raises_the_flag: none
__global__ void wait_for_host(volatile int* flags, volatile int* turns) {
  while (*flags == 0) *turns = *turns + 1;
}
CASE(host_raises_the_flag) {
  int *turns, one = 1, *flag = zeros();
  cudaMallocHost(&turns, sizeof(int));
  *turns = 0;
  wait_for_host<<<1, 1, 0, new_stream()>>>(flag, turns);
  while (*static_cast<volatile int*>(turns) < 2000) {}
  cudaMemcpyAsync(flag, &one, sizeof one, cudaMemcpyHostToDevice, new_stream());
  cudaDeviceSynchronize();
  cudaFreeHost(turns);
}

// case failed_assert: assert | assertion `threadIdx.x < limit` failed
// fix: why the condition is false
KERNEL_CASE(failed_assert, 2, 64) {
  const unsigned limit = *data + (Fixed ? 64 : 40);
  assert(threadIdx.x < limit);  // here
}

// case reaches_a_trap: assert | trap
// fix: what leads this thread here
KERNEL_CASE(reaches_a_trap, 1, 32) {
  if (*data + threadIdx.x == (Fixed ? 32 : 31)) __trap();  // here
}

__global__ void await_other_kernel(volatile int* flag) {
  while (*flag == 0) {
  }
}
__global__ void release_other_kernel(volatile int* flag) { *flag = 1; }

// case no_room_for_the_other_kernel: deadlock | release_other_kernel cannot start beside 132
// fix: fit on the GPU together
CASE(no_room_for_the_other_kernel) {
  constexpr int kShared = 200 << 10;
  int* flag = zeros();
  cudaFuncSetAttribute(await_other_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kShared);
  await_other_kernel<<<132, 1, kShared, new_stream()>>>(flag);
  release_other_kernel<<<1, 1, Fixed ? 20 << 10 : 40 << 10, new_stream()>>>(flag);
}

template <int Highest>
__global__ void set_or_await(volatile int* flag, bool sets) {
  asm volatile("bar.sync %0, 32;" ::"n"(Highest));
  if (sets && threadIdx.x == 0) *flag = 1;
  while (*flag == 0) {
  }
}

// Five blocks of 12 barriers leave 4 of a multiprocessor's 64.
// case no_barriers_for_the_other_kernel: deadlock | cannot start beside 660
// fix: fit on the GPU together
CASE(no_barriers_for_the_other_kernel) {
  int* flag = zeros();
  set_or_await<11><<<5 * 132, 32, 0, new_stream()>>>(flag, false);
  set_or_await<Fixed ? 3 : 4><<<1, 32, 0, new_stream()>>>(flag, true);
}
