// Races in tensor memory and on the shared operands of tcgen05, and misuse of its allocations.
#include <cstdint>

#include "case.cuh"

#define HELPER __device__ __forceinline__
#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")

// M = 128 for each block, N = 16, and sums of f16 in f32.
constexpr unsigned product_of(unsigned blocks) { return 1 << 4 | 16 >> 3 << 17 | 128 * blocks >> 4 << 24; }
constexpr unsigned kProduct = product_of(1);
constexpr unsigned kPairProduct = product_of(2);
constexpr unsigned kTileWords = 1024;

struct Shared {
  alignas(1024) unsigned tile[kTileWords];
  uint64_t done;
  uint64_t other;
  unsigned address;
};

HELPER unsigned in_shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }
HELPER bool is_first_warp() { return threadIdx.x < 32; }
HELPER unsigned own_lanes() { return (threadIdx.x & 96) << 16; }

/// Rows of 32 bytes, not swizzled.
HELPER uint64_t describe(const unsigned* tile) {
  return in_shared(tile) >> 4 & 0x3fff | 128 >> 4 << 16 | 256ull >> 4 << 32 | 1ull << 46;
}

HELPER void fence_before() { PTX("tcgen05.fence::before_thread_sync;"); }
HELPER void fence_after() { PTX("tcgen05.fence::after_thread_sync;"); }
HELPER void wait_for_loads() { PTX("tcgen05.wait::ld.sync.aligned;"); }
HELPER void wait_for_stores() { PTX("tcgen05.wait::st.sync.aligned;"); }
HELPER void meet() {
  fence_before();
  __syncthreads();
  fence_after();
}
HELPER void meet_cluster() {
  fence_before();
  PTX("barrier.cluster.arrive; barrier.cluster.wait;");
  fence_after();
}

HELPER void acquire(unsigned* address, unsigned columns = 32) {
  PTX("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], %1;", "r"(in_shared(address)), "r"(columns));
}
HELPER void release(unsigned address, unsigned columns = 32) {
  PTX("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, %1;", "r"(address), "r"(columns));
}

HELPER unsigned load(unsigned address) {
  unsigned value;
  asm volatile("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1];" : "=r"(value) : "r"(address) : "memory");
  return value;
}
HELPER void store(unsigned address, unsigned value) {
  PTX("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};", "r"(address), "r"(value));
}

HELPER void multiply(unsigned address, const unsigned* tile, bool adds = false, unsigned product = kProduct) {
  PTX("{ .reg .pred p; setp.ne.u32 p, %3, 0; tcgen05.mma.cta_group::1.kind::f16 [%0], %1, %1, %2, p; }",
      "r"(address), "l"(describe(tile)), "r"(product), "r"(unsigned{adds}));
  asm volatile("pmevent 0;");  // @issued
}
HELPER void copy(unsigned address, const unsigned* tile) {
  PTX("tcgen05.cp.cta_group::1.128x256b [%0], %1;", "r"(address), "l"(describe(tile)));
}
HELPER void commit(uint64_t* barrier) {
  PTX("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];", "r"(in_shared(barrier)));
  asm volatile("pmevent 0;");  // @committed
}

HELPER void wait(uint64_t* barrier, unsigned parity = 0) {
  for (unsigned done = 0; done == 0;) {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(in_shared(barrier)), "r"(parity) : "memory");
  }
}
HELPER void await(uint64_t* barrier, unsigned parity = 0) {
  wait(barrier, parity);
  fence_after();
}

/// Every element is 1.
HELPER void prepare(Shared& shared, unsigned words = kTileWords) {
  for (unsigned i = threadIdx.x; i < words; i += blockDim.x) shared.tile[i] = 0x3c003c00;
  if (threadIdx.x < 2) PTX("mbarrier.init.shared.b64 [%0], 1;", "r"(in_shared(&shared.done + threadIdx.x)));
  PTX("fence.proxy.async;");
}
HELPER unsigned begin(Shared& shared, unsigned words = kTileWords) {
  if (is_first_warp()) acquire(&shared.address);
  prepare(shared, words);
  meet();
  return shared.address;
}
HELPER void end(unsigned address) {
  wait_for_loads();
  meet();
  if (is_first_warp()) release(address);
}
HELPER void multiply_and_wait(Shared& shared, unsigned address, bool adds = false) {
  if (threadIdx.x == 0) {
    multiply(address, shared.tile, adds);
    commit(&shared.done);
  }
  await(&shared.done);
}

