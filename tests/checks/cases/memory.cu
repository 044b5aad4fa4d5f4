#include <cstdlib>

#include "case.cuh"

// case one_byte_past: out-of-bounds | 1 byte past
// fix: Compare the index
__global__ void set_bytes(char* bytes) {
  bytes[threadIdx.x] = 1;  // here
}
CASE(one_byte_past) { set_bytes<<<1, 14>>>(reinterpret_cast<char*>(allocate(Fixed ? 14 : 13))); }

// case before_the_start: out-of-bounds | 4 bytes before
// fix: Compare the index
KERNEL_CASE(before_the_start, 1, 32) {
  const int index = threadIdx.x;
  fresh[index] = data[index - (Fixed ? 0 : 1)];  // here
}

// case jump_to_another_allocation: out-of-bounds
// fix: Compare the index
__global__ void set_at(int* out, int index) {
  out[index] = 1;  // here
}
CASE(jump_to_another_allocation) {
  int *first = zeros(), *second = zeros();
  set_at<<<1, 1>>>(first, Fixed ? 3 : second - first + 3);
}

// case biased_pointer: none
CASE(biased_pointer) {
  int *first = zeros(), *second = zeros();
  set_at<<<1, 1>>>(first + 8, second - first);
}

// case jump_to_another_shared_array: out-of-bounds | near
// fix: Compare the index
__device__ __noinline__ void put(int* array, int index) {
  array[index] = 1;  // here
}
KERNEL_CASE(jump_to_another_shared_array, 1, 1) {
  __shared__ int near[8], far[8];
  put(far, 0);
  *static_cast<volatile int*>(data) = far - near;
  put(near, Fixed ? 0 : *static_cast<volatile int*>(data));
}

// case dynamic_shared_too_small: out-of-bounds | 4 bytes past the 124-byte shared variable cells
// fix: make the array larger
__global__ void use_dynamic() {
  extern __shared__ int cells[];
  cells[threadIdx.x] = 1;  // here
}
CASE(dynamic_shared_too_small) { use_dynamic<<<1, 32, Fixed ? 128 : 124>>>(); }

// case constant_table: out-of-bounds | weights[4]
// fix: Compare the index
__constant__ int weights[4] = {1, 2, 3, 4}, more_weights[4] = {5, 6, 7, 8};
KERNEL_CASE(constant_table, 1, Fixed ? 4 : 5) {
  data[threadIdx.x] = weights[threadIdx.x] + more_weights[0];  // here
}

// case row_and_column: out-of-bounds -G | grid[4][2]
// fix: Compare the index
KERNEL_CASE(row_and_column, 1, 1) {
  __shared__ float grid[4][6];
  grid[data[0] + (Fixed ? 3 : 4)][2] = 1;  // here
}

// case local_array_in_callee: out-of-bounds -G | middle[4]
// fix: Compare the index
__device__ void clear(int* array, int count) {
  for (int index = 0; index < count; ++index) array[index] = 0;  // here
}
KERNEL_CASE(local_array_in_callee, 1, 1) {
  int low[4], middle[4], high[4];
  clear(low, 4), clear(high, 4), clear(middle, Fixed ? 4 : 5);
  *data = low[0] + middle[0] + high[0];
}

// case null_pointer: out-of-bounds | nothing is allocated
// fix: the pointer was set
__global__ void follow(int** link) {
  **link = 1;  // here
}
CASE(null_pointer) {
  int *links = zeros(), *target = zeros();
  if (Fixed) cudaMemcpy(links, &target, sizeof target, cudaMemcpyHostToDevice);
  follow<<<1, 1>>>(reinterpret_cast<int**>(links));
}

// case fill_past_the_end: out-of-bounds | 1 byte past
// fix: the call's size
CASE(fill_past_the_end) {
  cudaMemset(allocate(), 0, Fixed ? kBytes : kBytes + 1);  // here
}

// case misaligned_shared: misaligned | 8 bytes
// fix: align the data
KERNEL_CASE(misaligned_shared, 1, 1) {
  __shared__ alignas(8) int words[8];
  *reinterpret_cast<volatile double*>(words + *data + (Fixed ? 2 : 1)) = 1;  // here
}

// case copy_from_freed: use-after-free
// fix: only after the last
CASE(copy_from_freed) {
  int *buffer, value;
  cudaMalloc(&buffer, kBytes);
  if (!Fixed) cudaFree(buffer);                                      // here
  cudaMemcpy(&value, buffer, sizeof value, cudaMemcpyDeviceToHost);  // here
  if (Fixed) cudaFree(buffer);
}

// case freed_in_another_stream: use-after-free | another may still use it
// fix: make the freeing stream wait
__global__ void use(int* out) {
  *out = 1;  // here
}
CASE(freed_in_another_stream) {
  int* buffer;
  const cudaStream_t owner = new_stream(), user = new_stream();
  cudaMallocAsync(&buffer, kBytes, owner);
  order(owner, user);
  use<<<1, 1, 0, user>>>(buffer);
  if (Fixed) order(user, owner);
  cudaFreeAsync(buffer, owner);  // here
}

// case heap_used_after_free: use-after-free
// fix: only after the last
KERNEL_CASE(heap_used_after_free, 1, 1) {
  volatile int* cell = static_cast<int*>(malloc(sizeof(int)));
  if (!Fixed) free(const_cast<int*>(cell));  // here
  *cell = 1;                                 // here
  if (Fixed) free(const_cast<int*>(cell));
}

// case free_inside: invalid-free | 4 bytes into
// fix: the pointer that the allocation returned
CASE(free_inside) {
  int* buffer;
  cudaMalloc(&buffer, kBytes);
  if (!Fixed) cudaFree(buffer + 1);  // here
  cudaFree(buffer);
}

// case free_of_host_memory: invalid-free | no CUDA allocation
// fix: the allocator that it came from
CASE(free_of_host_memory) {
  int value;
  cudaFree(Fixed ? nullptr : &value);  // here
}

// case leak_unless_reset: leak | managed
// fix: Free it on every path
CASE(leak_unless_reset) {
  for (int turn = 0; turn < 3; ++turn) {
    int* buffer;
    cudaMallocManaged(&buffer, kBytes);  // here
  }
  if (Fixed) cudaDeviceReset();
}

// case both_sides_overrun: out-of-bounds | ; 4-byte write
// fix: Compare the index
KERNEL_CASE(both_sides_overrun, 1, 32) {
  const int index = kCount - (Fixed ? 32 : 31) + threadIdx.x;
  fresh[index] = data[index];  // here
}
