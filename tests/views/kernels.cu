// Usage: kernels NAME...
#include <cstdio>
#include <string>

__device__ __forceinline__ void put(int* out, int index) {
  out[index] = index;  // put
}

__device__ __noinline__ void end_odd_threads() {
  if (threadIdx.x % 2 != 0) asm volatile("exit;");
}

__global__ void branches(int* out, int trips) {
  const int t = threadIdx.x;
  put(out, t);  // first call
  if (t < 8)
    put(out, 64 + 8 * t);  // second call
  if (trips < 0)
    out[3 * t + trips] = 5 * t;  // never
#pragma unroll 1
  for (int trip = 0; trip < trips; ++trip)
    out[256 + 64 * trip + t] = t;  // loop
#pragma unroll
  for (int width = 32; width > 4; width /= 2) {
    if (t < width)
      out[1024 + 4 * t] += width;  // unrolled
    __syncwarp();
  }
  end_odd_threads();
  out[192 + t] = t;  // even threads
}

__global__ void never_launched(int* out) {
  out[threadIdx.x] = 2;  // never launched
}

__global__ void transpose(const int* in, int* out, int* bins) {
  __shared__ int tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y, first = blockIdx.x * 1024;
  tile[y][x] = in[first + y * 32 + x];  // rows
  __syncthreads();
  out[first + y * 32 + x] = tile[x][y];  // columns
  atomicAdd(&bins[8 * x], 1);            // scattered atomic
  atomicAdd(&bins[x], 1);                // neighbouring atomic
}

__global__ void faults(int* out, int* nowhere) {
  out[threadIdx.x] = 1;      // before the fault
  *nowhere = 2;              // fault
  out[threadIdx.x + 1] = 3;  // after the fault
}

__global__ void deadlocks(int* out) {
  out[threadIdx.x] = 1;  // before the deadlock
  asm volatile("bar.sync 1, 64;" ::: "memory");
  out[threadIdx.x + 32] = 2;  // after the deadlock
}

__global__ void races_in_block(int* out) {
  __shared__ int tile[64];
  const int t = threadIdx.x;
  tile[t] = 0;
  __syncthreads();  // first barrier
  out[t] = tile[63 - t];
  __syncthreads();            // second barrier
  tile[t] = t < 32 && t > 0;  // race write
  __syncwarp();               // warp barrier
  out[t] = tile[63 - t];      // race read
}

__global__ void races_between_blocks(int* out) {
  __syncthreads();                         // useless barrier
  if (threadIdx.x == 0) *out = blockIdx.x;  // race of blocks
}

int main(int argc, char** argv) {
  constexpr int kBlocks = 24, kInts = 1024 * kBlocks;
  int* memory;
  cudaMalloc(&memory, 3 * kInts * sizeof(int));
  cudaMemset(memory, 0, 3 * kInts * sizeof(int));
  for (int i = 1; i < argc; ++i) {
    const std::string name = argv[i];
    if (name == "branches") branches<<<1, 48>>>(memory, 5);
    if (name == "transpose")
      transpose<<<kBlocks, dim3(32, 32)>>>(memory, memory + kInts, memory + 2 * kInts);
    if (name == "faults") faults<<<1, 32>>>(memory, nullptr);
    if (name == "deadlocks") deadlocks<<<1, 32>>>(memory);
    if (name == "races_in_block") races_in_block<<<1, 64>>>(memory);
    if (name == "races_between_blocks") races_between_blocks<<<2, 64>>>(memory);
  }
  std::printf("%d\n", cudaDeviceSynchronize());
  cudaFree(memory);
}
