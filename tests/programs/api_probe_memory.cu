// Error codes and read-back values of allocation, pool, pointer and limit calls at their edges.
// faults on purpose
// no-G
// nvcc: -lcuda
#include <cuda.h>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <sys/mman.h>

#define TRY(call) do { printf("%3d %s\n", int(call), #call); cudaGetLastError(); } while (0)
#define SHOW(value) printf("    %s = %lld\n", #value, (long long)(value))

constexpr cudaMemLocation GPU = {cudaMemLocationTypeDevice, 0};

__global__ void use_heap() { free(malloc(16)); }
__global__ void use_printf(int never) { if (never) printf("never\n"); }

void limits() {
  size_t value = 0;
  TRY(cudaDeviceSetLimit(cudaLimitStackSize, 1025));
  cudaDeviceGetLimit(&value, cudaLimitStackSize);
  SHOW(value);
  TRY(cudaDeviceSetLimit(cudaLimitStackSize, 1 << 20));
  TRY(cudaDeviceSetLimit(cudaLimitStackSize, 1024));
  TRY(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1000));
  cudaDeviceGetLimit(&value, cudaLimitMallocHeapSize);
  SHOW(value);
  TRY(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 8 << 20));
  use_heap<<<1, 1>>>();
  use_printf<<<1, 1>>>(0);
  TRY(cudaDeviceSynchronize());
  TRY(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
  TRY(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20));
  TRY(cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, 256));
  TRY(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, size_t(1) << 40));
  TRY(cudaDeviceSetCacheConfig(cudaFuncCache(9)));
  TRY(cudaSetDeviceFlags(cudaDeviceScheduleSpin | cudaDeviceScheduleYield));
}

void pools() {
  cudaMemPool_t pool, own;
  int flag = -1;
  uint64_t bytes = 1;
  void* p = nullptr;
  cudaDeviceGetDefaultMemPool(&pool, 0);
  cudaMemPoolGetAttribute(pool, cudaMemPoolReuseFollowEventDependencies, &flag);
  SHOW(flag);
  cudaMemPoolGetAttribute(pool, cudaMemPoolReuseAllowOpportunistic, &flag);
  SHOW(flag);
  cudaMemPoolGetAttribute(pool, cudaMemPoolReuseAllowInternalDependencies, &flag);
  SHOW(flag);
  TRY(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &bytes));
  bytes = ~uint64_t(0);
  TRY(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes));
  cudaMallocAsync(&p, 1000, 0);
  cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes);
  SHOW(bytes);
  cudaFreeAsync(p, 0);
  cudaDeviceSynchronize();
  cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &bytes);
  SHOW(bytes > 0);
  cudaMemAccessDesc none = {GPU, cudaMemAccessFlagsProtNone};
  TRY(cudaMemPoolSetAccess(pool, &none, 1));
  cudaMemPoolProps properties = {};
  properties.allocType = cudaMemAllocationTypePinned;
  TRY(cudaMemPoolCreate(&own, &properties));
  properties.location = GPU;
  properties.handleTypes = cudaMemHandleTypePosixFileDescriptor;
  TRY(cudaMemPoolCreate(&own, &properties));
  cudaMallocManaged(&p, 64);
  TRY(cudaFreeAsync(p, 0));
  cudaDeviceSynchronize();
}

