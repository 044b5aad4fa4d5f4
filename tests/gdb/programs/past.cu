// Values that travel between launches, copies, streams, a graph and the host.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#include <cstdio>
#include <cstring>

__global__ void fill(int* out, int base) {
  out[blockIdx.x * blockDim.x + threadIdx.x] = base + 3 * threadIdx.x + blockIdx.x;  // @fill
}

__global__ void mirror(int* out, const int* in) {
  __shared__ int tile[64];
  __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], sizeof(int));  // @stage
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  int value = tile[63 - threadIdx.x];
  value = __shfl_xor_sync(~0u, value, 1);  // @shuffle
  out[threadIdx.x] = value;                // @mirror
}

__device__ int pick(const int* in, int depth) {
  const int own = in[depth];
  if (depth == 0) return own;
  return pick(in, depth - 1) < 0 ? -1 : own;
}

__global__ void recurse(int* out, const int* in) { *out = pick(in, 3); }  // @recurse

__global__ void bump(int* counter) {
  int steps = 0;
  for (int round = 0; round < 3; ++round) steps += round + 1;  // @steps
  *counter += steps;                                            // @bump
}

__global__ void answer(volatile int* flags, int* out) {
  flags[1] = 1;
  while (flags[0] == 0) {
  }
  *out = flags[0];  // @answer
}

__global__ void overflow(__half* out, float big) {
  const float fine = big * 2;
  *out = __float2half(fine);  // @overflow
}

__global__ void negate(float* out, const __half* in) {
  *out = -__half2float(*in) + 1;  // @negate
}

__global__ void on_heap(int* out) {
  int* own = static_cast<int*>(malloc(sizeof(int)));
  *own = 6 * blockDim.x;  // @heap
  *out = *own;
  free(own);
}

int main(int argc, char** argv) {
  int *a, *b, *c, *managed, *flags, host[128] = {};
  for (int** each : {&a, &b, &c}) cudaMalloc(each, sizeof host);  // @allocate
  cudaMallocManaged(&managed, sizeof host);
  cudaMallocHost(&flags, 2 * sizeof(int));
  host[9] = 99;
  cudaMemcpy(c, host, sizeof host, cudaMemcpyHostToDevice);  // @upload
  fill<<<2, 64>>>(a, 1000);                                  // @first
  cudaMemcpy(b, a + 1, 64 * sizeof(int), cudaMemcpyDeviceToDevice);  // @copy
  mirror<<<1, 64>>>(a, b);
  recurse<<<1, 1>>>(a + 100, b);
  on_heap<<<1, 1>>>(a + 101);
  cudaDeviceSynchronize();

  *managed = 5;
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  bump<<<1, 1, 0, stream>>>(managed);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&runnable, graph);
  for (int round = 0; round < 2; ++round) {
    cudaGraphLaunch(runnable, stream);
    cudaStreamSynchronize(stream);
    *managed += 100;
  }

  flags[0] = flags[1] = 0;
  answer<<<1, 1>>>(flags, a + 102);
  while (*static_cast<volatile int*>(flags + 1) == 0) {
  }
  *static_cast<volatile int*>(flags) = 41;

  __half* narrow;
  cudaMallocAsync(&narrow, sizeof *narrow, nullptr);
  overflow<<<1, 1>>>(narrow, 40000);
  negate<<<1, 1>>>(reinterpret_cast<float*>(a + 103), narrow);
  cudaFreeAsync(narrow, nullptr);
  cudaMemset(b, 0, sizeof host);  // @clear
  cudaMemcpy(host, a, sizeof host, cudaMemcpyDeviceToHost);
  printf("%d %d %s\n", host[2], *managed, argc > 1 ? argv[1] : "");  // @end
  for (int* each : {a, b, c, managed}) cudaFree(each);
  cudaFreeHost(flags);
}
