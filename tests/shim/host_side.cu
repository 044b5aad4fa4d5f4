// Ways in which a host uses the device. The argument names the one to run.
#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "cases.cuh"

__device__ int per_device;

__global__ void greet(int who) { printf("hello %d\n", who); }
__global__ void store(volatile int* where, int value) { *where = value; }
__global__ void add_one(unsigned char* bytes, size_t count) {
  for (size_t i = threadIdx.x; i < count; i += blockDim.x) ++bytes[i];
}
__global__ void echo(volatile int* question, volatile int* answer) {
  while (*question == 0) continue;
  *answer = *question + 1;
}
__global__ void count_launch() { ++per_device; }

void converse(volatile int* flags) {
  flags[0] = flags[1] = 0;
  echo<<<1, 1>>>(flags, flags + 1);
  EXPECT(cudaStreamQuery(0) == cudaErrorNotReady);
  flags[0] = 41;
  while (flags[1] == 0) continue;
  EXPECT(flags[1] == 42);
  OK(cudaDeviceSynchronize());
}

CASE(poll_pinned) {
  int* flags;
  OK(cudaMallocHost(&flags, 8));
  converse(flags);
  OK(cudaFreeHost(flags));
}

CASE(poll_registered_stack) {
  int flags[2];
  OK(cudaHostRegister(flags, sizeof flags, cudaHostRegisterMapped));
  converse(flags);
  OK(cudaHostUnregister(flags));
}

CASE(registered_neighbours) {
  const size_t half = 10000;
  std::vector<unsigned char> bytes(2 * half + 2, 5);
  for (size_t start : {size_t(1), half + 1}) {
    OK(cudaHostRegister(&bytes[start], half, 0));
    add_one<<<1, 64>>>(&bytes[start], half);
  }
  OK(cudaDeviceSynchronize());
  for (size_t start : {size_t(1), half + 1}) OK(cudaHostUnregister(&bytes[start]));
  EXPECT(bytes.front() == 5 && bytes.back() == 5);
  EXPECT(std::accumulate(bytes.begin(), bytes.end(), size_t(0)) == 2 * half * 6 + 10);
}

CASE(large_copies) {
  const size_t width = 300001, height = 17, pitch = width + 999;
  std::vector<unsigned char> in(pitch * height), out(width * height);
  for (size_t i = 0; i < in.size(); i++) in[i] = i * 2654435761u >> 13;
  auto* device = allocate<unsigned char>(out.size());
  OK(cudaMemcpy2D(device, width, in.data(), pitch, width, height, cudaMemcpyDefault));
  OK(cudaMemcpy(out.data(), device, out.size(), cudaMemcpyDefault));
  for (size_t y = 0; y < height; y++) EXPECT(!memcmp(&out[y * width], &in[y * pitch], width));
  OK(cudaFree(device));
}

CASE(many_launches) {
  const int count = 30000;
  for (int i = 0; i < count; i++) count_launch<<<1, 1>>>();
  int seen;
  OK(cudaMemcpyFromSymbol(&seen, per_device, 4));
  EXPECT(seen == count);
}

// One thread waits for a kernel that only another thread's later launch can end.
CASE(rescue_by_thread) {
  int* flags = allocate<int>(2);
  OK(cudaDeviceSynchronize());
  cudaStream_t first = new_stream(), second = new_stream();
  std::atomic<bool> launched{false};
  std::thread waiter([&] {
    echo<<<1, 1, 0, first>>>(flags, flags + 1);
    launched = true;
    OK(cudaStreamSynchronize(first));
  });
  while (!launched) std::this_thread::yield();
  for (int i = 0; i < 100; i++) EXPECT(cudaStreamQuery(first) == cudaErrorNotReady);
  store<<<1, 1, 0, second>>>(flags, 1);
  waiter.join();
  OK(cudaFree(flags));
}

CASE(deadlock_in_thread) {
  int* flags = allocate<int>(2);
  std::thread([&] {
    echo<<<1, 1>>>(flags, flags + 1);
    cudaDeviceSynchronize();
  }).join();
}

template <class Body> void in_child(Body body) {
  int status = 0;
  if (fork() == 0) body(), exit(0);
  EXPECT(wait(&status) > 0 && status == 0);
}

CASE(forks) {
  in_child([] { OK(cudaFree(allocate<int>())); });
  OK(cudaFree(allocate<int>()));
  in_child([] { EXPECT(cudaDeviceSynchronize() == cudaErrorInitializationError); });
  OK(cudaFree(allocate<int>()));
}

