// What the host has given pinned and managed memory, and what a copy has given the device by when.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <vector>

#include "cases.cuh"

constexpr int N = 64;
constexpr int kPage = 1024;

__managed__ int variable[N];
__global__ void add(int* sums) { sums[threadIdx.x] += threadIdx.x; }  // the use
__global__ void clear(int* sums) { sums[threadIdx.x] = 0; }
__global__ void add_when_told(int* sums, volatile int* flag) {
  while (*flag == 0) {
  }
  __threadfence_system();
  sums[threadIdx.x] += 1;
}

int* managed() {
  int* memory;
  OK(cudaMallocManaged(&memory, 100 * kPage * sizeof(int)));
  return memory;
}

void add_and_free(int* memory, int* place) {
  add<<<1, N>>>(place);
  OK(cudaFree(memory));
}

CASE(touched_page) {
  int* sums = managed();
  sums[70 * kPage] = 0;
  add_and_free(sums, sums + (errs ? 71 : 70) * kPage);
}

// As swapping does, this takes the page out of the program's tables and keeps its bytes.
CASE(evicted_page) {
  int* sums = managed();
  sums[70 * kPage] = 0;
  EXPECT(madvise(sums + 70 * kPage, sizeof(int) * kPage, MADV_DONTNEED) == 0);
  add_and_free(sums, sums + (errs ? 71 : 70) * kPage);
}

CASE(filled_by_a_system_call) {
  int* sums = managed();
  EXPECT(read(open("/dev/zero", O_RDONLY), sums + errs * kPage, 4 * N) == 4 * N);
  add_and_free(sums, sums);
}

CASE(filled_by_the_device) {
  int* sums = managed();
  OK(cudaMemsetAsync(sums, 0, 4 * N / 2));
  clear<<<1, N / 2 - errs>>>(sums + N / 2);
  add_and_free(sums, sums);
}

CASE(copied_from_pinned_memory) {
  int *pinned, *sums = allocate<int>(N);
  OK(cudaMallocHost(&pinned, 4 * N));
  if (!errs) pinned[0] = 0;
  OK(cudaMemcpyAsync(sums, pinned, 4 * N, cudaMemcpyHostToDevice));
  add_and_free(sums, sums);
  OK(cudaFreeHost(pinned));
}

CASE(written_from_the_start) {
  std::vector<int> registered(4 * kPage);
  OK(cudaHostRegister(registered.data(), 4 * registered.size(), 0));
  add<<<1, N>>>(registered.data() + 2 * kPage);
  add<<<1, N>>>(variable);
  OK(cudaHostUnregister(registered.data()));
}

CASE(written_while_the_kernel_runs) {
  int* sums = managed();
  sums[0] = 0;
  add_when_told<<<1, N>>>(sums + 5 * kPage, sums);
  EXPECT(cudaStreamQuery(0) == cudaErrorNotReady);
  sums[5 * kPage] = 0;
  __atomic_store_n(sums, 1, __ATOMIC_RELEASE);
  OK(cudaFree(sums));
}

void upload_and_add(size_t count, bool waits) {
  std::vector<int> source(count);
  int* sums = allocate<int>(count);
  cudaStream_t stream = new_stream();
  OK(cudaMemcpy(sums, source.data(), 4 * count, cudaMemcpyHostToDevice));  // the upload
  if (waits) OK(cudaStreamSynchronize(0));
  add<<<1, N, 0, stream>>>(sums);
  OK(cudaFree(sums));
}

CASE(large_upload) { upload_and_add(16 * kPage + 1, !errs); }
CASE(small_upload) { upload_and_add(16 * kPage, false); }
