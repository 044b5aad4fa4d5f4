// Error codes of function attributes, launches, contexts, events and entry points at their edges.
// faults on purpose
// no-G
// nvcc: -lcuda
// options: --arch sm_90
#include <cuda.h>
#include <cstdio>

#define TRY(call) do { printf("%3d %s\n", int(call), #call); cudaGetLastError(); } while (0)
#define SHOW(value) printf("    %s = %lld\n", #value, (long long)(value))

__global__ void plain() {}
__global__ void roomy() {}
__global__ void __cluster_dims__(2, 1, 1) paired() {}
__global__ void __launch_bounds__(32, 1, 2) two_at_most() {}

const char PTX[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
                   ".visible .entry pair(.param .u32 a, .param .u64 b) { ret; }\n";

cudaError_t launch(void (*kernel)(), int blocks, int cluster, size_t shared = 0, cudaStream_t stream = 0) {
  cudaLaunchAttribute size = {};
  size.id = cudaLaunchAttributeClusterDimension;
  size.val.clusterDim = {unsigned(cluster), 1, 1};
  cudaLaunchConfig_t config = {blocks, 32, shared, stream, &size, cluster != 0};
  return cudaLaunchKernelEx(&config, kernel);
}

CUresult load(const char* head, const char* body) {
  char text[400];
  CUmodule module;
  snprintf(text, sizeof text, "%s\n.address_size 64\n.visible .entry k() { .reg .b32 r; .reg .b64 d; %s ret; }\n", head, body);
  return cuModuleLoadData(&module, text);
}

void clusters() {
  TRY(launch(two_at_most, 4, 2));
  TRY(launch(two_at_most, 4, 4));
  TRY(cudaFuncSetAttribute(paired, cudaFuncAttributeRequiredClusterWidth, 4));
  TRY(launch(paired, 4, 0));
  TRY(cudaFuncSetAttribute(plain, cudaFuncAttributeClusterSchedulingPolicyPreference, 7));
  TRY(cudaFuncSetAttribute(plain, cudaFuncAttributeClusterSchedulingPolicyPreference, 0));
  int size = 0;
  cudaLaunchConfig_t config = {8, 32, 0, 0, nullptr, 0};
  TRY(cudaOccupancyMaxPotentialClusterSize(&size, two_at_most, &config));
  SHOW(size);
  TRY(cudaOccupancyMaxPotentialClusterSize(&size, paired, &config));
  SHOW(size);
  cudaLaunchAttribute unknown = {};
  unknown.id = cudaLaunchAttributeID(99);
  config.attrs = &unknown;
  config.numAttrs = 1;
  TRY(cudaLaunchKernelEx(&config, plain));
  cudaFuncSetAttribute(plain, cudaFuncAttributePreferredSharedMemoryCarveout, 0);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&size, plain, 32, 16 << 10);
  SHOW(size);
  TRY(cudaDeviceSynchronize());
}

void modules() {
  CUmodule module;
  CUfunction pair;
  cuModuleLoadData(&module, PTX);
  cuModuleGetFunction(&pair, module, "pair");
  char buffer[64] = {};
  for (size_t size : {8, 16, 24}) {
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    printf("%3d %zu bytes of arguments for 16\n", cuLaunchKernel(pair, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, extra), size);
  }
  TRY(cuCtxSynchronize());
  TRY(load(".version 8.0\n.target sm_90", ""));
  TRY(load(".version 8.8\n.target sm_120", ""));
  TRY(load(".version 7.0\n.target sm_90", ""));
  TRY(load(".version 8.0\n.target sm_90", "add.s32 r, d, 1;"));
  TRY(load(".version 8.0\n.target sm_90", "no_such_opcode r;"));
  TRY(load(".version 8.0\n.target sm_90", "add.s32 r, undeclared, 1;"));
  TRY(load(".version 8.0\n.target sm_75", "redux.sync.add.u32 r, r, -1;"));
  TRY(load(".version 8.0\n.target sm_90", "wgmma.fence.sync.aligned;"));
  TRY(load(".version 8.0\n.target sm_90", ".shared .b8 big[65536]; st.volatile.shared.u8 [big], r;"));
}

