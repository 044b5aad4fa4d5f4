// Copies, fills, registration, advice, pools, mappings, arrays and textures at their edges.
// faults on purpose
// no-G
// nvcc: -lcuda
#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>

#include "probe.cuh"

__device__ int symbol[4];
__global__ void store(int* at) { *at = 1; }
__global__ void follow(int** at) { **at = 9; }

void copies() {
  char *device, *pinned, *managed, host[256] = {};
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaMalloc(&device, 1024);
  cudaMallocHost(&pinned, 1024);
  cudaMallocManaged(&managed, 1024);
  TRY(cudaMemcpy(device, device + 64, 8, cudaMemcpyHostToHost));
  TRY(cudaMemcpy(device, device + 64, 8, cudaMemcpyDeviceToHost));
  TRY(cudaMemcpy(device, host, 8, cudaMemcpyHostToHost));
  TRY(cudaMemcpy(pinned, pinned + 64, 8, cudaMemcpyDeviceToDevice));
  TRY(cudaMemcpy(host, device, 8, cudaMemcpyDeviceToDevice));
  TRY(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyDefault));
  TRY(cudaMemcpy(device, nullptr, 8, cudaMemcpyHostToDevice));
  TRY(cudaMemcpy(device, device, 8, cudaMemcpyDeviceToDevice));
  TRY(cudaMemcpy2D(device, 4, host, 8, 8, 1, cudaMemcpyHostToDevice));
  TRY(cudaMemcpy2D(device, 4, host, 8, 8, 2, cudaMemcpyHostToDevice));
  TRY(cudaMemcpy2D(device, 0, host, 0, 8, 1, cudaMemcpyHostToDevice));
  TRY(cudaMemcpy2D(device, 512, host, 8, 8, 3, cudaMemcpyHostToDevice));
  TRY(cudaMemcpyPeer(device, 0, device + 64, 3, 8));
  TRY(cudaMemcpyPeer(device, 0, pinned, 0, 8));
  TRY(cudaMemcpyToSymbol(symbol, host, 0, 64));
  TRY(cudaMemcpyToSymbol(symbol, host, 4, 16));
  TRY(cudaMemset(host, 0, 8));
  TRY(cudaMemset(nullptr, 0, 0));
  TRY(cudaMemset2D(device, 4, 0, 8, 1));
  TRY(cudaMemset2D(device, 4, 0, 8, 2));
  TRY(cudaMemset3D({device, 16, 16, 2}, 0, {8, 3, 2}));
  TRY(cudaMemset3D({device, 4, 4, 2}, 0, {8, 1, 2}));
  cudaMemcpy3DParms box = {};
  box.srcPtr = {host, 16, 16, 4};
  box.dstPtr = {device, 16, 16, 4};
  box.extent = {8, 2, 2};
  box.kind = cudaMemcpyHostToDevice;
  box.dstPos = {12, 0, 0};
  TRY(cudaMemcpy3D(&box));
  box.dstPos = {0, 3, 0};
  TRY(cudaMemcpy3D(&box));
  box.dstPos = {};
  box.extent = {8, 5, 1};
  TRY(cudaMemcpy3D(&box));
  box.extent = {8, 5, 2};
  TRY(cudaMemcpy3D(&box));
  TRY(cudaFree(pinned));
  TRY(cudaFreeHost(device));
  TRY(cudaFreeHost(managed));
  TRY(cudaFreeAsync(pinned, stream));
  TRY(cudaFreeAsync(device, stream));
  TRY(cudaHostAlloc(&pinned, 64, 8));
  TRY(cudaMallocManaged(&managed, 0));
  TRY(cudaMallocManaged(&managed, 64, cudaMemAttachSingle));
  TRY(cudaDeviceSynchronize());
}