#define TENSOR_CASE(name, ...)                                       \
  template <bool Fixed>                                              \
  __device__ __forceinline__ void name##_body(Shared&, unsigned, int*); \
  KERNEL_CASE(name, 1, 128) {                                        \
    __shared__ Shared shared;                                        \
    const unsigned address = begin(shared, ##__VA_ARGS__);           \
    name##_body<Fixed>(shared, address, data);                       \
    end(address);                                                    \
  }                                                                  \
  template <bool Fixed>                                              \
  __device__ __forceinline__ void name##_body(Shared& shared, unsigned address, int* data)

// case product_is_right: none
TENSOR_CASE(product_is_right) {
  multiply_and_wait(shared, address);
  if (__uint_as_float(load(address + own_lanes() + 15)) != 16) __trap();  // @finished
}

// case product_not_awaited: race | that may still be in flight
// fix: Wait on the mbarrier
TENSOR_CASE(product_not_awaited) {
  if (threadIdx.x == 0) {
    multiply(address, shared.tile);  // here
    commit(&shared.done);
  }
  Fixed ? await(&shared.done) : meet();
  data[threadIdx.x] = load(address + own_lanes());  // here
  await(&shared.done);
}

// case product_committed_by_another_lane: race | its thread has not committed
// fix: the thread that issues it
TENSOR_CASE(product_committed_by_another_lane) {
  if (threadIdx.x == 0) multiply(address, shared.tile);  // here
  __syncwarp();
  if (threadIdx.x == (Fixed ? 0 : 1)) commit(&shared.done);
  await(&shared.done);
  data[threadIdx.x] = load(address + own_lanes());  // here
}

// case commit_by_a_shared_address: none
TENSOR_CASE(commit_by_a_shared_address) {
  if (threadIdx.x == 0) {
    multiply(address, shared.tile);
    PTX("tcgen05.commit.cta_group::1.mbarrier::arrive::one.b64 [%0];", "l"(uint64_t{in_shared(&shared.done)}));
  }
  await(&shared.done);
}

// case product_never_committed: deadlock | lacks 1 of its 1 arrival
// fix: the arrival
TENSOR_CASE(product_never_committed) {
  if (threadIdx.x == 0) multiply(address, shared.tile);
  if (Fixed && threadIdx.x == 0) commit(&shared.done);
  await(&shared.done);  // here
}

// case product_by_every_lane: race | no synchronisation puts first
// fix: one thread issue each product
TENSOR_CASE(product_by_every_lane) {
  if (threadIdx.x < (Fixed ? 1 : 32)) multiply(address, shared.tile);  // here
  __syncwarp();
  multiply_and_wait(shared, address);
}

// case stage_rewritten_too_soon: race | shared
// fix: tcgen05.commit
TENSOR_CASE(stage_rewritten_too_soon) {
  if (threadIdx.x == 0) {
    multiply(address, shared.tile);  // here
    commit(&shared.done);
  }
  Fixed ? await(&shared.done) : meet();
  shared.tile[threadIdx.x] = 0;  // here
  await(&shared.done);
}

// case operand_without_proxy_fence: race | no proxy fence
// fix: fence.proxy.async
TENSOR_CASE(operand_without_proxy_fence) {
  shared.tile[threadIdx.x] = 0;  // here
  if (Fixed) PTX("fence.proxy.async;");
  meet();
  multiply_and_wait(shared, address);  // here
}

// case tensor_store_not_awaited: race | may still be writing
// fix: tcgen05.wait::st
TENSOR_CASE(tensor_store_not_awaited) {
  store(address + own_lanes(), 0);  // here
  if (Fixed) wait_for_stores();
  meet();
  multiply_and_wait(shared, address);  // here
}

// case tensor_load_not_awaited: race | may still be reading
// fix: tcgen05.wait::ld
TENSOR_CASE(tensor_load_not_awaited) {
  multiply_and_wait(shared, address);
  const unsigned value = load(address + own_lanes());  // here
  if (Fixed) wait_for_loads();
  meet();
  if (threadIdx.x == 0) {
    multiply(address, shared.tile);  // here
    commit(&shared.other);
  }
  await(&shared.other);
  data[threadIdx.x] = value;
}

// case tensor_load_only_stored: race +strict | may still be reading
// fix: tcgen05.wait::ld
TENSOR_CASE(tensor_load_only_stored) {
  multiply_and_wait(shared, address);
  data[threadIdx.x] = load(address + own_lanes()) + 1;  // here
  if (Fixed) wait_for_loads();
  meet();
  if (threadIdx.x == 0) {
    multiply(address, shared.tile);  // here
    commit(&shared.other);
  }
  await(&shared.other);
}

// case no_fence_after_the_wait: race +strict | no tcgen05.fence::after_thread_sync
// fix: after the barrier or the wait
TENSOR_CASE(no_fence_after_the_wait) {
  if (threadIdx.x == 0) {
    multiply(address, shared.tile);  // here
    commit(&shared.done);
  }
  Fixed ? await(&shared.done) : wait(&shared.done);
  data[threadIdx.x] = load(address + own_lanes());  // here
}

// case no_fence_before_the_barrier: race +strict | no tcgen05.fence::before_thread_sync
// fix: before the barrier
TENSOR_CASE(no_fence_before_the_barrier) {
  store(address + own_lanes(), 0);  // here
  wait_for_stores();
  if (Fixed) fence_before();
  __syncthreads();
  fence_after();
  multiply_and_wait(shared, address);  // here
}

// case copy_after_product: race +strict | does not promise to do first
// fix: Commit the earlier one
TENSOR_CASE(copy_after_product) {
  if (threadIdx.x == 0) {
    multiply(address, shared.tile);  // here
    commit(&shared.other);
    if (Fixed) await(&shared.other);
    copy(address, shared.tile);  // here
    commit(&shared.done);
  }
  await(&shared.done);
}

// case pipelined_by_a_relaxed_flag: none
TENSOR_CASE(pipelined_by_a_relaxed_flag) {
  if (threadIdx.x == 32) {
    copy(address, shared.tile);
    fence_before();
    PTX("mbarrier.arrive.relaxed.cluster.shared.b64 _, [%0];", "r"(in_shared(&shared.other)));
  } else if (threadIdx.x == 0) {
    PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.relaxed.cluster.shared.b64 p, [%0], 0; @!p bra again; }",
        "r"(in_shared(&shared.other)));
    fence_after();
  }
  multiply_and_wait(shared, address);
  data[threadIdx.x] = load(address + own_lanes());
}

