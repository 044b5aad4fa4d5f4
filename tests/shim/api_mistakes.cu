// Mistakes that only the API's rules show, each beside its correct twin.
#include <cuda.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "cases.cuh"

__device__ int per_device;
__managed__ int for_all;

__global__ void step() {}
__global__ void count() { ++per_device, ++for_all; }
__global__ void store(int* at) { *at = 1; }  // in the kernel
__global__ void endless(unsigned* out) {
  for (unsigned x = 1; x != 0; x |= x * 3) *out = x;
}

CASE(launch_never_fetched) {
  step<<<1, 2048>>>();  // launch_never_fetched
  OK(cudaDeviceSynchronize());
  if (!errs) EXPECT(cudaPeekAtLastError() != cudaSuccess);
}

CASE(launch_returns_its_error) {
  EXPECT(cudaLaunchKernel(step, 0, 1, nullptr) != cudaSuccess);
  if (errs) step<<<0, 1>>>();  // launch_returns_its_error
}

CASE(launch_error_overwritten) {
  void* memory;
  if (errs) step<<<0, 1>>>();  // launch_error_overwritten
  cudaMalloc(&memory, size_t(1) << 50);
  EXPECT(cudaGetLastError() == cudaErrorMemoryAllocation);
}

CASE(launch_in_another_thread) {
  std::thread([] {
    step<<<0, 1>>>();  // launch_in_another_thread
    if (!errs) cudaGetLastError();
  }).join();
  OK(cudaGetLastError());
}

CASE(launch_before_abrupt_end) {
  step<<<errs ? 0 : 1, 1>>>();  // launch_before_abrupt_end
  OK(cudaDeviceSynchronize());
  _exit(0);
}

CASE(launch_in_other_devices_stream) {
  cudaStream_t stream = new_stream();
  OK(cudaSetDevice(errs ? 1 : 0));
  step<<<1, 1, 0, stream>>>();  // launch_in_other_devices_stream
}

CASE(destroyed_stream) {
  cudaStream_t stream = new_stream();
  if (errs) OK(cudaStreamDestroy(stream));
  new_stream();
  step<<<1, 1, 0, stream>>>();  // destroyed_stream
  EXPECT(cudaEventDestroy(nullptr) != cudaSuccess);
}

CASE(overlapping_rows) {
  char* rows = allocate<char>(256);
  OK(cudaMemcpy(rows, rows, 256, cudaMemcpyDefault));
  OK(cudaMemcpy2D(rows + (errs ? 7 : 8), 16, rows, 16, 8, 8, cudaMemcpyDefault));  // overlapping_rows
  OK(cudaFree(rows));
}

CASE(call_in_callback) {
  int* memory = allocate<int>();
  cudaLaunchHostFunc(0, [](void* memory) {
    if (errs) EXPECT(cudaFree(memory) == cudaErrorNotPermitted);  // call_in_callback
  }, memory);
  OK(cudaFree(memory));
}

CASE(use_before_allocation) {
  cudaStream_t allocating = new_stream(), other = new_stream();
  cudaEvent_t allocated;
  int* memory;
  OK(cudaEventCreate(&allocated));
  OK(cudaMallocAsync(&memory, 4, allocating));
  OK(cudaEventRecord(allocated, allocating));
  if (!errs) OK(cudaStreamWaitEvent(other, allocated));
  OK(cudaMemsetAsync(memory, 0, 4, other));  // use_before_allocation
  OK(cudaFreeAsync(memory, other));
}

CASE(free_of_pool_memory_does_not_wait) {
  int* memory;
  OK(cudaMallocAsync(&memory, 4, 0));
  store<<<1, 1>>>(memory);
  if (!errs) OK(cudaStreamSynchronize(0));
  OK(cudaFree(memory));  // free_of_pool_memory_does_not_wait
}

CASE(use_after_graph_has_freed) {
  cudaStream_t stream = new_stream();
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  int* memory;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(cudaMallocAsync(&memory, 4 << 20, stream));
  store<<<1, 1, 0, stream>>>(memory);
  OK(cudaFreeAsync(memory, stream));
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphInstantiate(&exec, graph));
  for (int i = 0; i < 3; i++) OK(cudaGraphLaunch(exec, stream));
  if (errs) cudaMemsetAsync(memory, 0, 4, stream);  // use_after_graph_has_freed
  OK(cudaStreamSynchronize(stream));
}

// The launch of such a graph waits here, where a GPU's does not. That must hide no race.
CASE(race_with_graph_that_copies_to_host) {
  cudaStream_t stream = new_stream();
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  int *memory = allocate<int>(16), result;
  OK(cudaDeviceSynchronize());
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  store<<<1, 1, 0, stream>>>(memory);
  OK(cudaMemcpyAsync(&result, memory + 8, 4, cudaMemcpyDeviceToHost, stream));
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphInstantiate(&exec, graph));
  OK(cudaGraphLaunch(exec, stream));
  OK(cudaMemsetAsync(memory, 0, 32, errs ? 0 : stream));  // race_with_graph_that_copies_to_host
  OK(cudaFree(memory));
}

