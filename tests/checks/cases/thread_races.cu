#include "case.cuh"

// case neighbour_lane: race | tile[1] in shared memory
// fix: __syncwarp()
KERNEL_CASE(neighbour_lane, 1, 32) {
  __shared__ int tile[33];
  tile[threadIdx.x + 1] = threadIdx.x;  // here
  if (Fixed) __syncwarp();
  if (threadIdx.x > 0) data[threadIdx.x] = tile[threadIdx.x];  // here
}

// case half_warp_sync: race | another lane
// fix: __syncwarp()
KERNEL_CASE(half_warp_sync, 1, 32) {
  __shared__ int tile[32];
  tile[threadIdx.x] = threadIdx.x;  // here
  __syncwarp(0xffffu << (threadIdx.x & 16));
  data[threadIdx.x] = tile[threadIdx.x ^ (Fixed ? 8 : 16)];  // here
}

// case shuffle_orders_nothing: race
// fix: __syncwarp()
KERNEL_CASE(shuffle_orders_nothing, 1, 32) {
  data[threadIdx.x] = 1;  // here
  const int other = __shfl_xor_sync(kAll, threadIdx.x, 1);
  if (Fixed) __syncwarp();
  fresh[threadIdx.x] = data[other];  // here
}

// case same_value: race | both write the same value
// fix: atomic
KERNEL_CASE(same_value, 2, 64) {
  if (Fixed) atomicExch(data, 7);
  if (!Fixed) *data = 7;  // here
}

// case one_address_in_one_store: race | simultaneous
// fix: its own element
KERNEL_CASE(one_address_in_one_store, 1, 32) {
  data[Fixed ? threadIdx.x : threadIdx.x / 2] = threadIdx.x;  // here
}

// case clash_that_is_read: race | simultaneous
// fix: its own element
KERNEL_CASE(clash_that_is_read, 1, 32) {
  __shared__ int kept[17];
  kept[threadIdx.x % 2 == 0 ? threadIdx.x / 2 : 16] = threadIdx.x;  // here
  __syncwarp();
  if (threadIdx.x < (Fixed ? 16 : 17)) data[threadIdx.x] = kept[threadIdx.x];
}

// case warp_stores_one_value: none
KERNEL_CASE(warp_stores_one_value, 1, 64) {
  __shared__ int sums[2];
  sums[threadIdx.x / 32] = __reduce_add_sync(kAll, threadIdx.x);
  __syncthreads();
  data[threadIdx.x] = sums[0] + sums[1];
}

// case block_stores_one_value: race +strict | both write the same value
// fix: one thread
KERNEL_CASE(block_stores_one_value, 1, 64) {
  __shared__ int count;
  if (!Fixed || threadIdx.x == 0) count = *data;  // here
  __syncthreads();
  fresh[threadIdx.x] = count;
}

// case byte_in_word: race
// fix: __syncthreads()
KERNEL_CASE(byte_in_word, 1, 64) {
  reinterpret_cast<char*>(data)[threadIdx.x] = 1;  // here
  if (Fixed) __syncthreads();
  if (threadIdx.x == 0) fresh[0] = data[10];  // here
}

// case vector_over_scalars: race
// fix: __syncthreads()
KERNEL_CASE(vector_over_scalars, 1, 64) {
  if (threadIdx.x < 16) reinterpret_cast<int4*>(data)[threadIdx.x] = {1, 2, 3, 4};  // here
  if (Fixed) __syncthreads();
  if (threadIdx.x == 40) *fresh = data[threadIdx.x + 3];  // here
}

// case plain_read_of_atomic: race | atomic update
// fix: atomic
KERNEL_CASE(plain_read_of_atomic, 8, 32) {
  if ((Fixed ? atomicAdd(data, 0) : *data) < 100) {  // here
    atomicAdd(data, 1);                              // here
  }
}

// case counter_cleared_in_the_same_grid: race | another block
// fix: earlier launch
KERNEL_CASE(counter_cleared_in_the_same_grid, 4, 64) {
  if (!Fixed && blockIdx.x == 0 && threadIdx.x == 0) *data = 0;  // here
  __syncthreads();
  atomicAdd(data, 1);  // here
}

