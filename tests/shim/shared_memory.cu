// Processes that share device memory, and memory that is mapped twice.
#include <cuda.h>

#include "../programs/processes.cuh"
#include "cases.cuh"

constexpr int N = 64;
constexpr size_t kPage = 2 << 20;

__global__ void number(int* values) { values[threadIdx.x] = threadIdx.x; }  // the lender's write
__global__ void twice(int* values) { values[threadIdx.x] *= 2; }            // the borrower's update
__global__ void count(int* total) {
  for (int i = 0; i < 2000; i++) atomicAdd(total, 1);
}
__global__ void hand_over(int* values) {
  values[0] = 7;
  __threadfence_system();
  static_cast<volatile int*>(values)[1] = 1;
}
__global__ void take_over(int* values) {
  while (static_cast<volatile int*>(values)[1] == 0) {
  }
  __threadfence_system();
  values[0]++;
}

int* lend(bool is_cleared = true) {
  int* values;
  cudaIpcMemHandle_t handle;
  OK(cudaMalloc(&values, 2 * N * sizeof(int)));
  if (is_cleared) OK(cudaMemset(values, 0, 2 * N * sizeof(int)));
  OK(cudaDeviceSynchronize());
  OK(cudaIpcGetMemHandle(&handle, values));
  tell(handle);
  return values;
}

int* borrow() {
  void* values;
  OK(cudaIpcOpenMemHandle(&values, hear<cudaIpcMemHandle_t>(), cudaIpcMemLazyEnablePeerAccess));
  return static_cast<int*>(values);
}

cudaEvent_t lend_event() {
  cudaEvent_t event;
  cudaIpcEventHandle_t handle;
  OK(cudaEventCreateWithFlags(&event, cudaEventInterprocess | cudaEventDisableTiming));
  OK(cudaIpcGetEventHandle(&handle, event));
  tell(handle);
  return event;
}

cudaEvent_t borrow_event() {
  cudaEvent_t event;
  OK(cudaIpcOpenEventHandle(&event, hear<cudaIpcEventHandle_t>()));
  return event;
}

void give_back(int* values) {
  OK(cudaIpcCloseMemHandle(values));
  tell('.');
}

void expect_and_free(int* values, int index, int expected) {
  int host[2 * N];
  OK(cudaMemcpy(host, values, sizeof host, cudaMemcpyDeviceToHost));
  EXPECT(errs || host[index] == expected);
  OK(cudaFree(values));
}

void double_when_told() {
  int* values = borrow();
  hear();
  twice<<<1, N>>>(values);
  give_back(values);
}

CASE(ordered_by_the_hosts) {
  in_two_processes([] {
    int* values = lend();
    number<<<1, N>>>(values);
    if (!errs) OK(cudaDeviceSynchronize());
    take_turns();
    expect_and_free(values, 5, 10);
  }, double_when_told);
}

CASE(ordered_by_events) {
  in_two_processes([] {
    int* values = lend();
    cudaEvent_t filled = lend_event(), doubled = borrow_event();
    for (int round = 0; round < 3; round++) {
      number<<<1, N>>>(values);
      OK(cudaEventRecord(filled));
      take_turns();
      OK(cudaStreamWaitEvent(0, doubled));
    }
    expect_and_free(values, 5, 10);
    tell('.');
  }, [] {
    int* values = borrow();
    cudaEvent_t filled = borrow_event(), doubled = lend_event();
    cudaStream_t other = new_stream();
    for (int round = 0; round < 3; round++) {
      hear();
      OK(cudaStreamWaitEvent(errs ? other : 0, filled));
      twice<<<1, N>>>(values);
      OK(cudaEventRecord(doubled));
      tell('.');
    }
    hear();
  });
}

// The lender's two streams are ordered only by way of the borrower: by its stream, then by its host.
CASE(ordered_by_way_of_the_other) {
  in_two_processes([] {
    int* own = allocate<int>(N);
    cudaEvent_t filled = lend_event(), passed_on = borrow_event();
    OK(cudaDeviceSynchronize());
    for (const bool by_stream : {true, false}) {
      const cudaStream_t first = new_stream(), second = new_stream();
      number<<<1, N, 0, first>>>(own);
      OK(cudaEventRecord(filled, first));
      take_turns();
      if (by_stream && !errs) OK(cudaStreamWaitEvent(second, passed_on));
      twice<<<1, N, 0, second>>>(own);
      OK(cudaDeviceSynchronize());
    }
    OK(cudaFree(own));
    tell('.');
  }, [] {
    cudaEvent_t filled = borrow_event(), passed_on = lend_event();
    hear();
    OK(cudaStreamWaitEvent(0, filled));
    OK(cudaEventRecord(passed_on));
    take_turns();
    OK(cudaEventSynchronize(filled));
    take_turns();
  });
}

