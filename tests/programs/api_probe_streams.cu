// What callbacks and captures may call, what still answers after a fault, and which calls wait.
// faults on purpose
// no-G
// nvcc: -lcuda
#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "probe.cuh"

using namespace std::chrono;
using Call = std::function<int()>;

__device__ int symbol;
__global__ void step() {}
__global__ void fault(int* nowhere) { *nowhere = 1; }

const char PTX[] = ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }\n";

cudaStream_t stream, idle;
cudaEvent_t done;
cudaGraph_t graph;
cudaGraphExec_t exec;
cudaMemPool_t pool;
cudaArray_t array;
cudaTextureObject_t texture;
CUmodule module;
int *device, *pinned, *managed, *pooled, host[4];
alignas(4096) char page[8192];

cudaError_t make_texture() {
  cudaResourceDesc resource = {cudaResourceTypeArray, {{array}}};
  cudaTextureDesc description = {};
  return cudaCreateTextureObject(&texture, &resource, &description, nullptr);
}

void prepare() {
  cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&idle, cudaStreamNonBlocking);
  cudaEventCreate(&done);
  cudaEventRecord(done, idle);
  cudaMalloc(&device, 256);
  cudaMallocHost(&pinned, 256);
  cudaMallocManaged(&managed, 256);
  cudaMallocAsync(&pooled, 256, idle);
  cudaMallocArray(&array, &format, 4, 4);
  make_texture();
  cuModuleLoadData(&module, PTX);
  cudaHostRegister(page, sizeof page, 0);
  cudaDeviceGetDefaultMemPool(&pool, 0);
  cudaMemcpyToSymbol(symbol, host, 4);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  step<<<1, 1, 0, stream>>>();
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&exec, graph);
  cudaGraphLaunch(exec, stream);
  step<<<1, 1>>>();
  cudaDeviceSynchronize();
}

// Those that destroy come last.
void each_call(void (*probe)(const char*, Call)) {
#define EACH(call) probe(#call, [&] { return int(call); })
  int number;
  unsigned flags;
  size_t size;
  float elapsed;
  void* p;
  cudaDeviceProp properties;
  cudaFuncAttributes attributes;
  cudaPointerAttributes about;
  cudaStreamCaptureStatus capturing;
  cudaStreamAttrValue value = {};
  cudaGraphExecUpdateResultInfo updated;
  cudaStream_t made;
  cudaEvent_t fresh;
  cudaGraph_t empty;
  CUcontext context;
  CUmodule loaded;
  CUfunction function;
  CUdeviceptr range;
  EACH(cudaGetDevice(&number));
  EACH(cudaSetDevice(0));
  EACH(cudaGetDeviceCount(&number));
  EACH(cudaDriverGetVersion(&number));
  EACH(cudaGetDeviceProperties(&properties, 0));
  EACH(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 0));
  EACH(cudaGetDeviceFlags(&flags));
  EACH(cudaDeviceGetLimit(&size, cudaLimitStackSize));
  EACH(cudaDeviceSetCacheConfig(cudaFuncCachePreferNone));
  EACH(cuCtxGetCurrent(&context));
  EACH(cuCtxGetDevice(&number));
  EACH(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
  EACH(cudaMemGetInfo(&size, &size));
  EACH(cudaPointerGetAttributes(&about, device));
  EACH(cudaHostGetDevicePointer(&p, pinned, 0));
  EACH(cudaGetSymbolAddress(&p, symbol));
  EACH(cudaFuncGetAttributes(&attributes, step));
  EACH(cudaStreamGetFlags(stream, &flags));
  EACH(cudaStreamGetPriority(stream, &number));
  EACH(cudaStreamGetDevice(idle, &number));
  EACH(cuStreamGetCtx(stream, &context));
  EACH(cudaStreamGetAttribute(stream, cudaLaunchAttributePriority, &value));
  EACH(cudaStreamSetAttribute(stream, cudaLaunchAttributePriority, &value));
  EACH(cudaStreamIsCapturing(idle, &capturing));
  EACH(cudaStreamCreate(&made));
  EACH(cudaEventCreate(&fresh));
  EACH(cudaStreamQuery(idle));
  EACH(cudaEventQuery(done));
  EACH(cudaEventElapsedTime(&elapsed, done, done));
  EACH(cudaEventRecord(done, idle));
  EACH(cudaStreamWaitEvent(idle, done));
  EACH(cudaLaunchKernel(step, 1, 1, nullptr, 0, idle));
  EACH(cudaLaunchHostFunc(idle, [](void*) {}, nullptr));
  EACH(cudaMemsetAsync(device, 0, 4, idle));
  EACH(cudaMemcpyAsync(device, pinned, 4, cudaMemcpyDefault, idle));
  EACH(cudaMemcpyPeerAsync(device, 0, device + 8, 0, 4, idle));
  EACH(cudaMemcpyPeer(device, 0, device + 8, 0, 4));
  EACH(cuStreamWriteValue32(stream, CUdeviceptr(device), 1, 0));
  EACH(cudaMemPrefetchAsync(managed, 64, GPU, 0, idle));
  EACH(cudaMemAdvise(managed, 64, cudaMemAdviseSetReadMostly, GPU));
  EACH(cudaStreamAttachMemAsync(idle, managed, 0, cudaMemAttachGlobal));
  EACH(cudaMemRangeGetAttribute(&number, 4, cudaMemRangeAttributeReadMostly, managed, 64));
  EACH(cudaMalloc(&p, 64));
  EACH(cudaMallocHost(&p, 64));
  EACH(cudaMallocManaged(&p, 64));
  EACH(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &size));
  EACH(cudaMemPoolTrimTo(pool, 0));
  EACH(cuMemAddressReserve(&range, 2 << 20, 0, 0, 0));
  EACH(cudaGraphCreate(&empty, 0));
  EACH(cudaGraphGetNodes(graph, nullptr, &size));
  EACH(cudaGraphExecUpdate(exec, graph, &updated));
  EACH(cudaGraphUpload(exec, idle));
  EACH(cudaGraphLaunch(exec, idle));
  EACH(cuModuleLoadData(&loaded, PTX));
  EACH(cuModuleGetFunction(&function, module, "k"));
  EACH(make_texture());
  EACH(cudaDestroyTextureObject(texture));
  EACH(cuModuleUnload(module));
  EACH(cudaGraphExecDestroy(exec));
  EACH(cudaGraphDestroy(graph));
  EACH(cudaFreeAsync(pooled, idle));
  EACH(cudaFreeArray(array));
  EACH(cudaHostUnregister(page));
  EACH(cudaFree(managed));
  EACH(cudaFreeHost(pinned));
  EACH(cudaEventDestroy(done));
  EACH(cudaStreamDestroy(idle));
}

