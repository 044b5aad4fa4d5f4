// Graphs with memory, conditions, edge data, updates and user objects at their edges.
// faults on purpose
// no-G
// nvcc: -lcuda
#include <atomic>
#include <cstdint>

#include "probe.cuh"

__global__ void step() {}

cudaKernelNodeParams kernel = {(void*)step, 1, 1};
cudaGraphNode_t node, other;
cudaGraphExec_t exec, second;
cudaGraphExecUpdateResultInfo info;

cudaGraph_t fresh() {
  cudaGraph_t graph;
  cudaGraphCreate(&graph, 0);
  return graph;
}

void* add_allocation(cudaGraph_t graph) {
  cudaMemAllocNodeParams wanted = {{cudaMemAllocationTypePinned, cudaMemHandleTypeNone, GPU}, nullptr, 0, 256};
  cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &wanted);
  return wanted.dptr;
}

void memory() {
  cudaGraph_t keeps = fresh(), frees = fresh(), both = fresh(), clone;
  void *kept = add_allocation(keeps), *passing = add_allocation(both), *plain;
  cudaMalloc(&plain, 64);
  TRY(cudaGraphAddMemFreeNode(&other, both, &node, 1, passing));
  TRY(cudaGraphAddMemFreeNode(&other, both, &node, 1, passing));
  TRY(cudaGraphAddMemFreeNode(&other, frees, nullptr, 0, passing));
  TRY(cudaGraphAddMemFreeNode(&other, frees, nullptr, 0, plain));
  cudaGraphAddEmptyNode(&other, both, &node, 1);
  TRY(cudaGraphRemoveDependencies(both, &node, &other, nullptr, 1));
  TRY(cudaGraphDestroyNode(other));
  TRY(cudaGraphAddMemFreeNode(&other, frees, nullptr, 0, kept));
  TRY(cudaGraphClone(&clone, frees));
  TRY(cudaGraphInstantiate(&second, frees));
  TRY(cudaGraphLaunch(second, 0));
  TRY(cudaGraphInstantiate(&exec, keeps));
  TRY(cudaMemset(kept, 0, 4));
  TRY(cudaGraphLaunch(exec, 0));
  TRY(cudaMemset(kept, 0, 4));
  TRY(cudaGraphLaunch(second, 0));
  TRY(cudaGraphLaunch(second, 0));
  TRY(cudaDeviceSynchronize());
  TRY(cudaGraphExecDestroy(exec));
  TRY(cudaGraphInstantiateWithFlags(&exec, keeps, cudaGraphInstantiateFlagAutoFreeOnLaunch));
  TRY(cudaGraphLaunch(exec, 0));
  TRY(cudaGraphLaunch(exec, 0));
  TRY(cudaDeviceSynchronize());
  TRY(cudaFree(kept));
  TRY(cudaFree(kept));
  TRY(cudaGraphInstantiate(&exec, both));
  TRY(cudaGraphExecUpdate(exec, both, &info));
  TRY(cudaGraphLaunch(exec, 0));
  TRY(cudaGraphLaunch(exec, 0));
  TRY(cudaDeviceSynchronize());
  uint64_t zero = 0;
  TRY(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &zero));
  TRY(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &zero));
}

cudaGraph_t add_condition(cudaGraph_t graph, cudaGraphConditionalHandle handle) {
  cudaGraphNodeParams choice = {cudaGraphNodeTypeConditional};
  choice.conditional = {handle, cudaGraphCondTypeIf, 1};
  TRY(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &choice));
  return choice.conditional.phGraph_out != nullptr ? choice.conditional.phGraph_out[0] : nullptr;
}

void conditions() {
  cudaGraphConditionalHandle handle;
  cudaEvent_t event;
  cudaEventCreate(&event);
  cudaGraph_t graph = fresh();
  TRY(cudaGraphConditionalHandleCreate(&handle, graph, 0, 4));
  cudaGraphConditionalHandleCreate(&handle, graph, 0, cudaGraphCondAssignDefault);
  cudaGraph_t body = add_condition(graph, handle);
  add_condition(graph, handle);
  TRY(cudaGraphAddChildGraphNode(&other, fresh(), nullptr, 0, graph));
  TRY(cudaGraphInstantiate(&exec, graph));
  TRY(cudaGraphInstantiate(&second, graph));
  cudaGraphExecDestroy(exec);
  TRY(cudaGraphAddEventRecordNode(&other, body, nullptr, 0, event));
  TRY(cudaGraphInstantiate(&exec, graph));
  TRY(cudaGraphDestroy(body));
}

void edges() {
  cudaGraph_t graph = fresh(), clone;
  cudaGraphNode_t a, b, empty, list[2];
  cudaGraphEdgeData early = {cudaGraphKernelNodePortProgrammatic, 0, cudaGraphDependencyTypeProgrammatic}, odd = {9, 0, 0}, plain = {}, seen = {};
  size_t count = 1;
  cudaGraphAddKernelNode(&a, graph, nullptr, 0, &kernel);
  cudaGraphAddKernelNode(&b, graph, nullptr, 0, &kernel);
  cudaGraphAddEmptyNode(&empty, graph, nullptr, 0);
  TRY(cudaGraphAddDependencies(graph, &empty, &b, &early, 1));
  TRY(cudaGraphAddDependencies(graph, &a, &empty, &early, 1));
  TRY(cudaGraphAddDependencies(graph, &a, &b, &odd, 1));
  TRY(cudaGraphAddDependencies(graph, &a, &b, &early, 1));
  TRY(cudaGraphNodeGetDependencies(b, nullptr, nullptr, &count));
  TRY(cudaGraphNodeGetDependencies(b, list, nullptr, &count));
  cudaGraphClone(&clone, graph);
  count = 1;
  TRY(cudaGraphGetEdges(clone, list, list + 1, &seen, &count));
  SHOW(seen.from_port);
  TRY(cudaGraphRemoveDependencies(graph, &a, &b, &plain, 1));
  TRY(cudaGraphRemoveDependencies(graph, &a, &b, &early, 1));
  cudaGraphAddDependencies(graph, &a, &b, nullptr, 1);
  TRY(cudaGraphAddDependencies(graph, &b, &a, nullptr, 1));
  cudaGraphInstantiateParams parameters = {};
  TRY(cudaGraphInstantiateWithParams(&exec, graph, &parameters));
  SHOW(parameters.result_out);
}

