#include <nvtx3/nvToolsExtMem.h>
#include <nvtx3/nvToolsExtMemCudaRt.h>

#include <initializer_list>

#include "case.cuh"

/// Describes a range as a heap. The caller says where each buffer lies, in integers.
struct Pool {
  int* base;
  nvtxMemHeapHandle_t heap;

  explicit Pool(int* memory = zeros(), size_t count = kCount,
                uint32_t usage = NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR)
      : base(memory) {
    const nvtxMemVirtualRangeDesc_t range = {count * sizeof(int), base};
    const nvtxMemHeapDesc_t whole = {NVTX_EXT_COMPATID_MEM,         sizeof whole, 0,     usage,
                                     NVTX_MEM_TYPE_VIRTUAL_ADDRESS, sizeof range, &range};
    heap = nvtxMemHeapRegister(nullptr, &whole);
  }
  ~Pool() { nvtxMemHeapUnregister(nullptr, heap); }

  int* take(size_t first, size_t count) {
    const nvtxMemVirtualRangeDesc_t range = {count * sizeof(int), base + first};
    const nvtxMemRegionsRegisterBatch_t one = {
        NVTX_EXT_COMPATID_MEM, sizeof one, NVTX_MEM_TYPE_VIRTUAL_ADDRESS, heap, 1, sizeof range, &range};
    nvtxMemRegionsRegister(nullptr, &one);
    return base + first;
  }
};

void give_back(int* buffer) {
  const nvtxMemRegionRef_t region = {buffer};
  const nvtxMemRegionsUnregisterBatch_t one = {
      NVTX_EXT_COMPATID_MEM, sizeof one, NVTX_MEM_REGION_REF_TYPE_POINTER, 1, sizeof region, &region};
  nvtxMemRegionsUnregister(nullptr, &one);
}

void resize(int* buffer, size_t count) {
  const nvtxMemVirtualRangeDesc_t range = {count * sizeof(int), buffer};
  const nvtxMemRegionsResizeBatch_t one = {
      NVTX_EXT_COMPATID_MEM, sizeof one, NVTX_MEM_TYPE_VIRTUAL_ADDRESS, 1, sizeof range, &range};
  nvtxMemRegionsResize(nullptr, &one);
}

void name(int* buffer, const char* text) {
  nvtxMemRegionNameDesc_t label = {NVTX_MEM_REGION_REF_TYPE_POINTER, NVTX_MESSAGE_TYPE_ASCII, {buffer}};
  label.name.ascii = text;
  const nvtxMemRegionsNameBatch_t one = {NVTX_EXT_COMPATID_MEM, sizeof one, 0, 1, sizeof label, &label};
  nvtxMemRegionsName(nullptr, &one);
}

void mark_initialized(int* first, size_t count) {
  const nvtxMemVirtualRangeDesc_t range = {count * sizeof(int), first};
  const nvtxMemMarkInitializedBatch_t one = {
      NVTX_EXT_COMPATID_MEM, sizeof one, NVTX_MEM_TYPE_VIRTUAL_ADDRESS, 1, sizeof range, &range};
  nvtxMemCudaMarkInitialized(nullptr, nullptr, 0, &one);
}

__global__ void increment(int* values) { values[threadIdx.x] += 1; }

// case into_the_next_buffer: out-of-bounds | 4 bytes past the 128-byte pooled buffer weights
// fix: Compare the index
__global__ void fill(int* values) {
  values[threadIdx.x] = 1;  // here
}
CASE(into_the_next_buffer) {
  Pool pool;
  int* first = pool.take(0, 32);
  pool.take(32, 32);
  name(first, "weights");
  fill<<<1, Fixed ? 32 : 33>>>(first);
}

// case slice_into_a_gap: out-of-bounds | past a pooled buffer of 200 bytes
// fix: Compare the index
CASE(slice_into_a_gap) {
  Pool pool;
  fill<<<1, Fixed ? 40 : 41>>>(pool.take(64, 50) + 10);
}

// case pool_without_buffers: out-of-bounds | in none of its buffers
// fix: Compare the index
CASE(pool_without_buffers) {
  Pool pool;
  if (Fixed) pool.take(0, 32);
  fill<<<1, 32>>>(pool.base);
}