void registration() {
  char *own = static_cast<char*>(aligned_alloc(4096, 4 * 4096)), *pinned, *managed;
  void* seen = nullptr;
  unsigned flags = 0;
  cudaPointerAttributes about;
  cudaMallocHost(&pinned, 64);
  cudaMallocManaged(&managed, 64);
  TRY(cudaHostRegister(own + 100, 200, 0));
  TRY(cudaHostRegister(own + 400, 200, 0));
  TRY(cudaHostRegister(own + 500, 5000, 0));
  TRY(cudaHostRegister(pinned, 64, 0));
  TRY(cudaHostRegister(managed, 64, 0));
  TRY(cudaHostGetDevicePointer(&seen, own + 104, 0));
  SHOW(seen == own + 104);
  TRY(cudaHostGetDevicePointer(&seen, own + 350, 0));
  TRY(cudaHostGetDevicePointer(&seen, managed, 0));
  TRY(cudaHostGetFlags(&flags, own + 100));
  SHOW(flags);
  TRY(cudaMemcpy(pinned, own + 280, 64, cudaMemcpyDefault));
  TRY(cudaMemcpy(managed, own + 280, 64, cudaMemcpyDefault));
  TRY(cudaMemcpy(managed, own + 80, 64, cudaMemcpyDefault));
  *reinterpret_cast<char**>(managed) = own + 104;
  follow<<<1, 1>>>(reinterpret_cast<int**>(managed));
  TRY(cudaDeviceSynchronize());
  SHOW(own[104]);
  TRY(cudaFreeHost(own + 100));
  TRY(cudaHostUnregister(own + 104));
  TRY(cudaHostUnregister(own + 8192));
  TRY(cudaHostUnregister(pinned));
  TRY(cudaHostUnregister(own + 100));
  void* fixed = mmap(nullptr, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  TRY(cudaHostRegister(fixed, 8192, 0));
  TRY(cudaHostRegister(fixed, 8192, cudaHostRegisterReadOnly));
  void* closed = mmap(nullptr, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  TRY(cudaHostRegister(closed, 8192, 0));
  munmap(closed, 8192);
  TRY(cudaHostRegister(closed, 8192, 0));
  cudaHostRegister(own + 8192, 4096, 0);
  cudaDeviceReset();
  cudaPointerGetAttributes(&about, own + 8192);
  SHOW(about.type);
}

void advice() {
  char *managed, *device;
  int values[2];
  const auto show = [&](cudaMemRangeAttribute attribute, size_t offset, size_t size) {
    const int status = cudaMemRangeGetAttribute(values, 4, attribute, managed + offset, size);
    printf("%3d attribute %d of %zu bytes at %zu is %d\n", status, attribute, size, offset, values[0]);
  };
  cudaMallocManaged(&managed, 65536);
  cudaMalloc(&device, 64);
  cudaMemAdvise(managed + 5000, 10, cudaMemAdviseSetReadMostly, GPU);
  cudaMemAdvise(managed, 8192, cudaMemAdviseSetPreferredLocation, CPU);
  cudaMemAdvise(managed, 8192, cudaMemAdviseSetAccessedBy, GPU);
  cudaMemPrefetchAsync(managed + 4096, 8192, GPU, 0);
  cudaDeviceSynchronize();
  for (int attribute = 1; attribute <= 8; attribute++) {
    show(cudaMemRangeAttribute(attribute), 4096, 4096);
    show(cudaMemRangeAttribute(attribute), 0, 16384);
  }
  TRY(cudaMemAdvise(device, 64, cudaMemAdviseSetReadMostly, GPU));
  TRY(cudaMemAdvise(managed, 64, cudaMemAdviseSetPreferredLocation, {cudaMemLocationTypeDevice, 5}));
  TRY(cudaMemPrefetchAsync(device, 64, GPU, 0));
  TRY(cudaStreamAttachMemAsync(cudaStreamPerThread, managed, 65536, cudaMemAttachSingle));
  TRY(cudaStreamAttachMemAsync(cudaStreamPerThread, managed + 64, 0, cudaMemAttachHost));
  TRY(cudaStreamAttachMemAsync(0, managed, 0, cudaMemAttachHost));
  for (int attribute : {6, 10, 13, 14, 15, 16, 17}) {
    for (char* pointer : {device, managed}) {
      uint64_t value = 0;
      const int status = cuPointerGetAttribute(&value, CUpointer_attribute(attribute), CUdeviceptr(pointer));
      if (attribute != 15) printf("%3d pointer attribute %d is %d\n", status, attribute, int(value));
    }
  }
}

void pools() {
  cudaMemPool_t pool;
  cudaMemPoolProps properties = {cudaMemAllocationTypePinned, cudaMemHandleTypeNone, GPU};
  cudaMemAccessFlags access;
  void *first, *second;
  const auto show = [&](const char* when) {
    uint64_t values[4];
    for (int i = 0; i < 4; i++) cudaMemPoolGetAttribute(pool, cudaMemPoolAttr(5 + i), &values[i]);
    printf("%s: reserved %lu, at most %lu; used %lu, at most %lu\n", when, values[0], values[1], values[2], values[3]);
  };
  uint64_t zero = 0, all = ~zero;
  cudaMemPoolCreate(&pool, &properties);
  show("new");
  cudaMallocFromPoolAsync(&first, 1000, pool, 0);
  cudaMallocFromPoolAsync(&second, 40 << 20, pool, 0);
  show("allocated");
  cudaFreeAsync(second, 0);
  show("freed");
  cudaDeviceSynchronize();
  show("waited");
  cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &zero);
  cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReservedMemHigh, &zero);
  show("peaks reset");
  cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &all);
  cudaFreeAsync(first, 0);
  cudaDeviceSynchronize();
  show("kept");
  cudaMemPoolTrimTo(pool, 0);
  show("trimmed");
  TRY(cudaMemPoolGetAccess(&access, pool, const_cast<cudaMemLocation*>(&CPU)));
  cudaMemAccessDesc grant = {{cudaMemLocationTypeDevice, 4}, cudaMemAccessFlagsProtReadWrite};
  TRY(cudaMemPoolSetAccess(pool, &grant, 1));
  grant = {GPU, cudaMemAccessFlagsProtRead};
  TRY(cudaMemPoolSetAccess(pool, &grant, 1));
  cudaMallocFromPoolAsync(&first, 1000, pool, 0);
  TRY(cudaMemPoolDestroy(pool));
  TRY(cudaMemset(first, 0, 4));
  TRY(cudaFreeAsync(first, 0));
  properties.location.id = 4;
  TRY(cudaMemPoolCreate(&pool, &properties));
  properties.location = GPU;
  properties.maxSize = 1 << 20;
  TRY(cudaMemPoolCreate(&pool, &properties));
  TRY(cudaMallocFromPoolAsync(&first, 2 << 20, pool, 0));
  TRY(cudaMallocFromPoolAsync(&first, 33 << 20, pool, 0));
}