void updates() {
  char *device, *pinned, host[64] = {};
  cudaMalloc(&device, 1024);
  cudaMallocHost(&pinned, 1024);
  cudaGraph_t graph = fresh();
  cudaGraphNode_t copy, fill, rows, launch;
  cudaMemsetParams line = {device, 0, 0, 1, 16, 1}, block = {device, 32, 0, 1, 16, 2};
  cudaLaunchAttributeValue value = {};
  TRY(cudaGraphAddMemcpyNode1D(&copy, graph, nullptr, 0, device, pinned, 0, cudaMemcpyDefault));
  graph = fresh();
  cudaGraphAddMemcpyNode1D(&copy, graph, nullptr, 0, device + 512, pinned, 8, cudaMemcpyDefault);
  cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &line);
  cudaGraphAddMemsetNode(&rows, graph, &fill, 1, &block);
  cudaGraphAddKernelNode(&launch, graph, nullptr, 0, &kernel);
  cudaGraphInstantiate(&exec, graph);
  TRY(cudaGraphExecMemcpyNodeSetParams1D(exec, copy, device, device + 64, 8, cudaMemcpyDefault));
  TRY(cudaGraphExecMemcpyNodeSetParams1D(exec, copy, device, host, 8, cudaMemcpyDefault));
  TRY(cudaGraphExecMemcpyNodeSetParams1D(exec, copy, device, pinned, 0, cudaMemcpyDefault));
  TRY(cudaGraphExecMemsetNodeSetParams(exec, fill, &block));
  TRY(cudaGraphExecMemsetNodeSetParams(exec, rows, &line));
  line.width = 32, block.width = 8;
  TRY(cudaGraphExecMemsetNodeSetParams(exec, fill, &line));
  TRY(cudaGraphExecMemsetNodeSetParams(exec, rows, &block));
  block.width = 16, block.value = 3;
  TRY(cudaGraphExecMemsetNodeSetParams(exec, rows, &block));
  line.value = 256;
  TRY(cudaGraphAddMemsetNode(&node, fresh(), nullptr, 0, &line));
  TRY(cudaGraphKernelNodeGetAttribute(copy, cudaLaunchAttributePriority, &value));
  TRY(cudaGraphKernelNodeGetAttribute(launch, cudaLaunchAttributeID(99), &value));
  TRY(cudaGraphKernelNodeSetAttribute(launch, cudaLaunchAttributeID(99), &value));
  cudaGraphNodeSetEnabled(exec, launch, 0);
  TRY(cudaGraphExecUpdate(exec, graph, &info));
  unsigned enabled = 9;
  cudaGraphNodeGetEnabled(exec, launch, &enabled);
  SHOW(enabled);
  cudaGraph_t inner = fresh(), outer = fresh();
  cudaGraphAddKernelNode(&node, inner, nullptr, 0, &kernel);
  cudaGraphAddChildGraphNode(&other, outer, nullptr, 0, inner);
  cudaGraphInstantiate(&exec, outer);
  cudaGraphAddKernelNode(&node, inner, nullptr, 0, &kernel);
  TRY(cudaGraphExecChildGraphNodeSetParams(exec, other, inner));
  outer = fresh();
  cudaGraphAddChildGraphNode(&other, outer, nullptr, 0, inner);
  TRY(cudaGraphExecUpdate(exec, outer, &info));
  SHOW(info.result);
  unsigned long long flags = 0;
  cudaGraphInstantiateParams parameters = {cudaGraphInstantiateFlagUpload | cudaGraphInstantiateFlagUseNodePriority};
  TRY(cudaGraphInstantiateWithParams(&exec, outer, &parameters));
  cudaGraphExecGetFlags(exec, &flags);
  SHOW(flags);
}

void user_objects() {
  static std::atomic<int> destroyed;
  cudaUserObject_t object;
  cudaGraph_t graph = fresh();
  const auto destroy = [](void*) { ++destroyed; };
  TRY(cudaUserObjectCreate(&object, nullptr, destroy, 1, 0));
  TRY(cudaUserObjectCreate(&object, nullptr, destroy, 0, cudaUserObjectNoDestructorSync));
  TRY(cudaUserObjectCreate(&object, nullptr, destroy, 1, cudaUserObjectNoDestructorSync));
  TRY(cudaUserObjectRetain(object, 0));
  TRY(cudaUserObjectRelease(object, 0));
  TRY(cudaGraphRetainUserObject(graph, object, 0));
  TRY(cudaGraphRetainUserObject(graph, object, 1, 8));
  TRY(cudaGraphReleaseUserObject(graph, object, 0));
}

int main() { return run_apart({memory, conditions, edges, updates, user_objects}); }
