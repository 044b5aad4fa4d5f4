// Starting the driver, visible devices, contexts, limits, modules and the linker at their edges.
// faults on purpose
// no-G
// nvcc: -lcuda
#include <atomic>
#include <cstdlib>

#include "probe.cuh"

__global__ void step() {}
__global__ void use_heap() { free(malloc(16)); }

const char PTX[] = ".version 8.0\n.target sm_75\n.address_size 64\n.global .u32 word = 7;\n.visible .entry k() { ret; }\n";

// TRY would start the driver, by way of the runtime.
void before_start() {
  int number;
  CUcontext context;
  SHOW(cuDriverGetVersion(&number));
  SHOW(cuDeviceGetCount(&number));
  SHOW(cuCtxGetCurrent(&context));
  SHOW(cuInit(1));
}

void without_a_context() {
  int number;
  size_t size;
  CUdeviceptr raw;
  CUmodule module;
  CUlibrary library;
  CUstream stream;
  CUgraph graph;
  CUcontext context;
  cuInit(0);
  SHOW(cuMemAlloc(&raw, 4));
  SHOW(cuMemFree(0));
  SHOW(cuModuleLoadData(&module, PTX));
  SHOW(cuLibraryLoadData(&library, PTX, nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW(cuStreamCreate(&stream, 0));
  SHOW(cuStreamSynchronize(nullptr));
  SHOW(cuGraphCreate(&graph, 0));
  SHOW(cuCtxGetDevice(&number));
  SHOW(cuCtxPopCurrent(&context));
  SHOW(cuCtxPushCurrent(nullptr));
  SHOW(cuCtxDestroy(nullptr));
  SHOW(cuMemGetInfo(&size, &size));
  SHOW(cuDevicePrimaryCtxRelease(0));
  SHOW(cuCtxCreate(&context, nullptr, 3, 0));
  SHOW(cuCtxCreate(&context, nullptr, 0, 5));
  SHOW(cuDevicePrimaryCtxSetFlags(0, 3));
}

void visible_devices() {
  for (const char* setting : {"", "0", "1", "-1", "0,0", "0,1", "1,0", "0,-1", " 0", "0 ", "0x", "00", "+0", "x", "0,", ",0", "GPU-", "none"}) {
    if (fork() == 0) {
      int count = -1, device = -1;
      void* p;
      setenv("CUDA_VISIBLE_DEVICES", setting, 1);
      const int counted = cudaGetDeviceCount(&count), got = cudaGetDevice(&device), allocated = cudaMalloc(&p, 4);
      const int started = cuInit(0);
      printf("'%s': %d devices, statuses %d %d %d %d %d\n", setting, count, counted, got, allocated, started, cuDeviceGetCount(&count));
      exit(0);
    }
    wait(nullptr);
  }
}

void limit(cudaLimit which, size_t wanted) {
  size_t value = 0;
  const int status = cudaDeviceSetLimit(which, wanted), read = cudaDeviceGetLimit(&value, which);
  printf("%3d %3d limit %d set to %zu is %zu\n", status, read, which, wanted, value);
}

void limits() {
  for (size_t wanted : {0, 1, 17, 4096, 600000, 1024}) limit(cudaLimitStackSize, wanted);
  for (size_t wanted : {0, 1000, 1000000, 5000001, 1 << 24}) limit(cudaLimitPrintfFifoSize, wanted);
  for (size_t wanted : {0, 5000001, 1 << 24}) limit(cudaLimitMallocHeapSize, wanted);
  limit(cudaLimitDevRuntimeSyncDepth, 4);
  for (size_t wanted : {0, 1, 33, 5000}) limit(cudaLimitDevRuntimePendingLaunchCount, wanted);
  for (size_t wanted : {0, 1, 32, 33, 100, 128, 129}) limit(cudaLimitMaxL2FetchGranularity, wanted);
  limit(cudaLimitPersistingL2CacheSize, 0);
  limit(cudaLimit(20), 1);
  step<<<1, 1>>>();
  limit(cudaLimitMallocHeapSize, 32 << 20);
  limit(cudaLimitPrintfFifoSize, 32 << 20);
  use_heap<<<1, 1>>>();
  limit(cudaLimitMallocHeapSize, 32 << 20);
  limit(cudaLimitMallocHeapSize, 64 << 20);
  limit(cudaLimitPrintfFifoSize, 64 << 20);
  cudaDeviceReset();
  limit(cudaLimitMallocHeapSize, 64 << 20);
}

void devices() {
  int number;
  unsigned flags;
  char text[32];
  TRY(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  cudaGetDeviceFlags(&flags);
  SHOW(flags);
  cudaFree(nullptr);
  TRY(cudaSetDeviceFlags(cudaDeviceScheduleYield | cudaDeviceMapHost));
  cudaGetDeviceFlags(&flags);
  SHOW(flags);
  TRY(cudaSetDeviceFlags(0x100));
  cudaDeviceReset();
  cudaGetDeviceFlags(&flags);
  SHOW(flags);
  TRY(cudaInitDevice(0, 0, 7));
  TRY(cudaDeviceEnablePeerAccess(0, 0));
  TRY(cudaDeviceEnablePeerAccess(1, 0));
  TRY(cudaDeviceDisablePeerAccess(0));
  TRY(cudaDeviceCanAccessPeer(&number, 0, 0));
  TRY(cudaDeviceGetP2PAttribute(&number, cudaDevP2PAttrAccessSupported, 0, 0));
  TRY(cudaDeviceGetAttribute(&number, cudaDeviceAttr(0), 0));
  TRY(cudaDeviceGetPCIBusId(text, 4, 0));
  TRY(cudaDeviceGetByPCIBusId(&number, "nonsense"));
  TRY(cudaDeviceGetByPCIBusId(&number, "0000:fe:1f.0"));
}

void contexts() {
  CUcontext first, second, current;
  CUdeviceptr raw;
  CUstream stream, own;
  CUevent event;
  CUmodule module;
  CUfunction function;
  CUgraph graph;
  CUgraphExec exec;
  int word = 0;
  cuInit(0);
  cuCtxCreate(&first, nullptr, 0, 0);
  cuMemAlloc(&raw, 64);
  cuStreamCreate(&stream, 0);
  cuEventCreate(&event, 0);
  cuModuleLoadData(&module, PTX);
  cuModuleGetFunction(&function, module, "k");
  cuGraphCreate(&graph, 0);
  cuGraphInstantiate(&exec, graph, 0);
  cuCtxCreate(&second, nullptr, 0, 0);
  cuStreamCreate(&own, 0);
  SHOW(cuMemsetD32(raw, 3, 4));
  SHOW(cuMemcpyDtoH(&word, raw, 4));
  SHOW(cuMemsetD32Async(raw, 3, 4, stream));
  SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr));
  SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, own, nullptr, nullptr));
  SHOW(cuEventRecord(event, stream));
  SHOW(cuEventRecord(event, own));
  SHOW(cuStreamWaitEvent(own, event, 0));
  SHOW(cuEventSynchronize(event));
  SHOW(cuGraphLaunch(exec, own));
  SHOW(cuStreamCopyAttributes(own, stream));
  SHOW(cuModuleGetFunction(&function, module, "k"));
  SHOW(cuModuleGetGlobal(nullptr, nullptr, module, "word"));
  SHOW(cuCtxEnablePeerAccess(first, 0));
  SHOW(cuCtxRecordEvent(second, event));
  SHOW(cuCtxRecordEvent(first, event));
  SHOW(cuCtxWaitEvent(second, event));
  SHOW(cuCtxSynchronize());
  SHOW(cuMemFree(raw));
  SHOW(cuCtxDestroy(second));
  cuCtxGetCurrent(&current);
  SHOW(current == first);
  cuDevicePrimaryCtxRetain(&current, 0);
  cuCtxSetCurrent(current);
  SHOW(cuCtxDestroy(current));
  SHOW(cuDevicePrimaryCtxReset(0));
  SHOW(cuMemAlloc(&raw, 4));
  SHOW(cuDevicePrimaryCtxRelease(0));
}