// case one_reader_left_out: race | another warp
// fix: named barrier
KERNEL_CASE(one_reader_left_out, 1, 192) {
  __shared__ int value;
  if (threadIdx.x == 0) value = 1;
  __syncthreads();
  data[threadIdx.x] = value;  // here
  if (Fixed || threadIdx.x / 32 != 1) asm volatile("bar.sync 1, %0;" ::"n"(Fixed ? 192 : 160) : "memory");
  if (threadIdx.x == 191) value = 2;  // here
}

// case arrive_does_not_wait: race
// fix: named barrier
KERNEL_CASE(arrive_does_not_wait, 1, 64) {
  __shared__ int tile[32];
  const int lane = threadIdx.x % 32;
  const bool produces = threadIdx.x < 32;
  if (produces) tile[lane] = lane;  // here
  if (produces == Fixed) asm volatile("bar.arrive 1, 64;" ::: "memory");
  if (produces != Fixed) asm volatile("bar.sync 1, 64;" ::: "memory");
  if (!produces) data[lane] = tile[lane];  // here
}

// case block_fence_between_blocks: race
// fix: __threadfence()
KERNEL_CASE(block_fence_between_blocks, 2, 1) {
  if (blockIdx.x == 0) {
    data[1] = 5;  // here
    Fixed ? __threadfence() : __threadfence_block();
    atomicExch(data, 1);
  } else {
    while (atomicAdd(data, 0) == 0) {}
    __threadfence();
    *fresh = data[1];  // here
  }
}

// case write_after_the_fence: race
// fix: between the data and the flag
KERNEL_CASE(write_after_the_fence, 2, 1) {
  if (blockIdx.x == 0) {
    __threadfence();
    data[1] = 5;  // here
    if (Fixed) __threadfence();
    atomicExch(data, 1);
  } else {
    while (atomicAdd(data, 0) == 0) {}
    __threadfence();
    *fresh = data[1];  // here
  }
}

// case relaxed_instead_of_acquire: race
// fix: acquire
KERNEL_CASE(relaxed_instead_of_acquire, 2, 1) {
  if (blockIdx.x == 0) {
    data[1] = 5;  // here
    asm volatile("st.release.gpu.u32 [%0], 1;" ::"l"(data) : "memory");
    return;
  }
  for (int seen = 0; seen == 0;) {
    if (Fixed) asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(seen) : "l"(data) : "memory");
    if (!Fixed) asm volatile("ld.relaxed.gpu.u32 %0, [%1];" : "=r"(seen) : "l"(data) : "memory");
  }
  *fresh = data[1];  // here
}

// case fence_and_flag_in_different_threads: none
KERNEL_CASE(fence_and_flag_in_different_threads, 6, 64) {
  __shared__ bool is_last;
  fresh[blockIdx.x * 64 + threadIdx.x] = threadIdx.x;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicAdd(data, 1) == gridDim.x - 1;
  __syncthreads();
  if (!is_last) return;
  __threadfence();
  for (int block = 0; block < gridDim.x; ++block) data[1 + threadIdx.x] += fresh[block * 64 + 63 - threadIdx.x];
}

// case volatile_in_a_warp: race | volatile
// fix: __syncwarp()
KERNEL_CASE(volatile_in_a_warp, 1, 32) {
  volatile int* cells = data;
  cells[threadIdx.x] = threadIdx.x;  // here
  if (Fixed) __syncwarp();
  if (cells[31 - threadIdx.x] > 5) fresh[threadIdx.x] = 1;  // here
}

__device__ int peek(volatile int* flag) { return *flag; }

// case volatile_polled_in_a_warp: none
KERNEL_CASE(volatile_polled_in_a_warp, 1, 32) {
  volatile int* flags = data;
  if (threadIdx.x == 0) flags[0] = flags[1] = flags[2] = 1;
  if (threadIdx.x == 1) {
    while (flags[0] == 0) {}
  } else if (threadIdx.x == 2) {
    int seen = flags[1];
    while (seen == 0) seen = flags[1];
  } else if (threadIdx.x == 3) {
    while (peek(flags + 2) == 0 && threadIdx.y == 0) {}
  }
}

