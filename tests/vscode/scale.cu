// The argument chooses what it does. The comments name lines for the tests.
#include <cstdio>
#include <string>

struct Range {
  int first;
  int steps[2];
};

__global__ void scale(float* out, const float* in, Range range) {
  __shared__ float tile[4][32];
  int t = threadIdx.x;
  int i = range.first + blockIdx.x * blockDim.x + t;
  const Range* pointer = &range;
  float x = in[t];  // load
  if (t % 4 == 1) {
    x = x / x;  // divide
    x = x + 1;  // add
  }
  tile[t / 32][t % 32] = x;
  __syncthreads();  // barrier
  out[i - pointer->first] = tile[t / 32][31 - t % 32];  // store
}

// Seed 0 runs the blocks in order, and then nothing is wrong.
__global__ void claim(int* next, int* owners) {
  int turn = atomicAdd(next, 1);
  owners[turn == blockIdx.x ? turn : 4] = turn;  // claim
}

__global__ void spin(volatile int* done) {
  while (*done == 0) {
    __nanosleep(10);  // spin
  }
}

int main(int count, char** words) {
  const std::string mode = count > 1 ? words[1] : "";
  float *in, *out;
  int *next, *owners;
  cudaMallocManaged(&in, 96 * sizeof(float));
  cudaMallocManaged(&out, 192 * sizeof(float));
  cudaMallocManaged(&next, sizeof(int));
  cudaMalloc(&owners, 4 * sizeof(int));
  for (int t = 0; t < 96; ++t) in[t] = t - 1;
  *next = 0;
  std::printf("started %s\n", mode.c_str());
  if (mode == "read") std::printf("read %c\n", std::getchar());  // read
  if (mode == "claim") claim<<<4, 1>>>(next, owners);
  if (mode == "spin") spin<<<1, 1>>>(next);
  scale<<<2, 96>>>(out, in, {100, {7, 8}});
  cudaDeviceSynchronize();
  std::printf("result %g\n", out[0]);
  for (void* memory : {(void*)in, (void*)out, (void*)next}) cudaFree(memory);
  if (mode != "leak") cudaFree(owners);
}
