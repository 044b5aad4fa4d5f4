// Which calls a stream capture tolerates, and which graphs can be built, instantiated, updated and launched.
// faults on purpose
// no-G
#include <cstdio>
#include <functional>
#include <thread>

#define TRY(call) do { printf("%3d %s\n", int(call), #call); cudaGetLastError(); } while (0)
#define SHOW(value) printf("    %s = %lld\n", #value, (long long)(value))
#define DURING(call) during(#call, [&] { return call; })

constexpr cudaMemLocation GPU = {cudaMemLocationTypeDevice, 0};

__device__ int symbol;
__global__ void step() {}
__global__ void step_with(int*) {}

cudaStream_t stream, idle;
int *device, *pinned, *managed, host[4];

// Each line: the call's status, the capture's and its count of nodes, in global mode.
void during(const char* what, std::function<cudaError_t()> call) {
  cudaGraph_t graph = nullptr;
  size_t nodes = 0;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  int status = call(), end = cudaStreamEndCapture(stream, &graph);
  if (end == cudaSuccess) cudaGraphGetNodes(graph, nullptr, &nodes), cudaGraphDestroy(graph);
  printf("%3d %3d %zu %s\n", status, end, nodes, what);
  cudaDeviceSynchronize();
  cudaGetLastError();
}

cudaGraph_t capture(std::function<void()> work) {
  cudaGraph_t graph = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  work();
  cudaStreamEndCapture(stream, &graph);
  return graph;
}

cudaError_t in_thread(std::function<cudaError_t()> call) {
  cudaError_t status;
  std::thread([&] { status = call(); }).join();
  return status;
}

void captures() {
  cudaEvent_t done, fresh;
  cudaStream_t made;
  cudaArray_t array;
  cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaGraph_t small = capture([] { step<<<1, 1, 0, stream>>>(); });
  cudaGraphExec_t exec, another;
  cudaGraphInstantiate(&exec, small);
  cudaEventCreate(&done);
  cudaEventRecord(done, idle);
  cudaDeviceSynchronize();
  static char page[8192];
  void *p, *pooled;
  size_t size;
  float elapsed;
  cudaMallocAsync(&pooled, 64, idle);
  cudaDeviceSynchronize();
  DURING(cudaStreamSynchronize(idle));
  DURING(cudaStreamQuery(idle));
  DURING(cudaEventSynchronize(done));
  DURING(cudaEventQuery(done));
  DURING(in_thread([&] { return cudaEventQuery(done); }));
  DURING(cudaEventElapsedTime(&elapsed, done, done));
  DURING(cudaMemcpy(host, device, 4, cudaMemcpyDeviceToHost));
  DURING(cudaMemcpyToSymbol(symbol, host, 4));
  DURING(cudaMemset(device, 0, 4));
  DURING(cudaMemcpyAsync(device, host, 4, cudaMemcpyHostToDevice, stream));
  DURING(cudaMemcpyAsync(host, device, 4, cudaMemcpyDeviceToHost, stream));
  DURING(cudaMemcpyAsync(host, device, 4, cudaMemcpyDeviceToHost, idle));
  DURING(cudaMemcpyAsync(device, pinned, 0, cudaMemcpyHostToDevice, stream));
  DURING(cudaMemcpyPeerAsync(device, 0, device + 8, 0, 4, stream));
  DURING(cudaMemPrefetchAsync(managed, 64, GPU, 0, stream));
  DURING(cudaMemAdvise(managed, 64, cudaMemAdviseSetReadMostly, GPU));
  DURING(cudaStreamAttachMemAsync(stream, managed, 0, cudaMemAttachGlobal));
  DURING(cudaMallocAsync(&p, 64, idle));
  DURING(cudaFreeAsync(pooled, stream));
  DURING(cudaFree(nullptr));
  DURING(cudaMallocArray(&array, &format, 4, 4));
  DURING(cudaHostRegister(page, sizeof page, 0));
  DURING(cudaMemGetInfo(&size, &size));
  DURING(cudaStreamCreate(&made));
  DURING(cudaEventCreate(&fresh));
  DURING(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
  DURING(cudaFuncSetAttribute(step, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024));
  DURING(cudaGraphInstantiate(&another, small));
  DURING(cudaGraphLaunch(exec, stream));
  DURING(cudaGraphUpload(exec, stream));
  DURING(cudaStreamWaitEvent(stream, done));
  DURING(cudaStreamGetDevice(stream, host));
  DURING(cudaStreamGetId(stream, (unsigned long long*)&size));
  capture([&] { step<<<1, 1, 0, stream>>>(); cudaEventRecord(done, stream); });
  TRY(cudaStreamWaitEvent(idle, done));
  TRY(cudaEventQuery(done));
  TRY(cudaEventSynchronize(done));
}

void allocations() {
  void* p;
  cudaGraph_t keeps = capture([&] { cudaMallocAsync(&p, 64, stream); }), clone, parent;
  cudaGraphExec_t exec, second;
  cudaGraphNode_t node;
  size_t count = 1;
  TRY(cudaGraphClone(&clone, keeps));
  cudaGraphCreate(&parent, 0);
  TRY(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, keeps));
  TRY(cudaGraphInstantiate(&exec, keeps));
  TRY(cudaGraphInstantiate(&second, keeps));
  TRY(cudaGraphLaunch(exec, stream));
  TRY(cudaGraphLaunch(exec, stream));
  TRY(cudaFreeAsync(p, stream));
  TRY(cudaGraphLaunch(exec, stream));
  TRY(cudaFreeAsync(p, stream));
  TRY(cudaStreamSynchronize(stream));
  cudaGraphGetNodes(keeps, &node, &count);
  TRY(cudaGraphDestroyNode(node));
}

