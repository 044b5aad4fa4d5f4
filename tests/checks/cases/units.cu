// Misuse of mbarriers, bulk copies, wgmma and setmaxnreg.
#include <cstdint>

#include "case.cuh"

#define HELPER __device__ __forceinline__

HELPER unsigned in_shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }

HELPER void init(uint64_t* barrier, unsigned count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(in_shared(barrier)), "r"(count) : "memory");
}

HELPER void invalidate(uint64_t* barrier) {
  asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(in_shared(barrier)) : "memory");
}

HELPER void arrive(uint64_t* barrier) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(in_shared(barrier)) : "memory");
}

HELPER void expect(uint64_t* barrier, unsigned bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(in_shared(barrier)), "r"(bytes) : "memory");
}

HELPER void wait(uint64_t* barrier, unsigned parity) {
  for (unsigned done = 0; done == 0;) {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(in_shared(barrier)), "r"(parity) : "memory");
  }
}

HELPER void publish() {
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
}

HELPER void load(void* to, const void* from, unsigned bytes, uint64_t* barrier) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
               ::"r"(in_shared(to)), "l"(from), "r"(bytes), "r"(in_shared(barrier)) : "memory");
  asm volatile("pmevent 0;");  // @issued
}

HELPER void store(void* to, const void* from, unsigned bytes) {
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2; cp.async.bulk.commit_group;"
               ::"l"(to), "r"(in_shared(from)), "r"(bytes) : "memory");
}

