// Prints what a dependent launch sees of its prerequisite's write, before and after its wait.
#include <cstdio>

__device__ volatile int value;

__global__ void first() {
  cudaTriggerProgrammaticLaunchCompletion();
  value = 1;
}

__global__ void second() {
  const int before = value;
  cudaGridDependencySynchronize();
  printf("%d %d\n", before, value);
}

int main(int count, char** /*arguments*/) {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  const bool is_graph = count > 1;
  if (is_graph) cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaLaunchAttribute attribute{cudaLaunchAttributeProgrammaticStreamSerialization};
  attribute.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{1, 1, 0, stream, &attribute, 1};
  first<<<1, 1, 0, stream>>>();
  cudaLaunchKernelEx(&config, second);
  if (is_graph) {
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&instance, graph);
    cudaGraphLaunch(instance, stream);
  }
  return cudaStreamSynchronize(stream);
}