void update(const char* what, std::function<void()> before, std::function<void()> after) {
  cudaGraphExec_t exec;
  cudaGraphExecUpdateResultInfo info = {};
  cudaGraphInstantiate(&exec, capture(before));
  int status = cudaGraphExecUpdate(exec, capture(after), &info);
  printf("%3d update, %s: result %d\n", status, what, info.result);
  cudaGetLastError();
}

void updates() {
  void* none[1] = {};
  update("another kernel", [] { step<<<1, 1, 0, stream>>>(); }, [] { step_with<<<2, 2, 0, stream>>>(device); });
  update("now cooperative", [] { step<<<1, 1, 0, stream>>>(); }, [&] { cudaLaunchCooperativeKernel(step, 1, 1, none, 0, stream); });
  update("a longer copy", [] { cudaMemcpyAsync(device, pinned, 4, cudaMemcpyDefault, stream); },
         [] { cudaMemcpyAsync(device, pinned, 8, cudaMemcpyDefault, stream); });
  update("the copy turned round", [] { cudaMemcpyAsync(device, pinned, 4, cudaMemcpyDefault, stream); },
         [] { cudaMemcpyAsync(pinned, device, 4, cudaMemcpyDefault, stream); });
  update("a taller fill", [] { cudaMemset2DAsync(device, 16, 0, 8, 2, stream); }, [] { cudaMemset2DAsync(device, 16, 0, 8, 3, stream); });
  update("a taller copy", [] { cudaMemcpy2DAsync(device, 16, pinned, 16, 8, 2, cudaMemcpyDefault, stream); },
         [] { cudaMemcpy2DAsync(device, 16, pinned, 16, 8, 3, cudaMemcpyDefault, stream); });
}

void shapes() {
  cudaGraph_t graph, spare;
  cudaGraphNode_t a, b, node;
  cudaGraphExec_t exec;
  cudaGraphConditionalHandle handle;
  cudaGraphEdgeData early = {cudaGraphKernelNodePortProgrammatic, 0, cudaGraphDependencyTypeProgrammatic}, seen = {};
  cudaKernelNodeParams kernel = {(void*)step, 1, 1};
  size_t count = 1;
  cudaGraphCreate(&graph, 0);
  cudaGraphAddKernelNode(&a, graph, nullptr, 0, &kernel);
  cudaGraphAddKernelNode(&b, graph, nullptr, 0, &kernel);
  TRY(cudaGraphAddDependencies(graph, &a, &b, &early, 1));
  TRY(cudaGraphGetEdges(graph, &a, &b, &seen, &count));
  SHOW(seen.type);
  TRY(cudaGraphGetEdges(graph, &a, &b, nullptr, &count));
  TRY(cudaGraphInstantiateWithFlags(&exec, graph, 1 << 10));
  TRY(cudaGraphInstantiateWithFlags(&exec, graph, cudaGraphInstantiateFlagUpload));
  cudaGraphCreate(&spare, 0);
  cudaGraphAddEmptyNode(&node, spare, nullptr, 0);
  cudaGraphInstantiate(&exec, spare);
  TRY(cudaGraphNodeSetEnabled(exec, node, 0));
  cudaGraphConditionalHandleCreate(&handle, spare, 0, cudaGraphCondAssignDefault);
  TRY(cudaGraphInstantiate(&exec, spare));
  cudaGraphNodeParams choice = {cudaGraphNodeTypeConditional};
  choice.conditional = {handle, cudaGraphCondTypeIf, 1};
  TRY(cudaGraphAddNode(&node, spare, nullptr, nullptr, 0, &choice));
  if (choice.conditional.phGraph_out == nullptr) return;
  TRY(cudaGraphClone(&graph, spare));
  cudaHostNodeParams call = {[](void*) {}, nullptr};
  TRY(cudaGraphAddHostNode(&node, choice.conditional.phGraph_out[0], nullptr, 0, &call));
  TRY(cudaGraphInstantiate(&exec, spare));
}

int main() {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&idle, cudaStreamNonBlocking);
  cudaMalloc(&device, 256);
  cudaMallocHost(&pinned, 256);
  cudaMallocManaged(&managed, 256);
  cudaMemcpyToSymbol(symbol, host, 4);
  step<<<1, 1>>>();
  step_with<<<1, 1>>>(device);
  cudaDeviceSynchronize();
  captures();
  allocations();
  updates();
  shapes();
}