HELPER void wait_for_store() { asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory"); }

// case mbarrier_never_initialised: uninitialized | no mbarrier.init
// fix: mbarrier.init
KERNEL_CASE(mbarrier_never_initialised, 1, 32) {
  __shared__ uint64_t empty[2];
  if (threadIdx.x < (Fixed ? 2 : 1)) init(&empty[threadIdx.x], 32);
  __syncthreads();
  arrive(&empty[1]);  // here
}

// case mbarrier_used_after_inval: uninitialized | has been invalidated
// fix: only after the last use
KERNEL_CASE(mbarrier_used_after_inval, 1, 1) {
  __shared__ uint64_t barrier;
  init(&barrier, 1);
  if (!Fixed) invalidate(&barrier);  // here
  wait(&barrier, 1);                 // here
}

// case mbarrier_used_after_a_store: uninitialized | has overwritten
// fix: bytes of its own
KERNEL_CASE(mbarrier_used_after_a_store, 1, 1) {
  __shared__ uint64_t words[2];
  init(&words[0], 1);  // here
  words[Fixed + *data] = 0;
  wait(&words[0], 1);  // here
}

// case one_arrival_too_many: assert | arrivals left
// fix: count of mbarrier.init
KERNEL_CASE(one_arrival_too_many, 1, 1) {
  __shared__ uint64_t full;
  init(&full, Fixed ? 2 : 1);
  expect(&full, 16);
  arrive(&full);  // here
}

// case live_mbarrier_overwritten: race +strict | hits the live mbarrier
// fix: mbarrier.inval
KERNEL_CASE(live_mbarrier_overwritten, 1, 1) {
  __shared__ uint64_t word;
  init(&word, 1);  // here
  if (Fixed) invalidate(&word);
  *static_cast<volatile uint64_t*>(&word) = 1;  // here
}

// case whole_warp_initialises: race +strict | initialised again
// fix: one thread
KERNEL_CASE(whole_warp_initialises, 1, 32) {
  __shared__ uint64_t barrier;
  if (!Fixed || threadIdx.x == 0) init(&barrier, 32);  // here
  __syncthreads();
  arrive(&barrier);
  wait(&barrier, 0);
}

// case lanes_initialise_differently: race | simultaneous
// fix: one thread
KERNEL_CASE(lanes_initialise_differently, 1, 32) {
  __shared__ uint64_t barrier;
  if (!Fixed || threadIdx.x == 0) init(&barrier, 32 + threadIdx.x);  // here
  __syncthreads();
  arrive(&barrier);
}

/// One thread loads four tiles through one stage, and a warp reads them.
#define STAGED(bytes, readers, first_parity, last_reader)              \
  __shared__ alignas(16) int tile[32];                                 \
  __shared__ uint64_t full, empty;                                     \
  if (threadIdx.x == 0) init(&full, 1), init(&empty, readers);         \
  publish();                                                           \
  for (int round = 0; round < 4; ++round) {                            \
    if (threadIdx.x == 32) {                                           \
      wait(&empty, (round + first_parity) % 2);                        \
      expect(&full, bytes);                                            \
      load(tile, data, sizeof tile, &full);                            \
    } else if (threadIdx.x < 32) {                                     \
      wait(&full, round % 2);                                          \
      fresh[threadIdx.x] = tile[threadIdx.x];                          \
      asm volatile("fence.proxy.async;" ::: "memory");                 \
      if (round == 0 || threadIdx.x <= last_reader) arrive(&empty);    \
    }                                                                  \
  }

// case too_many_bytes_announced: deadlock | phase 0 (parity 0) of the mbarrier at full in shared memory, which lacks no arrival and 48 bytes
// fix: announced 176 bytes and the copies brought 128
KERNEL_CASE(too_many_bytes_announced, 1, 64) { STAGED(Fixed ? 128 : 176, 32, 1, 31) }

// case too_few_bytes_announced: deadlock | has had 16 bytes too many
// fix: announced 112 bytes and the copies brought 128
KERNEL_CASE(too_few_bytes_announced, 1, 64) { STAGED(Fixed ? 128 : 112, 32, 1, 31) }

// case too_many_arrivals_expected: deadlock | at empty in shared memory, which lacks 1 of its 33 arrivals
// fix: mbarrier.init expects 33 arrivals and 32 came
KERNEL_CASE(too_many_arrivals_expected, 1, 64) { STAGED(128, Fixed ? 32 : 33, 1, 31) }

// case readers_stop_arriving: deadlock | phase 1 (parity 1) of the mbarrier at empty
// fix: the same threads arrive in every phase
KERNEL_CASE(readers_stop_arriving, 1, 64) { STAGED(128, 32, 1, (Fixed ? 31 : 29)) }

// case loader_starts_on_the_wrong_parity: deadlock | phase 0
// fix: first wait for an empty stage takes parity 1
KERNEL_CASE(loader_starts_on_the_wrong_parity, 1, 64) { STAGED(128, 32, Fixed, 31) }

// case block_ends_during_store: race | the end of its block
// fix: cp.async.bulk.wait_group.read
KERNEL_CASE(block_ends_during_store, 2, 32) {
  __shared__ alignas(16) int tile[32];
  tile[threadIdx.x] = 1;
  publish();
  if (threadIdx.x != 0) return;
  store(data + 32 * blockIdx.x, tile, sizeof tile);  // here
  if (Fixed) wait_for_store();
}

// case block_ends_during_load: race +strict | the end of its block
// fix: Wait on the copy's mbarrier
KERNEL_CASE(block_ends_during_load, 1, 1) {
  __shared__ alignas(16) int tile[32];
  __shared__ uint64_t full;
  init(&full, 1);
  publish();
  expect(&full, sizeof tile);
  load(tile, data, sizeof tile, &full);  // here
  if (Fixed) wait(&full, 0);
}

HELPER unsigned in_block(const void* pointer, unsigned rank) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(in_shared(pointer)), "r"(rank));
  return address;
}

HELPER void meet_cluster() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

// Block 0 is to send `bytes` to block 1's tile.
#define PAIR_CASE(name, bytes, ...)                       \
  template <bool Fixed>                                   \
  __global__ void __cluster_dims__(2) name(int* data) {   \
    __shared__ alignas(16) int tile[4];                   \
    __shared__ uint64_t full;                             \
    for (int& each : tile) each = 1;                      \
    init(&full, 1);                                       \
    expect(&full, bytes);                                 \
    publish();                                            \
    meet_cluster();                                       \
    __VA_ARGS__                                           \
  }                                                       \
  CASE(name) { name<Fixed><<<4, 1>>>(zeros()); }

// case peer_ends_during_multicast: race | the end of block
// fix: Wait on the copy's mbarrier
HELPER void multicast(void* to, const void* from, uint64_t* barrier) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1], 16, [%2], 3;"
               ::"r"(in_shared(to)), "l"(from), "r"(in_shared(barrier)) : "memory");  // here
}
PAIR_CASE(peer_ends_during_multicast, 16, {
  if (blockIdx.x % 2 == 0) multicast(tile, data, &full);
  if (blockIdx.x % 2 == 0 || Fixed) wait(&full, 0);
  meet_cluster();
})

