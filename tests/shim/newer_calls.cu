// Prints each expectation of the newer calls that fails. It finds them by name, since the toolkit
// that builds it may be older.
#include <dlfcn.h>

#include <cstdio>

#define EXPECT(condition) \
  if (!(condition)) puts(#condition)

template <class... Arguments>
int call(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name))(arguments...);
}

__global__ void add(int* sum, int term) { *sum += term; }

__global__ void nothing() {}

int launch_with(int id, int mode, size_t shared, unsigned cluster) {
  cudaLaunchAttribute attributes[2] = {{cudaLaunchAttributeID(id)},
                                       {cudaLaunchAttributeClusterDimension}};
  attributes[0].val.priority = mode;
  attributes[1].val.clusterDim = {cluster, 1, 1};
  const cudaLaunchConfig_t config = {cluster, 1, shared, nullptr, attributes, 2};
  return cudaLaunchKernelEx(&config, nothing);
}

int main() {
  void* context = nullptr;
  cudaStream_t stream;
  int device = -1, *sums, source[2][3] = {{1, 2, 3}, {4, 5, 6}}, calls = 0;
  size_t count = 0;
  EXPECT(!call("cudaDeviceGetExecutionCtx", &context, 0));
  EXPECT(!call("cudaExecutionCtxGetDevice", &device, context) && device == 0);
  EXPECT(!call("cudaExecutionCtxStreamCreate", &stream, context, cudaStreamNonBlocking, 0));
  EXPECT(!call("cudaFuncGetParamCount", add, &count) && count == 2);

  cudaMallocManaged(&sums, 5 * sizeof(int));
  cudaMemcpyAttributes order = {cudaMemcpySrcAccessOrderStream};
  EXPECT(!call("cudaMemcpyWithAttributesAsync", sums + 4, source[1], sizeof(int), &order, stream));
  cudaMemcpy3DBatchOp box = {{cudaMemcpyOperandTypePointer},
                             {cudaMemcpyOperandTypePointer},
                             {2 * sizeof(int), 2, 1},
                             cudaMemcpySrcAccessOrderStream};
  box.src.op.ptr = {&source[0][1], sizeof source[0]};
  box.dst.op.ptr = {sums};
  EXPECT(!call("cudaMemcpy3DWithAttributesAsync", &box, 0ULL, stream));
  EXPECT(!call(
      "cudaLaunchHostFunc_v2", stream, +[](void* n) { ++*static_cast<int*>(n); }, &calls, 0));
  EXPECT(!call("cudaExecutionCtxSynchronize", context) && calls == 1);
  EXPECT(sums[0] == 2 && sums[1] == 3 && sums[2] == 5 && sums[3] == 6 && sums[4] == 4);

  cudaGraph_t graph, clone, owner;
  cudaGraphNode_t node;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  add<<<3, 1, 0, stream>>>(sums, 9);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphGetNodes(graph, &node, &(count = 1));
  cudaGraphClone(&clone, graph);
  unsigned ids[2] = {};
  cudaGraphNodeParams parameters = {};
  EXPECT(!call("cudaGraphGetId", graph, ids) && !call("cudaGraphGetId", clone, ids + 1) &&
         ids[0] != ids[1]);
  EXPECT(!call("cudaGraphNodeGetContainingGraph", node, &owner) && owner == graph);
  EXPECT(!call("cudaGraphNodeGetParams", node, &parameters) &&
         parameters.type == cudaGraphNodeTypeKernel);
  EXPECT(parameters.kernel.gridDim.x == 3 &&
         *static_cast<int*>(parameters.kernel.kernelParams[1]) == 9);

  enum { kClusterMode = 17, kSharedMode, kAsSet = 0, kPortable, kNotPortable };
  EXPECT(launch_with(kSharedMode, kAsSet, 100 << 10, 1) == cudaErrorInvalidValue);
  EXPECT(launch_with(kSharedMode, kNotPortable, 100 << 10, 1) == cudaSuccess);
  EXPECT(launch_with(kClusterMode, kPortable, 0, 16) == cudaErrorInvalidClusterSize);
  EXPECT(launch_with(kClusterMode, kNotPortable, 0, 16) == cudaSuccess);
  cudaGetLastError();
  cudaGraphDestroy(clone);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(stream);
  cudaFree(sums);
}
