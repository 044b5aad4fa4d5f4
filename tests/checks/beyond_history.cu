// More unordered reads than the race checker keeps apart, and then a write that one block has not
// released to.
constexpr int kBlocks = 40;
constexpr int kWords = 256;

__device__ int table[kWords], sums[kBlocks * kWords];
__device__ unsigned done;

__global__ void read_then_clear() {
  int sum = 0;
  for (int step = 0; step < kWords; ++step) sum += table[(7 * threadIdx.x + step) % kWords];
  sums[blockIdx.x * kWords + threadIdx.x] = sum;
  if (blockIdx.x != 1) __threadfence();
  __syncthreads();
  if (threadIdx.x != 0 || atomicAdd(&done, 1) != kBlocks - 1) return;
  __threadfence();
  table[0] = 1;
}

int main() {
  read_then_clear<<<kBlocks, kWords>>>();
  return cudaDeviceSynchronize();
}