void mappings() {
  CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READ};
  CUmemGenericAllocationHandle pages;
  CUdeviceptr range;
  const size_t step = 2 << 20;
  unsigned long long flags = 9;
  int word = 0;
  cudaFree(nullptr);
  TRY(cuMemCreate(&pages, 0, &properties, 0));
  TRY(cuMemCreate(&pages, step, &properties, 1));
  cuMemCreate(&pages, 2 * step, &properties, 0);
  cuMemAddressReserve(&range, 4 * step, 0, 0, 0);
  TRY(cuMemMap(range, step, 0, pages, 0));
  TRY(cuMemUnmap(range + 2 * step, step));
  TRY(cuMemMap(range, 2 * step, 0, pages, 0));
  TRY(cuMemGetAccess(&flags, &access.location, range));
  SHOW(flags);
  TRY(cuMemsetD32(range, 0, 1));
  TRY(cuMemSetAccess(range, 4 * step, &access, 1));
  TRY(cuMemSetAccess(range, 2 * step, &access, 1));
  TRY(cuMemcpyDtoH(&word, range, 4));
  TRY(cuMemFree(range));
  TRY(cuMemAddressFree(range, 4 * step));
  TRY(cuMemRelease(pages));
  TRY(cuMemcpyHtoD(range, &word, 4));
  TRY(cudaDeviceSynchronize());
  store<<<1, 1>>>(reinterpret_cast<int*>(range));
  TRY(cudaDeviceSynchronize());
}

