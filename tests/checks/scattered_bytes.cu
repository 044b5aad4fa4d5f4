// Two random readers for each of 2 MiB bytes, and then one write that races with both.
constexpr unsigned kBits = 21;
constexpr unsigned kCount = 1 << kBits;

__device__ unsigned shuffled(unsigned i, unsigned salt) {
  for (int round = 0; round < 3; ++round) {
    i = (i * 0x9e3779b1 + salt) % kCount;
    i ^= i >> kBits / 2;
  }
  return i;
}

__global__ void gather(char* bytes, char* sums) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const char first = bytes[shuffled(i, 0)];   // first reader
  const char second = bytes[shuffled(i, 1)];  // second reader
  sums[i] = first + second;
  if (i == kCount - 1) bytes[shuffled(0, 0)] = 1;  // writer
}

int main() {
  char *bytes, *sums;
  cudaMalloc(&bytes, kCount);
  cudaMalloc(&sums, kCount);
  cudaMemset(bytes, 0, kCount);
  gather<<<kCount / 256, 256>>>(bytes, sums);
  cudaFree(bytes);
  cudaFree(sums);
}
