// One GPU passes a message to another, with fences of system scope if there is an argument.
__device__ void fence(bool is_system) { is_system ? __threadfence_system() : __threadfence(); }

__global__ void send(int* data, volatile int* flag, bool is_system) {
  *data = 1;
  fence(is_system);
  *flag = 1;
}

__global__ void receive(int* data, volatile int* flag, bool is_system) {
  while (*flag == 0) {
  }
  fence(is_system);
  ++*data;
}

int main(int count, char** /*arguments*/) {
  int* words;
  cudaMalloc(&words, 2 * sizeof(int));
  cudaMemset(words, 0, 2 * sizeof(int));
  cudaDeviceSynchronize();
  send<<<1, 1>>>(words, words + 1, count > 1);
  cudaSetDevice(1);
  cudaDeviceEnablePeerAccess(0, 0);
  receive<<<1, 1>>>(words, words + 1, count > 1);
  cudaDeviceSynchronize();
  cudaSetDevice(0);
  return cudaFree(words);
}