void store_from_second_device(int* memory) {
  OK(cudaDeviceSynchronize());
  OK(cudaSetDevice(1));
  store<<<1, 1>>>(memory);
  EXPECT(cudaDeviceSynchronize() == (errs ? cudaErrorIllegalAddress : cudaSuccess));
  cudaFree(memory);
}

CASE(peer_memory) {
  OK(cudaSetDevice(1));
  OK(cudaDeviceEnablePeerAccess(0, 0));
  OK(cudaSetDevice(0));
  int* memory = allocate<int>();
  OK(cudaSetDevice(1));
  if (errs) OK(cudaDeviceDisablePeerAccess(0));
  OK(cudaSetDevice(0));
  store_from_second_device(memory);
}

CASE(peer_pool) {
  cudaMemPool_t pool;
  cudaMemAccessDesc grant = {{cudaMemLocationTypeDevice, 1}, cudaMemAccessFlagsProtReadWrite};
  int* memory;
  OK(cudaMallocAsync(&memory, 4, 0));
  OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  if (!errs) OK(cudaMemPoolSetAccess(pool, &grant, 1));
  store_from_second_device(memory);
}

CASE(peer_variable) {
  int* address;
  OK(cudaSetDevice(errs ? 0 : 1));
  OK(cudaGetSymbolAddress(reinterpret_cast<void**>(&address), per_device));
  OK(cudaSetDevice(1));
  store<<<1, 1>>>(address);
  EXPECT(cudaDeviceSynchronize() == (errs ? cudaErrorIllegalAddress : cudaSuccess));
}

CASE(copy_between_devices) {
  int *first = allocate<int>(), word = 0;
  OK(cudaSetDevice(1));
  int* second = allocate<int>();
  OK(cudaSetDevice(0));
  store<<<1, 1>>>(first);
  OK(cudaSetDevice(1));
  OK(cudaMemcpyPeer(second, 1, first, 0, 4));
  OK(cudaSetDevice(0));
  OK(cudaMemcpy(&word, second, 4, cudaMemcpyDeviceToHost));
  EXPECT(word == 1);
  OK(cudaFree(first));
  OK(cudaFree(second));
}

CASE(managed_variable_is_one_for_all_devices) {
  for (int device : {0, 1, 1}) {
    OK(cudaSetDevice(device));
    count<<<1, 1>>>();
    OK(cudaDeviceSynchronize());
  }
  OK(cudaSetDevice(0));
  OK(cudaDeviceReset());
  OK(cudaSetDevice(1));
  int own;
  OK(cudaMemcpyFromSymbol(&own, per_device, 4));
  EXPECT(own == 2 && for_all == 3);
}

CASE(list_devices) {
  int devices = 0;
  cudaDeviceProp properties;
  cudaGetDeviceCount(&devices);
  for (int device = 0; device < devices; device++) {
    int found;
    char bus[16];
    OK(cudaGetDeviceProperties(&properties, device));
    OK(cudaDeviceGetPCIBusId(bus, sizeof bus, device));
    OK(cudaDeviceGetByPCIBusId(&found, bus));
    EXPECT(found == device);
    printf("%d ", properties.uuid.bytes[15]);
  }
}

// Each of these ends with status 3 while a kernel that never ends is queued.

void start_endless() {
  unsigned* out;
  OK(cudaMallocManaged(&out, 4));
  endless<<<1, 1, 0, new_stream()>>>(out);
}

CASE(exit_in_watchdog) {
  cudaStream_t idle = new_stream();
  std::thread([=] {
    usleep(100000);
    OK(cudaStreamQuery(idle));
    exit(3);
  }).detach();
  start_endless();
  cudaDeviceSynchronize();
}

CASE(exit_in_signal_handler) {
  cudaFree(allocate<int>());
  signal(SIGALRM, [](int) { exit(3); });
  ualarm(200000, 0);
  start_endless();
  cudaDeviceSynchronize();
}

CASE(exit_after_polling) {
  endless<<<1, 1>>>(allocate<unsigned>());
  EXPECT(cudaStreamQuery(0) == cudaErrorNotReady);
  exit(3);
}

CASE(exit_in_callback) {
  static struct Last { ~Last() { cudaDeviceSynchronize(); } } last;
  OK(cudaLaunchHostFunc(0, [](void*) { exit(3); }, nullptr));
  endless<<<1, 1>>>(allocate<unsigned>());
  cudaDeviceSynchronize();
}