void in_callbacks() {
  prepare();
  each_call([](const char* what, Call call) {
    static int status;
    cudaLaunchHostFunc(stream, [](void* call) { status = (*static_cast<Call*>(call))(); }, &call);
    cudaDeviceSynchronize();
    printf("%3d in a callback: %s\n", status, what);
  });
}

void in_captures() {
  prepare();
  each_call([](const char* what, Call call) {
    cudaGraph_t captured;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    const int status = call();
    printf("%3d %3d in a capture: %s\n", status, cudaStreamEndCapture(stream, &captured), what);
    cudaDeviceSynchronize();
  });
}

void after_a_fault() {
  prepare();
  fault<<<1, 1>>>(nullptr);
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaGetLastError());
  SHOW(cudaPeekAtLastError());
  each_call([](const char* what, Call call) { printf("%3d after a fault: %s\n", call(), what); });
}

// A host function holds the stream until the call has returned, or for a third of a second.
void while_busy() {
  prepare();
  each_call([](const char* what, Call call) {
    static std::atomic<bool> returned, gave_up;
    returned = gave_up = false;
    cudaLaunchHostFunc(stream, [](void*) {
      const auto end = steady_clock::now() + 330ms;
      while (!returned && !(gave_up = steady_clock::now() > end)) std::this_thread::sleep_for(1ms);
    }, nullptr);
    step<<<1, 1, 0, stream>>>();
    call();
    if (gave_up) printf("waits: %s\n", what);
    returned = true;
    cudaDeviceSynchronize();
  });
}