// Whether a call waits for the legacy stream of the context that owns its memory.
void other_contexts_memory() {
  static std::atomic<bool> returned, gave_up;
  CUcontext owner, current;
  CUdeviceptr theirs, ours;
  int word;
  cuInit(0);
  cuCtxCreate(&owner, nullptr, 0, 0);
  cuMemAlloc(&theirs, 64);
  cuMemsetD32(theirs, 0, 16);
  cuCtxCreate(&current, nullptr, 0, 0);
  cuMemAlloc(&ours, 64);
  cuMemsetD32(ours, 0, 16);
  const auto waits = [&](auto call) {
    returned = gave_up = false;
    cuCtxSetCurrent(owner);
    cuLaunchHostFunc(nullptr, [](void*) {
      for (int i = 0; !returned && !(gave_up = i == 300); i++) usleep(1000);
    }, nullptr);
    cuCtxSetCurrent(current);
    call();
    cuCtxSynchronize();
    const bool waited = gave_up;
    returned = true;
    cuCtxSetCurrent(owner);
    cuCtxSynchronize();
    return waited;
  };
  SHOW(waits([&] { cuMemcpyDtoH(&word, theirs, 4); }));
  SHOW(waits([&] { cuMemcpyHtoD(theirs, &word, 4); }));
  SHOW(waits([&] { cuMemcpyDtoD(ours, theirs, 4); }));
  SHOW(waits([&] { cuMemcpyDtoD(theirs, ours, 4); }));
  SHOW(waits([&] { cuMemcpyPeer(ours, current, theirs, owner, 4); }));
  SHOW(waits([&] { cuMemcpyDtoDAsync(ours, theirs, 4, nullptr); }));
  SHOW(waits([&] { cuMemcpyPeerAsync(ours, current, theirs, owner, 4, nullptr); }));
  SHOW(waits([&] { cuMemsetD32(theirs, 0, 1); }));
  SHOW(waits([&] { cuMemFree(theirs); }));
}