// case volatile_between_warps: none
KERNEL_CASE(volatile_between_warps, 2, 64) {
  volatile int* cell = data;
  if (threadIdx.x % 32 == 0) *cell = *cell + threadIdx.x;
}

// case after_a_long_run: race
// fix: __syncthreads()
KERNEL_CASE(after_a_long_run, 1, 64) {
  if (threadIdx.x == 0) data[100] = 1;  // here
  if (Fixed) __syncthreads();
  for (int turn = 0; turn < 3000; ++turn) data[128 + turn % 7 * 64 + threadIdx.x] += turn;
  if (threadIdx.x == 63) *fresh = data[100];  // here
}

// case far_blocks: race | in another block
// fix: separate
KERNEL_CASE(far_blocks, 32, 32) {
  const int i = blockIdx.x * 32 + threadIdx.x;
  fresh[i] = data[i];  // here
  if (i == 900) data[Fixed ? i : 40] = 1;  // here
}

// case far_reader_of_fresh_memory: uninitialized
// fix: Fill the allocation
KERNEL_CASE(far_reader_of_fresh_memory, 32, 32) {
  const int i = blockIdx.x * 32 + threadIdx.x;
  if (Fixed || i != 900) fresh[i] = i;
  __syncthreads();
  data[i] = fresh[i ^ 1] + 1;  // here
}

// case one_store_to_two_allocations: race | in another block
// fix: separate
KERNEL_CASE(one_store_to_two_allocations, 24, 32) {
  // The site is first in `data`, and then in `fresh` when its lanes part between the two.
  const int i = blockIdx.x * 32 + threadIdx.x;
  const bool in_data = blockIdx.x == 0 || (blockIdx.x == 13 && threadIdx.x == 0);
  int* volatile array = in_data ? data : fresh;
  array[in_data && !Fixed ? threadIdx.x : i] = i;  // here
}

// The first pair of threads to race are lanes of one warp.
// case tile_overwritten_in_next_round: race | another warp
// fix: __syncthreads()
KERNEL_CASE(tile_overwritten_in_next_round, 1, 64) {
  __shared__ int tile[64];
  int sum = 0;
  for (int round = 0; round < 2; ++round) {
    tile[threadIdx.x] = round;  // here
    __syncthreads();
    for (int i = 0; i < 64; ++i) sum += tile[i];  // here
    if (Fixed) __syncthreads();
  }
  data[threadIdx.x] = sum;
}

// case two_tiles_lack_one_barrier: race
// fix: __syncthreads()
KERNEL_CASE(two_tiles_lack_one_barrier, 1, 64) {
  __shared__ int a[64], b[64];
  a[threadIdx.x] = b[threadIdx.x] = 0;
  __syncthreads();
  a[threadIdx.x] = data[threadIdx.x];  // here
  b[threadIdx.x] = data[threadIdx.x + 64];  // here
  if (Fixed) __syncthreads();
  int sum = a[63 - threadIdx.x];  // here
  sum += b[63 - threadIdx.x];  // here
  fresh[threadIdx.x] = sum;
}

// case plain_increment: race
// fix: atomic
KERNEL_CASE(plain_increment, 1, 64) {
  if (Fixed) atomicAdd(data + threadIdx.x % 4, 1);
  if (!Fixed) ++data[threadIdx.x % 4];  // here
}

// case member_of_a_structure: race | (byte 92)
// fix: __syncthreads()
KERNEL_CASE(member_of_a_structure, 1, 64) {
  __shared__ struct { int key, value, next; } nodes[8];
  if (threadIdx.x == 0) nodes[7 + *data].next = 1;  // here
  if (Fixed) __syncthreads();
  if (threadIdx.x == 32) *fresh = nodes[7 + *data].next;  // here
}