void capture_modes() {
  prepare();
  cudaGraph_t captured;
  cudaStream_t blocking;
  cudaEvent_t fork, never;
  cudaStreamCaptureStatus status;
  void* p;
  cudaStreamCreate(&blocking);
  cudaEventCreate(&fork);
  cudaEventCreate(&never);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
  TRY(cudaStreamSynchronize(idle));
  TRY(cudaEventQuery(done));
  TRY(cudaMallocAsync(&p, 64, idle));
  TRY(cudaFree(device));
  TRY(cudaStreamWaitEvent(stream, never));
  TRY(cudaStreamEndCapture(stream, &captured));
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
  TRY(cudaDeviceSynchronize());
  TRY(cudaStreamEndCapture(stream, &captured));
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
  TRY(cudaGraphLaunch(exec, stream));
  TRY(cudaStreamEndCapture(stream, &captured));
  cudaStreamBeginCapture(blocking, cudaStreamCaptureModeGlobal);
  TRY(cudaStreamIsCapturing(0, &status));
  TRY(cudaMemset(pinned, 0, 4));
  TRY(cudaLaunchKernel(step, 1, 1, nullptr, 0, blocking));
  TRY(cudaEventRecord(fork, blocking));
  TRY(cudaStreamEndCapture(blocking, &captured));
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  TRY(cudaLaunchKernel(step, 1, 2048, nullptr, 0, stream));
  TRY(cudaStreamEndCapture(stream, &captured));
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  TRY(cudaEventQuery(never));
  TRY(cudaStreamEndCapture(stream, &captured));
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  step<<<1, 1, 0, stream>>>();
  TRY(cudaEventRecord(fork, stream));
  TRY(cudaStreamWaitEvent(idle, fork));
  TRY(cudaStreamEndCapture(stream, &captured));
  float elapsed;
  TRY(cudaEventElapsedTime(&elapsed, fork, done));
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  TRY(cudaStreamWaitEvent(stream, fork));
  TRY(cudaStreamEndCapture(stream, &captured));
  cudaEventRecord(fork, idle);
  TRY(cudaEventSynchronize(fork));
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaEventRecordWithFlags(never, stream, cudaEventRecordExternal);
  TRY(cudaStreamEndCapture(stream, &captured));
  TRY(cudaEventQuery(never));
  cudaStreamCaptureMode mode = cudaStreamCaptureMode(7);
  TRY(cudaThreadExchangeStreamCaptureMode(&mode));
}

void flags() {
  prepare();
  cudaEvent_t event;
  cudaStreamAttrValue value = {};
  int priority = 1;
  TRY(cudaEventCreateWithFlags(&event, cudaEventInterprocess | cudaEventDisableTiming));
  TRY(cudaEventCreateWithFlags(&event, cudaEventBlockingSync));
  TRY(cudaEventRecord(nullptr, stream));
  TRY(cudaEventDestroy(nullptr));
  TRY(cudaStreamWaitEvent(stream, nullptr));
  TRY(cudaStreamDestroy(nullptr));
  TRY(cudaStreamDestroy(cudaStreamPerThread));
  TRY(cudaLaunchHostFunc(stream, nullptr, nullptr));
  for (int id = 0; id <= 17; id++) {
    printf("%3d stream attribute %d\n", cudaStreamGetAttribute(stream, cudaLaunchAttributeID(id), &value), id);
  }
  cudaStreamGetAttribute(stream, cudaLaunchAttributeSynchronizationPolicy, &value);
  SHOW(value.syncPolicy);
  value.syncPolicy = cudaSynchronizationPolicy(9);
  TRY(cudaStreamSetAttribute(stream, cudaLaunchAttributeSynchronizationPolicy, &value));
  value.accessPolicyWindow = {device, 256, 1.5f};
  TRY(cudaStreamSetAttribute(stream, cudaLaunchAttributeAccessPolicyWindow, &value));
  value.accessPolicyWindow = {device, 256, 0.5f, cudaAccessPropertyPersisting, cudaAccessPropertyPersisting};
  TRY(cudaStreamSetAttribute(stream, cudaLaunchAttributeAccessPolicyWindow, &value));
  value.priority = -2;
  cudaStreamSetAttribute(stream, cudaLaunchAttributePriority, &value);
  TRY(cudaStreamCopyAttributes(idle, stream));
  cudaStreamGetPriority(idle, &priority);
  SHOW(priority);
  TRY(cuStreamWriteValue32(stream, CUdeviceptr(device), 1, 8));
  TRY(cuStreamWaitValue32(stream, CUdeviceptr(device), 0, 64));
  TRY(cuStreamWriteValue32(stream, CUdeviceptr(host), 1, 0));
  TRY(cuStreamWriteValue64(stream, CUdeviceptr(device + 1), 1, 0));
}

int main() { return run_apart({flags, capture_modes, in_captures, while_busy, in_callbacks, after_a_fault}); }
