// The debugger's benchmark: `timed THREADS ROUNDS` smooths an array of that many elements.
#include <cstdlib>

__global__ void smooth(float* values, int count, int rounds) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = values[i];  // @first
  float weight = 0.5f;
  float offset = i;
  for (int round = 0; round < rounds; ++round) {
    value = value * weight + offset;
    values[i] = value;
  }
  values[i] = value + count;  // @last
}

int main(int, char** argv) {
  const int count = std::atoi(argv[1]);
  float* values = nullptr;
  cudaMalloc(&values, count * sizeof(float));
  cudaMemset(values, 0, count * sizeof(float));
  smooth<<<count / 64, 64>>>(values, count, std::atoi(argv[2]));
  cudaDeviceSynchronize();
  cudaFree(values);
}