void pointers() {
  char *device, *managed, *pinned, host[64] = {};
  CUdeviceptr raw;
  size_t pitch;
  int value = 1, range[2] = {};
  cudaMalloc(&device, 4096);
  cudaMallocManaged(&managed, 8 << 20);
  cudaMallocHost(&pinned, 64);
  TRY(cuPointerSetAttribute(&value, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, CUdeviceptr(device)));
  value = 0;
  cuPointerGetAttribute(&value, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, CUdeviceptr(device));
  SHOW(value);
  unsigned long long wide = 0;
  TRY(cuPointerGetAttribute(&wide, CU_POINTER_ATTRIBUTE_MAPPING_SIZE, CUdeviceptr(device)));
  TRY(cuPointerGetAttribute(&wide, CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID, CUdeviceptr(device)));
  TRY(cuMemAllocPitch(&raw, &pitch, 100, 2, 3));
  TRY(cuMemAlloc(&raw, 0));
  TRY(cuMemFree(0));
  TRY(cudaMemAdvise(managed, 2 << 20, cudaMemAdviseSetReadMostly, GPU));
  cudaMemRangeGetAttribute(range, 4, cudaMemRangeAttributeReadMostly, managed + (4 << 20), 4096);
  SHOW(range[0]);
  TRY(cudaMemPrefetchAsync(managed, 0, GPU, 0));
  TRY(cudaStreamAttachMemAsync(0, managed, 0, cudaMemAttachSingle));
  TRY(cudaStreamAttachMemAsync(cudaStreamPerThread, managed, 16, cudaMemAttachGlobal));
  TRY(cudaStreamAttachMemAsync(cudaStreamPerThread, managed, 0, 64));
  TRY(cudaMemcpy(device, device + 8, 64, cudaMemcpyDeviceToDevice));
  TRY(cudaMemcpy(pinned, device, 128, cudaMemcpyDeviceToHost));
  TRY(cudaMemcpy2D(device, size_t(1) << 32, host, 8, 8, 1, cudaMemcpyHostToDevice));
  TRY(cuMemcpyHtoD(CUdeviceptr(device), device + 64, 8));
  TRY(cuMemsetD32(CUdeviceptr(device) + 2, 0, 1));
  TRY(cudaMemcpyPeer(device, 0, device + 64, 0, 8));
  TRY(cudaMemGetInfo(nullptr, nullptr));
  void* page = mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  SHOW(cudaHostRegister(page, 4096, cudaHostRegisterDefault) == cudaSuccess);
  cudaGetLastError();
  void* own = aligned_alloc(4096, 8192);
  void* seen = nullptr;
  TRY(cudaHostRegister(own, 8192, cudaHostRegisterMapped));
  cudaHostGetDevicePointer(&seen, own, 0);
  cudaDeviceGetAttribute(&value, cudaDevAttrCanUseHostPointerForRegisteredMem, 0);
  SHOW(value);
  SHOW(seen == own);
  cudaHostUnregister(own);
  cudaArray_t array;
  cudaChannelFormatDesc three = cudaCreateChannelDesc(32, 32, 32, 0, cudaChannelFormatKindFloat);
  cudaChannelFormatDesc one = cudaCreateChannelDesc<float>();
  TRY(cudaMallocArray(&array, &three, 4, 4));
  TRY(cudaMallocArray(&array, &one, 1 << 20, 2));
  TRY(cudaMallocArray(&array, &one, 4, 4));
  TRY(cudaMemcpy2DToArray(array, 0, 0, host, 16, 16, 4, cudaMemcpyDeviceToHost));
  TRY(cudaMemcpy2DToArray(array, 2, 0, host, 16, 4, 4, cudaMemcpyHostToDevice));
}

void mappings() {
  CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle pages;
  CUdeviceptr range;
  size_t step;
  int word = 0;
  cuMemGetAllocationGranularity(&step, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  TRY(cuMemCreate(&pages, step + 1, &properties, 0));
  TRY(cuMemCreate(&pages, 2 * step, &properties, 0));
  TRY(cuMemAddressReserve(&range, 4096, 0, 0, 0));
  TRY(cuMemAddressReserve(&range, 4 * step, 0, 0, 0));
  TRY(cuMemMap(range, 2 * step, 0, pages, 0));
  TRY(cuMemcpyHtoD(range, &word, 4));
  TRY(cuMemSetAccess(range, step, &access, 1));
  TRY(cuMemSetAccess(range, 2 * step, &access, 1));
  TRY(cuMemcpyHtoD(range, &word, 4));
  TRY(cuMemUnmap(range, step));
  TRY(cuMemUnmap(range, 4 * step));
}

void resets() {
  void* pooled;
  int word = 5;
  cudaMallocAsync(&pooled, 64, 0);
  cudaMemcpy(pooled, &word, 4, cudaMemcpyHostToDevice);
  cudaDeviceSynchronize();
  TRY(cudaDeviceReset());
  word = 0;
  TRY(cudaMemcpy(&word, pooled, 4, cudaMemcpyDeviceToHost));
  SHOW(word);
  TRY(cudaFreeAsync(pooled, 0));
  TRY(cudaDeviceSynchronize());
}

int main() {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  cudaFree(nullptr);
  limits();
  pools();
  pointers();
  resets();
  mappings();
}
