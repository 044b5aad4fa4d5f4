// Values whose last write is easy to mistake.
#include <mma.h>

#include <cstdio>

__device__ int table[4] = {11, 22, 33, 44};

__global__ void make(int* out) { out[threadIdx.x] = 3 * threadIdx.x + 1; }  // @make

__global__ void spin(int* out) {
  for (int round = 0; round < 3000; ++round) out[threadIdx.x] += round;
}

__global__ void clear(int* word) { *word = 0; }

__global__ void pass(int* out, const int* in) { out[threadIdx.x] = in[threadIdx.x]; }  // @pass

__global__ void use_table(int* out) {
  *out = table[2];
  table[1] = 7 * blockDim.x;  // @table
}

__global__ void bytes(char* out) { out[threadIdx.x] = threadIdx.x + 1; }  // @bytes

__global__ void swap(int* words) {
  atomicCAS(&words[0], -5, 9);        // @fails
  const int next = 100 + threadIdx.x;  // @next
  atomicCAS(&words[1], threadIdx.x == 3 ? 4 : -1, next);  // @swaps
}

__global__ void total(float* sum, float zero) {
  const float term = threadIdx.x == 7 ? zero / zero : 1;  // @term
  atomicAdd(sum, term);
}

__global__ void turns(int* words, float* sums) {
  const int own = threadIdx.x == 7 ? 1000 : threadIdx.x;
  atomicMax(&words[0], own);                             // @largest
  const int mark = 500 + threadIdx.x;                    // @mark
  words[2 + threadIdx.x] = atomicExch(&words[1], mark);  // @exchange
  atomicAdd(sums, threadIdx.x == 4 || threadIdx.x == 20 ? 3e38f : 0);  // @overflow
}

__global__ void tile(float* out, const float* in) {
  using namespace nvcuda::wmma;
  fragment<accumulator, 16, 16, 16, float> sums;
  load_matrix_sync(sums, in, 16, mem_row_major);
  store_matrix_sync(out, sums, 16, mem_col_major);
}

__global__ void assigned(int* words) {
  __shared__ int staged[2];
  volatile int own[2];
  int sum = words[0] + 1;                 // @sum
  staged[0] = own[threadIdx.x] = sum + 1;  // @stage
  words[1] = sum + 2;                     // @store
  words[2] = sum;                         // @assign
  words[3] = staged[0];
  words[4] = own[threadIdx.x];
  sum = words[1];  // @again
  words[5] = sum;  // @last
}

int main() {
  int *a, *b, *c, *d, *busy;
  for (int** each : {&a, &b, &c, &d, &busy}) cudaMalloc(each, 4096), cudaMemset(*each, 0, 4096);
  make<<<1, 256>>>(a);
  for (int round = 0; round < 8; ++round) spin<<<16, 256>>>(busy);
  clear<<<1, 1>>>(a + 6);
  pass<<<1, 256>>>(b, a);
  use_table<<<1, 1>>>(c + 8);
  make<<<1, 4>>>(c);
  bytes<<<1, 2>>>(reinterpret_cast<char*>(c + 2));
  swap<<<1, 8>>>(c);
  total<<<1, 32>>>(reinterpret_cast<float*>(c + 9), 0);
  tile<<<1, 32>>>(reinterpret_cast<float*>(busy), reinterpret_cast<float*>(a));
  turns<<<1, 32>>>(c + 16, reinterpret_cast<float*>(c + 10));
  assigned<<<1, 1>>>(d);
  cudaMemcpy2D(b, 64, a, 64, 16, 4, cudaMemcpyDeviceToDevice);
  cudaMemset2D(b, 64, 0, 16, 4);  // @rows
  cudaDeviceSynchronize();
  puts("done");  // @end
}