CASE(exit_without_waiting) {
  int* flags;
  OK(cudaMallocHost(&flags, 8));
  flags[0] = 0;
  greet<<<1, 1>>>(7);
  echo<<<1, 1>>>(flags, flags + 1);
}

CASE(exhaust_memory) {
  size_t available, total, after;
  void *most, *more;
  OK(cudaMemGetInfo(&available, &total));
  OK(cudaMalloc(&most, available - (1 << 20)));
  EXPECT(cudaMalloc(&more, 2 << 20) == cudaErrorMemoryAllocation);
  OK(cudaFree(most));
  OK(cudaMemGetInfo(&after, &total));
  EXPECT(after == available);
}

CASE(reset_after_fault) {
  store<<<1, 1>>>(nullptr, 1);
  EXPECT(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
  OK(cudaDeviceReset());
  greet<<<1, 1>>>(8);
  OK(cudaDeviceSynchronize());
}

CASE(several_devices) {
  int count, seen;
  OK(cudaGetDeviceCount(&count));
  for (int device = 0; device < count; device++) {
    OK(cudaSetDevice(device));
    for (int i = 0; i <= device; i++) count_launch<<<1, 1>>>();
    OK(cudaMemcpyFromSymbol(&seen, per_device, 4));
    printf("device %d saw %d\n", device, seen);
  }
}

CASE(properties) {
  cudaDeviceProp all;
  OK(cudaGetDeviceProperties(&all, 0));
  const std::map<cudaDeviceAttr, size_t> fields = {
      {cudaDevAttrMaxGridDimZ, all.maxGridSize[2]},
      {cudaDevAttrMultiProcessorCount, all.multiProcessorCount},
      {cudaDevAttrMaxTexture3DDepthAlt, all.maxTexture3DAlt[2]},
      {cudaDevAttrMaxSurfaceCubemapLayeredLayers, all.maxSurfaceCubemapLayered[1]},
      {cudaDevAttrL2CacheSize, all.l2CacheSize},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, all.sharedMemPerBlockOptin},
      {cudaDevAttrReservedSharedMemoryPerBlock, all.reservedSharedMemPerBlock},
      {cudaDevAttrClusterLaunch, all.clusterLaunch}};
  for (auto [attribute, field] : fields) {
    int value;
    OK(cudaDeviceGetAttribute(&value, attribute, 0));
    EXPECT(size_t(value) == field);
  }
  printf("sm_%d%d, %zu bytes shared\n", all.major, all.minor, all.sharedMemPerBlockOptin);
}

CASE(unsupported_call) {
  cudaArrayMemoryRequirements needs;
  for (int i = 0; i < 3; i++) EXPECT(cudaArrayGetMemoryRequirements(&needs, nullptr, 0) == cudaErrorNotSupported);
}

// While one managed buffer is in use, the host works on another, by system calls too.
CASE(double_buffering) {
  unsigned char *busy, *idle;
  int pipe_ends[2];
  OK(cudaMallocManaged(&busy, 64));
  OK(cudaMallocManaged(&idle, 64));
  memset(busy, 0, 64);
  add_one<<<1, 32>>>(busy, 32);
  EXPECT(pipe(pipe_ends) == 0 && write(pipe_ends[1], "x", 1) == 1 && read(pipe_ends[0], idle, 1) == 1);
  for (int i = 32; i < 64; i++) static_cast<volatile unsigned char*>(busy)[i] = i;
  if (getenv("PEEK")) printf("%d\n", busy[31]);  // the race
  OK(cudaLaunchHostFunc(0, [](void* seen) { EXPECT(*static_cast<char*>(seen) == 1); }, busy));
  OK(cudaDeviceSynchronize());
  EXPECT(busy[31] == 1 && busy[63] == 63);
  OK(cudaFree(busy));
  OK(cudaFree(idle));
}

CASE(refill_too_early) {
  int *staging, *device = allocate<int>(2000);
  OK(cudaMallocHost(&staging, 8000));
  OK(cudaMemcpyAsync(device, staging, 8000, cudaMemcpyHostToDevice));
  int seen = static_cast<volatile int*>(staging)[1999];
  staging[1999] = seen + 1;  // the early write
  OK(cudaFreeHost(staging));
  OK(cudaFree(device));
}

CASE(read_small_result_too_early) {
  int *result, *device = allocate<int>();
  OK(cudaMallocHost(&result, sizeof *result));
  OK(cudaMemcpyAsync(result, device, sizeof *result, cudaMemcpyDeviceToHost));
  printf("%d\n", *result);  // the early read
  OK(cudaFreeHost(result));
  OK(cudaFree(device));
}

