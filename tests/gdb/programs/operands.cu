// A variable of each kind, with other values in each lane.
#include <cuda_fp16.h>

#include <cmath>

struct Base {
  short id;
};
struct Particle : Base {
  double mass;
  float place[2][2];
};

__device__ float bias = 0.1f;

__global__ void operands(float* input) {
  __shared__ float tile[32];
  int lane = threadIdx.x;
  tile[lane] = input[lane] = lane % 7 == 0 ? NAN : lane * 0.1f;
  int offset = lane - 16;
  unsigned wrapped = offset;
  long long wide = offset * 1000000007ll;
  signed char tiny = lane * 9;
  float single = input[31 - lane];
  double twice = offset / 3.0;
  __half half = offset * 0.25f;
  Particle own;
  own.id = offset;
  own.mass = lane * 0.1;
  for (int i = 0; i < 4; ++i) own.place[i / 2][i % 2] = i * lane - 20;
  Particle* link = &own;
  float& alias = tile[lane];
  input[lane] = alias + link->mass + single + twice + wrapped + wide + tiny + bias;  // @ready
}

int main() {
  float* input;
  cudaMalloc(&input, 32 * sizeof *input);
  operands<<<1, 32>>>(input);
  cudaFree(input);
}