// case first_product_accumulates: uninitialized | unwritten tensor memory at lane 0, column 0
// fix: enable-input-d
TENSOR_CASE(first_product_accumulates) {
  multiply_and_wait(shared, address, !Fixed);       // here
  data[threadIdx.x] = load(address + own_lanes());  // here
}

// case column_beyond_the_product: uninitialized | column 16 is stored
// fix: write them first
TENSOR_CASE(column_beyond_the_product) {
  multiply_and_wait(shared, address);
  data[threadIdx.x] = load(address + own_lanes() + (Fixed ? 15 : 16));  // here
}

// case unwritten_rows_are_stored: uninitialized | shared in shared memory
// fix: Give every element a value
TENSOR_CASE(unwritten_rows_are_stored, kTileWords / 2) {
  multiply_and_wait(shared, address);  // here
  const unsigned value = load(address + own_lanes());
  if (threadIdx.x < (Fixed ? 64 : 65)) data[threadIdx.x] = value;  // here
}

// case unwritten_value_passes_through: uninitialized | shared in shared memory
// fix: Give every element a value
TENSOR_CASE(unwritten_value_passes_through, kTileWords / 2) {
  store(address + own_lanes(), shared.tile[threadIdx.x + (Fixed ? 0 : 512)]);  // here
  wait_for_stores();
  data[threadIdx.x] = load(address + own_lanes()) + 1;  // here
}

// case product_overflows: nan +nan | overflows to an infinity
// fix: wider type
TENSOR_CASE(product_overflows) {
  shared.tile[threadIdx.x] = 0x5c005c00;
  PTX("fence.proxy.async;");
  meet();
  if (threadIdx.x == 0) {
    multiply(address, shared.tile, false, Fixed ? kProduct : kProduct & ~(1 << 4));  // here
    commit(&shared.done);
  }
  await(&shared.done);
  store(address + own_lanes() + 20, load(address + own_lanes()));
  wait_for_stores();
  data[threadIdx.x] = load(address + own_lanes() + 20);  // here
}

// case column_not_allocated: out-of-bounds | column 32 of tensor memory
// fix: Allocate enough columns
TENSOR_CASE(column_not_allocated) {
  multiply_and_wait(shared, address + (Fixed ? 16 : 24));  // here
}

// case lanes_of_another_warp: out-of-bounds | names lane 32
// fix: 32 * (warp % 4)
TENSOR_CASE(lanes_of_another_warp) {
  if (is_first_warp()) store(address + (Fixed ? 0 : 32 << 16), 0);  // here
  wait_for_stores();
}

// case lanes_left_to_the_warp: out-of-bounds +strict | names lane 0
// fix: 32 * (warp % 4)
TENSOR_CASE(lanes_left_to_the_warp) {
  store(address + (Fixed ? own_lanes() : 0), threadIdx.x);  // here
  wait_for_stores();
  if (load(address + own_lanes()) != threadIdx.x) __trap();
}

// case collector_never_filled: uninitialized | collector buffer a
// fix: fill
TENSOR_CASE(collector_never_filled) {
#define WITH(use) "{ .reg .pred p; setp.ne.u32 p, 0, 0; tcgen05.mma.cta_group::1.kind::f16.collector::a::" use " [%0], %1, %1, %2, p; }"
  if (threadIdx.x == 0) {
    if (Fixed) PTX(WITH("fill"), "r"(address), "l"(describe(shared.tile)), "r"(kProduct));
    PTX(WITH("lastuse"), "r"(address), "l"(describe(shared.tile)), "r"(kProduct));  // here
  }
  multiply_and_wait(shared, address);
}