// case peer_ends_during_async_store: race | the end of block
// fix: Wait on the copy's mbarrier
HELPER void store_in_peer(void* to, uint64_t* barrier) {
  asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0], 7, [%1];"
               ::"r"(in_block(to, 1)), "r"(in_block(barrier, 1)) : "memory");  // here
}
PAIR_CASE(peer_ends_during_async_store, 4, {
  if (blockIdx.x % 2 == 0) store_in_peer(tile, &full);
  if (blockIdx.x % 2 == 1 && Fixed) wait(&full, 0);
  meet_cluster();
})

// case source_ends_during_copy_to_peer: race | the end of block (0,0,0)
// fix: Synchronise the cluster
HELPER void copy_to_peer(void* tile, uint64_t* barrier) {
  asm volatile("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], 16, [%2];"
               ::"r"(in_block(tile, 1)), "r"(in_shared(tile)), "r"(in_block(barrier, 1)) : "memory");  // here
}
PAIR_CASE(source_ends_during_copy_to_peer, 16, {
  blockIdx.x % 2 == 0 ? copy_to_peer(tile, &full) : wait(&full, 0);
  if (Fixed) asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;");
})

// case source_hears_of_its_copy: none
PAIR_CASE(source_hears_of_its_copy, 16, {
  __shared__ uint64_t taken;
  init(&taken, 1);
  meet_cluster();
  if (blockIdx.x % 2 == 0) return copy_to_peer(tile, &full), wait(&taken, 0);
  wait(&full, 0);
  asm volatile("mbarrier.arrive.relaxed.cluster.shared::cluster.b64 _, [%0];" ::"r"(in_block(&taken, 0)) : "memory");
})

// case source_refilled_during_store: race | asynchronous read
// fix: cp.async.bulk.wait_group
KERNEL_CASE(source_refilled_during_store, 1, 1) {
  __shared__ alignas(16) int tile[4];
  for (int& each : tile) each = 1;
  publish();
  store(data, tile, sizeof tile);  // here
  if (Fixed) wait_for_store();
  *static_cast<volatile int*>(tile) = 2;  // here
  wait_for_store();
}

// case map_edited_before_it_is_cleared: race | another lane
// fix: __syncwarp()
KERNEL_CASE(map_edited_before_it_is_cleared, 1, 32) {
  __shared__ alignas(128) int draft[32];
  draft[threadIdx.x] = 0;  // here
  if (Fixed) __syncwarp();
  if (threadIdx.x != 0) return;
  asm volatile("tensormap.replace.tile.rank.shared::cta.b1024.b32 [%0], 1;" ::"r"(in_shared(draft)) : "memory");  // here
}

// case roles_meet_at_a_number: barrier-divergence +strict
// fix: Move the barrier
KERNEL_CASE(roles_meet_at_a_number, 1, 64) {
  if (Fixed || threadIdx.x < 32) {
    asm volatile("bar.sync 3; // one role");  // here
  } else {
    asm volatile("bar.sync 3; // another");  // here
  }
}

// case warp_splits_at_a_number: barrier-divergence
// fix: Move the barrier
KERNEL_CASE(warp_splits_at_a_number, 1, 64) {
  if (Fixed || threadIdx.x < 48) {
    asm volatile("bar.sync 3; // some lanes");  // here
  } else {
    asm volatile("bar.sync 3; // the others");  // here
  }
}

#define SUMS(d) "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
#define FENCE(d) asm volatile("wgmma.fence.sync.aligned;" : SUMS(d)::"memory")
#define COMMIT() asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory")
#define WAIT(spared, d) asm volatile("wgmma.wait_group.sync.aligned " #spared ";" : SUMS(d)::"memory")
#define PRODUCT "wgmma.mma_async.sync.aligned.m64n8k32.s32.s8.s8 {%0, %1, %2, %3}, "
#define MULTIPLY(d, matrix) asm volatile(PRODUCT "%4, %4, 1;" : SUMS(d) : "l"(matrix) : "memory")

/// The descriptor of a matrix of ones, so that each product adds 32 to every sum.
HELPER uint64_t ones() {
  __shared__ alignas(128) int matrix[512];
  for (int i = threadIdx.x; i < 512; i += blockDim.x) matrix[i] = 0x01010101;
  publish();
  return in_shared(matrix) >> 4 | 8ull << 16 | 16ull << 32;
}