void arrays() {
  cudaChannelFormatDesc one = cudaCreateChannelDesc<float>();
  cudaArray_t array, plain;
  cudaMipmappedArray_t levels;
  cudaTextureObject_t texture;
  cudaSurfaceObject_t surface;
  cudaTextureDesc how = {};
  float *device, host[64] = {};
  cudaMalloc(&device, 4096);
  TRY(cudaMallocArray(&array, &one, 0, 0));
  TRY(cudaMallocArray(&array, &one, 4, 4, cudaArrayLayered));
  TRY(cudaMallocArray(&array, &one, 4, 0, cudaArrayTextureGather));
  TRY(cudaMallocArray(&array, &one, 40000, 2, cudaArrayTextureGather));
  TRY(cudaMalloc3DArray(&array, &one, {20000, 2, 2}));
  TRY(cudaMalloc3DArray(&array, &one, {2, 2, 20000}));
  TRY(cudaMalloc3DArray(&array, &one, {2, 2, 3000}, cudaArrayLayered));
  TRY(cudaMalloc3DArray(&array, &one, {40000, 0, 2}, cudaArrayLayered));
  TRY(cudaMalloc3DArray(&array, &one, {2, 2, 2}, cudaArrayTextureGather));
  TRY(cudaMalloc3DArray(&array, &one, {4, 4, 4}, 1 << 12));
  TRY(cudaMallocMipmappedArray(&levels, &one, {8, 8, 0}, 0));
  TRY(cudaMallocMipmappedArray(&levels, &one, {8, 8, 0}, 9));
  TRY(cudaGetMipmappedArrayLevel(&array, levels, 4));
  cudaMallocArray(&plain, &one, 4, 4);
  TRY(cudaMemcpy2DFromArray(host, 16, plain, 0, 0, 16, 4, cudaMemcpyHostToDevice));
  TRY(cudaMemcpy2DFromArray(host, 16, plain, 0, 0, 16, 4, cudaMemcpyDeviceToDevice));
  TRY(cudaMemcpy2DToArray(plain, 0, 0, host, 16, 16, 4, cudaMemcpyHostToHost));
  TRY(cudaMemcpy2DToArray(plain, 0, 0, host, 8, 16, 4, cudaMemcpyHostToDevice));
  TRY(cudaMemcpy2DToArray(plain, 4, 0, host, 16, 16, 4, cudaMemcpyHostToDevice));
  cudaResourceDesc resource = {cudaResourceTypeArray, {{plain}}};
  TRY(cudaCreateSurfaceObject(&surface, &resource));
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {device + 8, one, 64};
  TRY(cudaCreateTextureObject(&texture, &resource, &how, nullptr));
  resource.res.linear = {device + 1, one, 64};
  TRY(cudaCreateTextureObject(&texture, &resource, &how, nullptr));
  resource.res.linear = {device, one, 8192};
  TRY(cudaCreateTextureObject(&texture, &resource, &how, nullptr));
  resource.res.linear = {device, one, 0};
  TRY(cudaCreateTextureObject(&texture, &resource, &how, nullptr));
  resource.resType = cudaResourceTypePitch2D;
  resource.res.pitch2D = {device, one, 4, 4, 16};
  TRY(cudaCreateTextureObject(&texture, &resource, &how, nullptr));
  resource.res.pitch2D = {device + 8, one, 4, 4, 32};
  TRY(cudaCreateTextureObject(&texture, &resource, &how, nullptr));
  resource.res.pitch2D = {device, one, 4, 4, 32};
  TRY(cudaCreateTextureObject(&texture, &resource, &how, nullptr));
  TRY(cudaDestroyTextureObject(texture));
  TRY(cudaDestroyTextureObject(texture));
}

int main() { return run_apart({copies, registration, advice, pools, mappings, arrays}); }