void contexts() {
  CUcontext primary, other;
  CUmodule module;
  CUfunction pair;
  cudaStream_t foreign;
  cudaEvent_t here, there;
  float elapsed;
  int a = 0;
  long b = 0;
  void* arguments[] = {&a, &b};
  cudaFuncAttributes attributes;
  cuCtxGetCurrent(&primary);
  cudaEventCreate(&here);
  cudaEventRecord(here);
  TRY(cudaFuncSetAttribute(roomy, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
  cuCtxCreate(&other, nullptr, 0, 0);
  cudaFuncGetAttributes(&attributes, roomy);
  SHOW(attributes.maxDynamicSharedSizeBytes);
  cuModuleLoadData(&module, PTX);
  cuModuleGetFunction(&pair, module, "pair");
  cudaStreamCreate(&foreign);
  cudaEventCreate(&there);
  cudaEventRecord(there);
  cudaDeviceSynchronize();
  cuCtxPopCurrent(nullptr);
  cudaDeviceSynchronize();
  TRY(launch(plain, 1, 0, 0, foreign));
  TRY(cuLaunchKernel(pair, 1, 1, 1, 1, 1, 1, 0, 0, arguments, nullptr));
  TRY(cudaEventRecord(here, foreign));
  TRY(cudaStreamSynchronize(foreign));
  TRY(cudaEventElapsedTime(&elapsed, here, there));
  TRY(cuCtxRecordEvent(primary, here));
  TRY(cuCtxDestroy(other));
  TRY(launch(roomy, 1, 0, 60000));
  TRY(cudaDeviceReset());
  TRY(launch(roomy, 1, 0, 60000));
}

void streams() {
  cudaEvent_t event;
  cudaStream_t stream;
  cudaStreamAttrValue value = {};
  int priority = 0;
  cudaStreamCreate(&stream);
  TRY(cudaEventCreateWithFlags(&event, cudaEventInterprocess));
  cudaEventCreate(&event);
  TRY(cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal));
  TRY(cudaStreamWaitEvent(stream, event, cudaEventWaitExternal));
  TRY(cudaStreamSetAttribute(stream, cudaLaunchAttributeCooperative, &value));
  TRY(cudaStreamGetAttribute(stream, cudaLaunchAttributeID(99), &value));
  value.accessPolicyWindow = {nullptr, size_t(1) << 40, 2.0f};
  TRY(cudaStreamSetAttribute(stream, cudaLaunchAttributeAccessPolicyWindow, &value));
  value.priority = -100;
  TRY(cudaStreamSetAttribute(stream, cudaLaunchAttributePriority, &value));
  cudaStreamGetPriority(stream, &priority);
  SHOW(priority);
  static cudaError_t inside;
  cudaLaunchHostFunc(stream, [](void*) { void* p; inside = cudaMalloc(&p, 4); }, nullptr);
  TRY(cudaStreamSynchronize(stream));
  SHOW(inside);
}

void entry_points() {
  const struct { const char* name; int version; } wishes[] = {
      {"cuMemAlloc", 12000}, {"cuMemAlloc", 99000}, {"cuMemAlloc_v2", 12000}, {"cuMemAllocAsync", 11000},
      {"cuTensorMapEncodeTiled", 11080}, {"cuNoSuchCall", 12000}};
  for (auto wish : wishes) {
    void* function = nullptr;
    CUdriverProcAddressQueryResult how = CUdriverProcAddressQueryResult(9);
    int status = cuGetProcAddress(wish.name, &function, wish.version, 0, &how);
    printf("%3d %s for %d: found %d, answer %d\n", status, wish.name, wish.version, function != nullptr, status ? 9 : how);
  }
}

int main() {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  cudaFree(nullptr);
  clusters();
  modules();
  entry_points();
  contexts();
  streams();
}