void modules() {
  CUmodule module;
  CUlibrary library;
  CUkernel kernel;
  CUfunction function;
  CUlinkState link;
  CUdeviceptr raw;
  void* image;
  size_t size;
  char bad[] = ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k() { what }\n";
  char caller[] = ".version 8.0\n.target sm_75\n.address_size 64\n.extern .func missing();\n.visible .entry k() { call missing; ret; }\n";
  cudaFree(nullptr);
  TRY(cuModuleLoad(&module, "/no/such/file"));
  TRY(cuModuleLoadData(&module, "neither PTX nor a cubin"));
  TRY(cuModuleLoadData(&module, ""));
  TRY(cuModuleLoadData(&module, caller));
  cuModuleLoadData(&module, PTX);
  TRY(cuModuleGetFunction(&function, module, "word"));
  TRY(cuModuleGetFunction(&function, module, ""));
  TRY(cuModuleGetGlobal(&raw, &size, module, "k"));
  cuModuleGetGlobal(&raw, &size, module, "word");
  TRY(cuMemFree(raw));
  TRY(cuLibraryLoadData(&library, bad, nullptr, nullptr, 0, nullptr, nullptr, 0));
  TRY(cuLibraryLoadData(&library, PTX, nullptr, nullptr, 0, nullptr, nullptr, 0));
  TRY(cuLibraryGetKernel(&kernel, library, "absent"));
  TRY(cuLibraryGetManaged(&raw, &size, library, "word"));
  cuLibraryGetModule(&module, library);
  TRY(cuModuleUnload(module));
  cuLinkCreate(0, nullptr, nullptr, &link);
  TRY(cuLinkAddData(link, CU_JIT_INPUT_PTX, bad, sizeof bad, "bad", 0, nullptr, nullptr));
  cuLinkCreate(0, nullptr, nullptr, &link);
  TRY(cuLinkAddData(link, CU_JIT_INPUT_PTX, caller, sizeof caller, "caller", 0, nullptr, nullptr));
  TRY(cuLinkComplete(link, &image, &size));
}

// For each call, the first version of CUDA that has it.
void entry_points() {
  cuInit(0);
  for (const char* name : {"cuMemAllocAsync", "cuLaunchKernelEx", "cuLibraryLoadData", "cuCtxRecordEvent", "cuGraphAddNode", "cuMemCreate"}) {
    void* function = nullptr;
    int version = 10000;
    while (version < 13000 && (cuGetProcAddress(name, &function, version, 0, nullptr), !function)) version += 10;
    printf("%s since %d\n", name, version);
  }
}

int main() { return run_apart({before_start, without_a_context, visible_devices, limits, devices, contexts, other_contexts_memory, modules, entry_points}); }