CASE(overwrite_small_fill) {
  int* word;
  OK(cudaMallocHost(&word, sizeof *word));
  for (int launch = 0; launch < 4; ++launch) add_one<<<1, 1>>>(nullptr, 0);
  OK(cudaMemsetAsync(word, 0, sizeof *word));
  *word = 1;  // the write beside a fill
  OK(cudaFreeHost(word));
}

CASE(poll_written_value) {
  decltype(&cuStreamWriteValue32) write_value;
  OK(cudaGetDriverEntryPointByVersion("cuStreamWriteValue32", reinterpret_cast<void**>(&write_value),
                                      12000, cudaEnableDefault));
  int *words, *device = allocate<int>(8);
  OK(cudaMallocHost(&words, 9 * sizeof *words));
  words[8] = 0;
  OK(cudaDeviceSynchronize());
  const cudaStream_t stream = new_stream();
  store<<<1, 1, 0, stream>>>(device + 5, 7);
  OK(cudaMemcpyAsync(words, device, 8 * sizeof *words, cudaMemcpyDeviceToHost, stream));
  EXPECT(write_value(stream, reinterpret_cast<CUdeviceptr>(words + 8), 1, 0) == CUDA_SUCCESS);
  while (static_cast<volatile int*>(words)[8] == 0) {
  }
  EXPECT(static_cast<volatile int*>(words)[5] == 7);
  OK(cudaFreeHost(words));
  OK(cudaFree(device));
}

CASE(touch_after_fault) {
  int* word;
  cudaEvent_t event;
  const cudaStream_t first = new_stream(), second = new_stream();
  OK(cudaMallocHost(&word, 64));
  OK(cudaEventCreate(&event));
  OK(cudaMemsetAsync(word, 0, 32, first));
  OK(cudaEventRecord(event, first));
  OK(cudaStreamWaitEvent(second, event));
  OK(cudaLaunchHostFunc(second, [](void*) { usleep(50000); }, nullptr));
  OK(cudaMemsetAsync(word + 8, 0, 32, second));
  store<<<1, 1, 0, second>>>(nullptr, 1);
  store<<<1, 1, 0, second>>>(nullptr, 1);
  cudaStreamSynchronize(second);
  word[0] = word[8] = 1;
}

CASE(fault_at_launch) {
  store<<<1, 1>>>(nullptr, 1);
  printf("%d\n", cudaGetLastError());
}

template <class Function>
Function* driver(const char* name) {
  void* function = nullptr;
  OK(cudaGetDriverEntryPointByVersion(name, &function, CUDA_VERSION, cudaEnableDefault));
  return reinterpret_cast<Function*>(function);
}
#define DRIVER(name, ...) EXPECT(driver<decltype(name)>(#name)(__VA_ARGS__) == CUDA_SUCCESS)

CASE(compressible_memory) {
  int is_supported = 0;
  CUmemGenericAllocationHandle handle;
  CUmemAllocationProp wanted{CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE}}, got{};
  wanted.allocFlags.compressionType = CU_MEM_ALLOCATION_COMP_GENERIC;
  OK(cudaFree(nullptr));
  DRIVER(cuDeviceGetAttribute, &is_supported, CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED, 0);
  DRIVER(cuMemCreate, &handle, 2 << 20, &wanted, 0);
  DRIVER(cuMemGetAllocationPropertiesFromHandle, &got, handle);
  DRIVER(cuMemRelease, handle);
  EXPECT(is_supported && got.allocFlags.compressionType == CU_MEM_ALLOCATION_COMP_GENERIC);
}

CASE(edit_cloned_graph) {
  cudaGraph_t graph, clone;
  cudaGraphNode_t nodes[9], twins[9], found;
  size_t count = 9;
  OK(cudaGraphCreate(&graph, 0));
  for (cudaGraphNode_t& node : nodes) OK(cudaGraphAddEmptyNode(&node, graph, nullptr, 0));
  OK(cudaGraphClone(&clone, graph));
  OK(cudaGraphGetNodes(clone, twins, &count));
  OK(cudaGraphDestroyNode(twins[4]));
  for (int i = 0; i < 20; i++) OK(cudaGraphAddEmptyNode(&found, clone, nullptr, 0));
  for (int i = 0; i < 9; i++) {
    const bool is_there = cudaGraphNodeFindInClone(&found, nodes[i], clone) == cudaSuccess;
    EXPECT(i == 4 ? !is_there : is_there && found == twins[i]);
  }
}