HELPER void require(bool condition) {
  if (!condition) __trap();
}

// case warp_skips_a_product: barrier-divergence | of its warpgroup
// fix: all 128 threads
KERNEL_CASE(warp_skips_a_product, 1, 128) {
  const uint64_t matrix = ones();
  int d[4] = {};
  FENCE(d);
  if (Fixed || threadIdx.x / 32 != *data) MULTIPLY(d, matrix);  // here
  COMMIT();
  WAIT(0, d);
  fresh[threadIdx.x] = d[0];
}

// case warp_leaves_its_warpgroup: barrier-divergence | without warp 3
// fix: all 128 threads
KERNEL_CASE(warp_leaves_its_warpgroup, 1, 128) {
  const uint64_t matrix = ones();
  if (!Fixed && threadIdx.x >= 96) return;
  int d[4] = {};
  FENCE(d);  // here
  MULTIPLY(d, matrix);
  COMMIT();
  WAIT(0, d);
  fresh[threadIdx.x] = d[0];
}

// case operand_reloaded_in_a_loop: race -O | as matrix A
// fix: wgmma.wait_group
KERNEL_CASE(operand_reloaded_in_a_loop, 1, 128) {
  const uint64_t matrix = ones();
  int d[4] = {};
#pragma unroll 1
  for (int turn = 0; turn < 3; ++turn) {
    const int4 a = reinterpret_cast<int4*>(data)[turn * 32 + threadIdx.x];  // here
    FENCE(d);
    asm volatile(PRODUCT "{%4, %5, %6, %7}, %8, 1;" : SUMS(d) : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(matrix) : "memory");  // here
    COMMIT();
    if (Fixed) WAIT(0, d);
  }
  WAIT(0, d);
  fresh[threadIdx.x] = d[0];
}

// case sums_read_early: race -O +strict | accumulating
// fix: wgmma.wait_group
KERNEL_CASE(sums_read_early, 1, 128) {
  const uint64_t matrix = ones();
  int d[4] = {};
  FENCE(d);
  MULTIPLY(d, matrix);  // here
  COMMIT();
  if (Fixed) WAIT(0, d);
  require(d[0] == 32);  // here
  WAIT(0, d);
}

// case sums_scaled_after_the_fence: race -O +strict | no wgmma.fence lies between
// fix: Put wgmma.fence after
KERNEL_CASE(sums_scaled_after_the_fence, 1, 128) {
  const uint64_t matrix = ones();
  int d[4] = {};
  FENCE(d);
#pragma unroll 1
  for (int turn = 0; turn < 2; ++turn) {
    MULTIPLY(d, matrix);  // here
    COMMIT();
    WAIT(0, d);
    for (int& each : d) each *= 3;  // here
    if (Fixed) FENCE(d);
  }
  require(d[0] == (32 * 3 + 32) * 3);
}

// case no_fence_at_all: race +strict | no wgmma.fence has come
// fix: wgmma.fence before the first
KERNEL_CASE(no_fence_at_all, 1, 128) {
  const uint64_t matrix = ones();
  int d[4] = {};
  if (Fixed) FENCE(d);
  MULTIPLY(d, matrix);  // here
  COMMIT();
  WAIT(0, d);
  require(d[0] == 32);
}

// case products_overlap: none
KERNEL_CASE(products_overlap, 1, 256) {
  const uint64_t matrix = ones();
  int d[4] = {};
#pragma unroll 1
  for (int turn = 0; turn < 5; ++turn) {
    FENCE(d);
    MULTIPLY(d, matrix);
    MULTIPLY(d, matrix);
    COMMIT();
    WAIT(1, d);  // @committed
  }
  WAIT(0, d);
  require(d[0] == 320);
}

// case too_many_registers: deadlock -O | from 168 registers to 240
// fix: may average 168
template <bool Fixed>
__global__ void __launch_bounds__(384, 1) share_registers() {
  if (threadIdx.x >= 256) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Fixed ? 232 : 240));  // here
  }
  __syncthreads();
}
CASE(too_many_registers) { share_registers<Fixed><<<2, 384>>>(); }

// ptxas drops the instruction here, since nothing fixes the count at entry.
// case register_count_left_open: none
KERNEL_CASE(register_count_left_open, 1, 128) {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
}
