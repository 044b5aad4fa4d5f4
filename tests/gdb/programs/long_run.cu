// Sixty launches that each rewrite 1 MiB with bytes that do not compress.
constexpr int kCount = 1 << 18;

__global__ void churn(unsigned* words) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  words[i] = (words[i] + i) * 2654435761u + 1;
}

int main() {
  static unsigned noise[kCount];
  unsigned *words, *uploaded;
  cudaMalloc(&words, sizeof noise);
  cudaMalloc(&uploaded, sizeof noise);
  cudaMemset(words, 0, sizeof noise);
  for (int launch = 0; launch < 60; ++launch) {
    churn<<<kCount / 256, 256>>>(words);
    cudaMemcpy(noise, words, sizeof noise, cudaMemcpyDeviceToHost);
    cudaMemcpy(uploaded, noise, sizeof noise, cudaMemcpyHostToDevice);
  }
  return 0;  // @end
}
