// What the calls that share memory and events between processes answer.
// nvcc: -lcuda
#include "probe.cuh"
#include "processes.cuh"

constexpr unsigned kShareable = cudaEventInterprocess | cudaEventDisableTiming;
constexpr unsigned kLazy = cudaIpcMemLazyEnablePeerAccess;
constexpr auto kFile = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
constexpr auto kPoolFile = cudaMemHandleTypePosixFileDescriptor;
constexpr size_t kPage = 2 << 20;

__global__ void add(int* values, int more) { values[threadIdx.x] += more; }

int first(const void* values) {
  int value = -1;
  cudaMemcpy(&value, values, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

template <class T> long long attribute(CUpointer_attribute which, const void* pointer) {
  T value = 0;
  const int error = cuPointerGetAttribute(&value, which, CUdeviceptr(pointer));
  return error != 0 ? -error : (long long)value;
}

void describe(const void* pointer) {
  SHOW(attribute<int>(CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, pointer));
  SHOW(attribute<long long>(CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES, pointer));
  SHOW(attribute<size_t>(CU_POINTER_ATTRIBUTE_RANGE_SIZE, pointer));
}

void abilities() {
  cuInit(0);
  for (auto which : {CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED,
                     CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES,
                     CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED}) {
    int value = 0;
    cuDeviceGetAttribute(&value, which, 0);
    SHOW(value & 1);
  }
}

void lend_memory() {
  int *values, *managed, *pinned, *pooled, local;
  void* opened;
  cudaIpcMemHandle_t handle, again;
  cudaMalloc(&values, 1000), cudaMallocManaged(&managed, 4), cudaMallocHost(&pinned, 4);
  cudaMallocAsync(&pooled, 4, 0);
  cudaMemset(values, 0, 1000);
  add<<<1, 32>>>(values, 5);
  cudaDeviceSynchronize();
  TRY(cudaIpcGetMemHandle(&handle, nullptr));
  TRY(cudaIpcGetMemHandle(&handle, &local));
  TRY(cudaIpcGetMemHandle(&handle, managed));
  TRY(cudaIpcGetMemHandle(&handle, pinned));
  TRY(cudaIpcGetMemHandle(&handle, pooled));
  TRY(cudaIpcGetMemHandle(&again, values));
  TRY(cudaIpcGetMemHandle(&handle, values + 100));
  SHOW(memcmp(&handle, &again, sizeof handle) == 0);
  TRY(cudaIpcOpenMemHandle(&opened, handle, kLazy));
  TRY(cudaIpcCloseMemHandle(values));
  tell(handle), hear();
  SHOW(first(values));
  TRY(cudaFree(values));
  take_turns();
  cudaFree(managed), cudaFreeHost(pinned), cudaFree(pooled);
}

void borrow_memory() {
  const auto handle = hear<cudaIpcMemHandle_t>();
  cudaIpcMemHandle_t other = {};
  void *values, *again;
  TRY(cudaIpcOpenMemHandle(&values, other, kLazy));
  TRY(cudaIpcOpenMemHandle(&values, handle, 0));
  TRY(cudaIpcOpenMemHandle(&values, handle, 2));
  TRY(cudaIpcOpenMemHandle(&values, handle, kLazy));
  TRY(cudaIpcOpenMemHandle(&again, handle, kLazy));
  SHOW(values == again);
  describe(values);
  TRY(cudaIpcGetMemHandle(&other, values));
  TRY(cudaIpcCloseMemHandle(again));
  add<<<1, 32>>>(static_cast<int*>(values), 2);
  SHOW(first(values));
  TRY(cudaIpcCloseMemHandle(values));
  TRY(cudaIpcCloseMemHandle(values));
  TRY(cudaIpcCloseMemHandle(values));
  TRY(cudaIpcCloseMemHandle(nullptr));
  take_turns();
  TRY(cudaIpcOpenMemHandle(&values, handle, kLazy));
  tell('.');
}

void lend_event() {
  cudaEvent_t event, plain, opened;
  cudaIpcEventHandle_t handle;
  int* flag;
  cudaMallocHost(&flag, 4), *flag = 0;
  cudaEventCreateWithFlags(&event, kShareable), cudaEventCreateWithFlags(&plain, cudaEventDisableTiming);
  TRY(cudaIpcGetEventHandle(&handle, plain));
  TRY(cudaIpcGetEventHandle(&handle, event));
  TRY(cudaIpcOpenEventHandle(&opened, handle));
  tell(handle), hear();
  cuStreamWaitValue32(0, CUdeviceptr(flag), 1, CU_STREAM_WAIT_VALUE_EQ);
  TRY(cudaEventRecord(event));
  take_turns();
  *static_cast<volatile int*>(flag) = 1;
  take_turns();
  TRY(cudaEventSynchronize(event));
  TRY(cudaEventDestroy(event));
  cudaFreeHost(flag);
}

void borrow_event() {
  const auto handle = hear<cudaIpcEventHandle_t>();
  cudaIpcEventHandle_t other = {};
  cudaEvent_t event, again;
  float time;
  TRY(cudaIpcOpenEventHandle(&event, other));
  TRY(cudaIpcOpenEventHandle(&event, handle));
  TRY(cudaIpcOpenEventHandle(&again, handle));
  SHOW(event == again);
  TRY(cudaIpcGetEventHandle(&other, event));
  TRY(cudaEventQuery(event));
  take_turns();
  TRY(cudaEventQuery(event));
  TRY(cudaDeviceSynchronize());
  TRY(cudaStreamWaitEvent(0, event));
  TRY(cudaStreamQuery(0));
  take_turns();
  TRY(cudaEventSynchronize(event));
  TRY(cudaEventElapsedTime(&time, event, event));
  TRY(cudaEventRecord(event));
  TRY(cudaDeviceSynchronize());
  TRY(cudaEventDestroy(event));
  tell('.');
}

int* map(CUmemGenericAllocationHandle pages) {
  const CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr address;
  cuMemAddressReserve(&address, kPage, 0, 0, 0);
  TRY(cuMemMap(address, kPage, 0, pages, 0));
  TRY(cuMemSetAccess(address, kPage, &access, 1));
  TRY(cuMemRelease(pages));
  return reinterpret_cast<int*>(address);
}

void lend_pages() {
  CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemGenericAllocationHandle pages, plain;
  cudaIpcMemHandle_t handle;
  int file;
  cudaFree(0);
  cuMemCreate(&plain, kPage, &properties, 0);
  properties.requestedHandleTypes = kFile;
  TRY(cuMemCreate(&pages, kPage, &properties, 0));
  TRY(cuMemExportToShareableHandle(&file, plain, kFile, 0));
  TRY(cuMemExportToShareableHandle(&file, pages, CU_MEM_HANDLE_TYPE_NONE, 0));
  TRY(cuMemExportToShareableHandle(&file, pages, CU_MEM_HANDLE_TYPE_WIN32, 0));
  TRY(cuMemExportToShareableHandle(&file, pages, kFile, 1));
  TRY(cuMemExportToShareableHandle(&file, pages, kFile, 0));
  TRY(cuMemImportFromShareableHandle(&plain, reinterpret_cast<void*>(long(file)), kFile));
  TRY(cuMemRelease(plain));
  int* values = map(pages);
  describe(values);
  TRY(cudaIpcGetMemHandle(&handle, values));
  cudaMemset(values, 0, 128);
  add<<<1, 32>>>(values, 11);
  cudaDeviceSynchronize();
  // From here on, only the descriptor keeps the memory.
  TRY(cuMemUnmap(CUdeviceptr(values), kPage));
  tell_file(file), close(file), hear();
}

void borrow_pages() {
  void* file = hear_file();
  CUmemGenericAllocationHandle pages;
  CUmemAllocationProp properties = {};
  int again;
  cudaFree(0);
  TRY(cuMemImportFromShareableHandle(&pages, reinterpret_cast<void*>(long(peer)), kFile));
  TRY(cuMemImportFromShareableHandle(&pages, reinterpret_cast<void*>(999L), kFile));
  TRY(cuMemImportFromShareableHandle(&pages, file, CU_MEM_HANDLE_TYPE_NONE));
  TRY(cuMemImportFromShareableHandle(&pages, file, kFile));
  close(int(long(file)));
  TRY(cuMemGetAllocationPropertiesFromHandle(&properties, pages));
  SHOW(properties.type), SHOW(properties.location.type), SHOW(properties.requestedHandleTypes);
  TRY(cuMemExportToShareableHandle(&again, pages, kFile, 0));
  int* values = map(pages);
  add<<<1, 32>>>(values, 2);
  SHOW(first(values));
  TRY(cuMemUnmap(CUdeviceptr(values), kPage));
  tell('.');
}

void lend_pool() {
  cudaMemPoolProps properties = {cudaMemAllocationTypePinned, kPoolFile, GPU};
  cudaMemPool_t pool, initial;
  cudaMemPoolPtrExportData handle;
  int *values, *other, *plain, file;
  cudaDeviceGetDefaultMemPool(&initial, 0);
  TRY(cudaMemPoolCreate(&pool, &properties));
  TRY(cudaMemPoolExportToShareableHandle(&file, initial, kPoolFile, 0));
  TRY(cudaMemPoolExportToShareableHandle(&file, pool, cudaMemHandleTypeNone, 0));
  TRY(cudaMemPoolExportToShareableHandle(&file, pool, kPoolFile, 1));
  cudaMallocFromPoolAsync(&values, 1000, pool, 0), cudaMallocAsync(&other, 4, 0), cudaMalloc(&plain, 4);
  TRY(cudaMemPoolExportPointer(&handle, values));
  TRY(cudaMemPoolExportToShareableHandle(&file, pool, kPoolFile, 0));
  TRY(cudaMemPoolExportPointer(&handle, other));
  TRY(cudaMemPoolExportPointer(&handle, plain));
  TRY(cudaMemPoolExportPointer(&handle, values));
  describe(values);
  cudaMemset(values, 0, 128);
  add<<<1, 32>>>(values, 21);
  cudaDeviceSynchronize();
  tell_file(file), tell(handle), hear();
  SHOW(first(values));
  cudaFree(values), cudaFree(other), cudaFree(plain);
}

void borrow_pool() {
  void* file = hear_file();
  auto handle = hear<cudaMemPoolPtrExportData>();
  cudaMemPool_t pool, initial;
  void *values, *other;
  cudaDeviceGetDefaultMemPool(&initial, 0);
  TRY(cudaMemPoolImportFromShareableHandle(&pool, reinterpret_cast<void*>(long(peer)), kPoolFile, 0));
  TRY(cudaMemPoolImportFromShareableHandle(&pool, file, kPoolFile, 0));
  cudaMemAccessFlags flags;
  cudaMemLocation gpu = GPU;
  TRY(cudaMemPoolGetAccess(&flags, pool, &gpu));
  SHOW(flags);
  const cudaMemAccessDesc access = {GPU, cudaMemAccessFlagsProtReadWrite};
  TRY(cudaMemPoolSetAccess(pool, &access, 1));
  TRY(cudaMallocFromPoolAsync(&other, 4, pool, 0));
  TRY(cudaDeviceSetMemPool(0, pool));
  TRY(cudaMemPoolImportPointer(&values, initial, &handle));
  TRY(cudaMemPoolImportPointer(&values, pool, &handle));
  describe(values);
  add<<<1, 32>>>(static_cast<int*>(values), 2);
  TRY(cudaIpcCloseMemHandle(values));
  TRY(cudaFreeAsync(values, 0));
  TRY(cudaDeviceSynchronize());
  TRY(cudaMemPoolDestroy(pool));
  tell('.');
}

template <void (*lender)(), void (*borrower)()> void both() { in_two_processes(lender, borrower); }

int main() {
  return run_apart({abilities, both<lend_memory, borrow_memory>, both<lend_event, borrow_event>,
                    both<lend_pages, borrow_pages>, both<lend_pool, borrow_pool>});
}