CASE(halves) {
  in_two_processes([] {
    int* values = lend();
    number<<<1, N>>>(values + N - errs);
    take_turns();
    expect_and_free(values, N + 5, 5);
  }, double_when_told);
}

CASE(written_by_the_lender) {
  in_two_processes([] {
    int* values = lend(false);
    number<<<1, N - errs>>>(values);
    OK(cudaDeviceSynchronize());
    take_turns();
    expect_and_free(values, 5, 10);
  }, double_when_told);
}

CASE(freed_last) {
  in_two_processes([] {
    int* values = lend();
    hear();
    if (errs) OK(cudaFree(values));
    take_turns();
    if (!errs) OK(cudaFree(values));
  }, [] {
    int* values = borrow();
    take_turns();
    twice<<<1, N>>>(values);
    give_back(values);
  });
}

CASE(atomics) {
  in_two_processes([] {
    int* total = lend();
    hear();
    count<<<8, N>>>(total);
    OK(cudaDeviceSynchronize());
    hear();
    expect_and_free(total, 0, 2 * 8 * N * 2000);
  }, [] {
    int* total = borrow();
    tell('.');
    count<<<8, N>>>(total);
    give_back(total);
  });
}

CASE(flags) {
  in_two_processes([] {
    int* values = lend();
    take_over<<<1, 1>>>(values);
    tell('.');
    OK(cudaDeviceSynchronize());
    take_turns();
    expect_and_free(values, 0, 8);
  }, [] {
    int* values = borrow();
    hear();
    hand_over<<<1, 1>>>(values);
    hear();
    give_back(values);
  });
}

CASE(lender_dies) {
  in_two_processes([] {
    int* values = borrow();
    cudaEvent_t event = borrow_event();
    take_turns();
    OK(cudaEventSynchronize(event));
    twice<<<1, N>>>(values);
    OK(cudaIpcCloseMemHandle(values));
  }, [] {
    int* values = lend();
    cudaEvent_t event = lend_event();
    hear();
    EXPECT(cuStreamWaitValue32(0, CUdeviceptr(values), 1, CU_STREAM_WAIT_VALUE_EQ) == 0);
    OK(cudaEventRecord(event));
    tell('.');
    _exit(0);
  });
}

int* map(CUmemGenericAllocationHandle pages) {
  const CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr address;
  EXPECT(cuMemAddressReserve(&address, kPage, 0, 0, 0) == 0 && cuMemMap(address, kPage, 0, pages, 0) == 0);
  EXPECT(cuMemSetAccess(address, kPage, &access, 1) == 0);
  return reinterpret_cast<int*>(address);
}

CUmemGenericAllocationHandle new_pages() {
  const CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemGenericAllocationHandle pages;
  OK(cudaFree(0));
  EXPECT(cuMemCreate(&pages, kPage, &properties, 0) == 0);
  return pages;
}

void unmap(std::initializer_list<int*> views) {
  OK(cudaDeviceSynchronize());
  for (int* view : views) EXPECT(cuMemUnmap(CUdeviceptr(view), kPage) == 0);
}

CASE(mapped_twice) {
  const auto pages = new_pages();
  int *one = map(pages), *other = map(pages);
  number<<<1, N>>>(one);
  OK(cudaDeviceSynchronize());
  number<<<1, N>>>(one);
  twice<<<1, N, 0, errs ? new_stream() : 0>>>(other);
  unmap({one, other});
}

CASE(mapped_again) {
  const auto pages = new_pages();
  int* values = map(pages);
  number<<<1, N - errs>>>(values);
  unmap({values});
  unmap({map(pages)});
  values = map(pages);
  twice<<<1, N>>>(values);
  unmap({values});
}

CASE(mapped_again_twice) {
  const auto pages = new_pages();
  int* values = map(pages);
  number<<<1, N - errs>>>(values);
  unmap({values});
  int *one = map(pages), *other = map(pages);
  twice<<<1, N>>>(other);
  unmap({one, other});
}

CASE(mapped_and_written) {
  const auto pages = new_pages();
  int* values = map(pages);
  number<<<1, N - errs>>>(values);
  twice<<<1, N>>>(values);
  unmap({values});
  values = map(pages);
  twice<<<1, N>>>(values);
  unmap({values});
}
