// Variables whose place in the registers depends on the way that a thread has come.
#include <cstdio>
#include <cstdlib>

__global__ void lower_bound(const int* sorted, int count, int key, int* out) {
  int low = 0;
  int high = count;
  while (low < high) {  // @loop
    int middle = (low + high) / 2;
    if (sorted[middle] < key) {  // @compare
      low = middle + 1;
    } else {
      high = middle;  // @lower
    }
  }
  *out = low;  // @found
}

__global__ void ways(int limit, int* out) {
  int way;
  int spare = -1;
  int tries = 0;
  if (threadIdx.x % 3 == 0) {  // @part
    way = 10;
  } else if (threadIdx.x % 3 == 1) {
    way = 20;
  }
  do {
    spare = tries * 5;
    tries++;
  } while (tries < limit);
  out[threadIdx.x] = tries;  // @met
}

__global__ void offsets(int first, int second, int* out) {
  int range[2] = {first, second};
  long long packed = (long long)second << 32 | first;
  int* own = &range[1];
  int* table[2] = {range, own};
  out[0] = *table[threadIdx.x] + (int)(packed >> 32);  // @packed
}

__global__ void wide(unsigned long long* out) {
  asm volatile("{ .reg .b128 %%both; mov.b128 %%both, {%1, %2};"  // @wide
               "st.global.b128 [%0], %%both; }" ::"l"(out), "l"(out[0] + 1), "l"(out[1] + 2));
  out[2] = 0;  // @stored
}

__global__ void unwritten(int* out) {
  __shared__ int tile[8];
  int own[4];
  own[1] = 0;
  tile[threadIdx.x] = 0;
  int copy = own[threadIdx.x + 2];
  out[threadIdx.x] = tile[threadIdx.x];
  out[2] = own[1];  // @unwritten
}

int main(int argc, char** argv) {
  int sorted[16], *device, *out, found;
  for (int i = 0; i < 16; i++) sorted[i] = i * 10;
  cudaMalloc(&device, sizeof sorted);
  cudaMalloc(&out, 256);
  cudaMemcpy(device, sorted, sizeof sorted, cudaMemcpyHostToDevice);
  unwritten<<<1, 2>>>(out);
  cudaMemset(out, 0, 256);
  wide<<<1, 1>>>((unsigned long long*)out);
  ways<<<1, 64>>>(3, out);
  offsets<<<1, 1>>>(11904, 12032, out);
  lower_bound<<<1, 1>>>(device, 16, 150, out);
  lower_bound<<<1, 1>>>(device, 16, 5, out);
  cudaMemcpy(&found, out, sizeof found, cudaMemcpyDeviceToHost);
  printf("%d\n", found);
  cudaFree(device);
  cudaFree(out);
}