// case shape_that_no_gpu_has: assert | has M = 48
// fix: descriptor
TENSOR_CASE(shape_that_no_gpu_has) {
  if (threadIdx.x == 0) multiply(address, shared.tile, false, Fixed ? kProduct : kProduct - (5 << 24));  // here
  multiply_and_wait(shared, address);
}

// case tensor_memory_leaks: leak | 64 columns of tensor memory
// fix: tcgen05.dealloc
KERNEL_CASE(tensor_memory_leaks, 2, 32) {
  __shared__ unsigned address;
  acquire(&address, 64);  // here
  if (Fixed || blockIdx.x == 0) release(address, 64);
}

// case tensor_memory_freed_by_each_warp: invalid-free | again
// fix: one warp
KERNEL_CASE(tensor_memory_freed_by_each_warp, 1, 64) {
  __shared__ unsigned address;
  if (is_first_warp()) acquire(&address);
  meet();
  if (!Fixed || is_first_warp()) release(address);  // here
}

// case tensor_memory_freed_too_soon: use-after-free | has been deallocated
// fix: before tcgen05.dealloc
KERNEL_CASE(tensor_memory_freed_too_soon, 1, 64) {
  __shared__ unsigned address;
  if (is_first_warp()) acquire(&address);
  meet();
  store(address + own_lanes(), 0);  // here
  wait_for_stores();
  if (Fixed) meet();
  if (is_first_warp()) release(address);  // here
}

// case tensor_memory_allocated_by_each_warp: deadlock | holds 512 of the 512
// fix: only one warp
KERNEL_CASE(tensor_memory_allocated_by_each_warp, 1, 64) {
  __shared__ unsigned address;
  if (!Fixed || is_first_warp()) acquire(&address, 512);  // here
  meet();
  if (is_first_warp()) release(address, 512);
}

// case tensor_memory_allocated_by_one_thread: barrier-divergence | only some lanes
// fix: all 32 threads
KERNEL_CASE(tensor_memory_allocated_by_one_thread, 1, 32) {
  __shared__ unsigned address;
  if (Fixed || threadIdx.x == 0) acquire(&address);  // here
  meet();
  release(address);
}

/// The odd block tells the even one that it is ready, at the address that CUTLASS makes for that.
template <bool Waits, bool BothFree>
__global__ void __cluster_dims__(2) pair(int* data) {
  __shared__ Shared shared;
  if (is_first_warp()) PTX("tcgen05.alloc.cta_group::2.sync.aligned.shared::cta.b32 [%0], 32;", "r"(in_shared(&shared.address)));
  prepare(shared, 0);
  meet_cluster();
  const unsigned address = shared.address;
  for (unsigned i = threadIdx.x; i < kTileWords; i += blockDim.x) shared.tile[i] = 0x3c003c00;
  PTX("fence.proxy.async;");
  meet();
  if (threadIdx.x == 0 && blockIdx.x == 1) {
    PTX("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];", "r"(in_shared(&shared.other) & 0xfeffffff));
  } else if (threadIdx.x == 0) {
    if (Waits) {
      PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%0], 0; @!p bra again; }",
          "r"(in_shared(&shared.other)));
    }
    PTX("{ .reg .pred p; setp.ne.u32 p, 0, 0; tcgen05.mma.cta_group::2.kind::f16 [%0], %1, %1, %2, p; }",
        "r"(address), "l"(describe(shared.tile)), "r"(kPairProduct));
    PTX("tcgen05.commit.cta_group::2.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [%0], %1;",
        "r"(in_shared(&shared.done)), "h"(uint16_t{3}));
  }
  await(&shared.done);
  if (Waits && (__uint_as_float(load(address + own_lanes())) != 16 || !__isShared(&shared))) __trap();
  wait_for_loads();
  meet();
  if (BothFree || blockIdx.x == 1) meet_cluster();
  if (is_first_warp()) PTX("tcgen05.dealloc.cta_group::2.sync.aligned.b32 %0, 32;", "r"(address));
  if (!BothFree && blockIdx.x == 0) meet_cluster();
}

// case peer_not_awaited: race | an earlier asynchronous read
// fix: tcgen05.mma
CASE(peer_not_awaited) { pair<Fixed, true><<<2, 128>>>(zeros()); }

// case pair_frees_across_a_barrier: deadlock | the pair's other block
// fix: same side of any cluster barrier
CASE(pair_frees_across_a_barrier) { pair<true, Fixed><<<2, 128>>>(zeros()); }