// case buffer_given_back: use-after-free | which has been freed
// fix: only after the last work
CASE(buffer_given_back) {
  Pool pool;
  int* buffer = pool.take(0, 32);
  if (!Fixed) give_back(buffer);
  fill<<<1, 32>>>(buffer);
  if (Fixed) give_back(buffer);
  pool.take(0, 8);  // while the kernel is still queued
}

// case buffer_of_a_reset_pool: use-after-free
// fix: only after the last work
CASE(buffer_of_a_reset_pool) {
  Pool pool;
  int* buffer = pool.take(0, 32);
  nvtxMemHeapReset(nullptr, pool.heap);
  fill<<<1, 32>>>(Fixed ? pool.take(0, 32) : buffer);
}

// case buffer_given_back_twice: invalid-free | second time
// fix: once
CASE(buffer_given_back_twice) {
  Pool pool;
  int* buffer = pool.take(0, 32);
  give_back(pool.take(0, 0));
  give_back(buffer);
  if (!Fixed) give_back(buffer);
}

// case fill_past_a_buffer: out-of-bounds | 4 bytes past
// fix: size and offset
CASE(fill_past_a_buffer) {
  Pool pool;
  int* first = pool.take(0, 32);
  pool.take(32, 32);
  cudaMemset(first, 0, (Fixed ? 32 : 33) * sizeof(int));  // here
}

// case recycled_buffer: uninitialized
// fix: Fill the allocation
CASE(recycled_buffer) {
  Pool pool;
  int* first = pool.take(0, 32);
  fill<<<1, 32>>>(first);
  increment<<<1, 32>>>(first);
  give_back(first);
  int* second = pool.take(0, 32);
  if (Fixed) mark_initialized(second, 32);
  increment<<<1, 32>>>(second);
}

// case grown_buffer: uninitialized
// fix: Fill the allocation
CASE(grown_buffer) {
  Pool pool;
  int* buffer = pool.take(0, 32);
  fill<<<1, 32>>>(buffer);
  resize(buffer, 64);
  if (Fixed) fill<<<1, 32>>>(buffer + 32);
  increment<<<1, 64>>>(buffer);
}

// case recycled_while_another_stream_runs_first: none
CASE(recycled_while_another_stream_runs_first) {
  Pool pool;
  const cudaStream_t slow = new_stream(), quick = new_stream();
  int* first = pool.take(0, 32);
  fill<<<1, 32, 0, slow>>>(first);
  cudaStreamSynchronize(slow);
  increment<<<1, 32, 0, slow>>>(first);
  give_back(first);
  int* second = pool.take(0, 64);
  fill<<<1, 32, 0, quick>>>(pool.take(64, 32));
  cudaStreamSynchronize(quick);
  fill<<<1, 64, 0, slow>>>(second);
  increment<<<1, 64, 0, slow>>>(second);
}

// case pool_in_a_buffer: out-of-bounds | pooled buffer of 64 bytes
// fix: Compare the index
CASE(pool_in_a_buffer) {
  Pool outer;
  Pool inner(outer.take(0, 256), 256);
  fill<<<1, Fixed ? 16 : 17>>>(inner.take(0, 16));
}

// case end_of_one_buffer_is_the_start_of_the_next: none
__global__ void fill_backwards(int* end) { end[-1 - static_cast<int>(threadIdx.x)] = 1; }
CASE(end_of_one_buffer_is_the_start_of_the_next) {
  Pool pool;
  int* first = pool.take(0, 32);
  pool.take(32, 32);
  fill_backwards<<<1, 32>>>(first + 32);
  increment<<<1, 32>>>(first);
}

// case layout_only_labels: none
CASE(layout_only_labels) {
  Pool pool;
  int* buffer = pool.take(0, 64);
  fill<<<1, 64>>>(buffer);
  Pool layout(buffer, 64, NVTX_MEM_HEAP_USAGE_TYPE_LAYOUT);
  give_back(layout.take(0, 8));
  increment<<<1, 64>>>(buffer);
}

// case freed_during_a_capture: none
CASE(freed_during_a_capture) {
  Pool pool;
  const cudaStream_t stream = new_stream();
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (const int count : {64, 32}) {
    int* scratch = pool.take(0, count);
    fill<<<1, count, 0, stream>>>(scratch);
    give_back(scratch);
  }
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&runnable, graph);
  cudaGraphLaunch(runnable, stream);
}
