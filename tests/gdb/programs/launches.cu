// Launches on two devices and several streams.
__managed__ int result;

__global__ void first(int* out) { *out = 1; }
__global__ void second(int* out) { *out = 2; }
__global__ void third() { result = 3; }

int main() {
  int* out = nullptr;
  cudaStream_t stream = nullptr;
  cudaMalloc(&out, 2 * sizeof(int));
  cudaStreamCreate(&stream);
  first<<<1, 1>>>(out);
  second<<<1, 1, 0, stream>>>(out + 1);  // @second
  cudaDeviceSynchronize();
  cudaSetDevice(1);
  third<<<1, 1>>>();  // @third
  cudaDeviceSynchronize();
  cudaFree(out);
}
