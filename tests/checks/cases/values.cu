#include "case.cuh"

// case decides_a_branch: uninitialized | decides a branch
// fix: Fill the allocation first
KERNEL_CASE(decides_a_branch, 1, 32) {
  const int value = (Fixed ? data : fresh)[threadIdx.x];  // here
  if (value == 12345) atomicAdd(&data[100], 1);           // here
}

// case decides_an_address: uninitialized | decides an address
// fix: Fill the allocation first
KERNEL_CASE(decides_an_address, 1, 1) {
  const int index = *(Fixed ? data : fresh);  // here
  data[index + 1] = 1;                        // here
}

// case is_printed: uninitialized | is printed
// fix: Fill the allocation first
KERNEL_CASE(is_printed, 1, 1) {
  const int value = *(Fixed ? data : fresh);  // here
  printf("%c %f %d\n", 'a', 1.5, value);      // here
}

// case doubled: uninitialized | computed from
// fix: Fill the allocation first
KERNEL_CASE(doubled, 1, 32) {
  data[threadIdx.x] = 2 * (Fixed ? data : fresh)[threadIdx.x];  // here
}

// case computed_by_way_of_shared: uninitialized | stored to global
// fix: Fill the allocation first
KERNEL_CASE(computed_by_way_of_shared, 1, 64) {
  __shared__ int tile[64];
  tile[threadIdx.x] = (Fixed ? data : fresh)[threadIdx.x] + 1;  // here
  __syncthreads();
  data[threadIdx.x] = tile[63 - threadIdx.x];  // here
}

// case by_way_of_a_shuffle: uninitialized
// fix: Fill the allocation first
KERNEL_CASE(by_way_of_a_shuffle, 1, 32) {
  if (threadIdx.x < 20) fresh[threadIdx.x] = 1;
  const int value = fresh[threadIdx.x];  // here
  const int taken = __shfl_sync(kAll, value, Fixed ? 19 : 20);
  data[threadIdx.x] = taken + 1;  // here
}

// case shared_histogram: uninitialized | bins[
// fix: Give every element a value
KERNEL_CASE(shared_histogram, 1, 32) {
  __shared__ int bins[32];
  if (Fixed) bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[threadIdx.x % 4], 1);  // here
  __syncthreads();
  data[threadIdx.x] = bins[threadIdx.x];  // here
}

// case global_counter: uninitialized
// fix: Fill the allocation first
KERNEL_CASE(global_counter, 2, 32) {
  atomicAdd(Fixed ? data : fresh, 1);  // here
}

// case second_call: uninitialized | local
// fix: Give every element a value
__device__ __noinline__ int pick(int filled, int index) {
  int table[16];
  for (int at = 0; at < filled; ++at) table[at] = at * at;
  return table[index] + 1;  // here
}
KERNEL_CASE(second_call, 1, 1) {
  data[1] = pick(*data + 16, *data + 9);
  data[2] = pick(*data + (Fixed ? 16 : 8), *data + 9);
}

// case copied_on_the_device: uninitialized
// fix: Fill the allocation first
__global__ void increment(int* data) {
  data[threadIdx.x] += 1;  // here
}
CASE(copied_on_the_device) {
  int *partial = allocate(), *copy = zeros();
  cudaMemset(partial, 0, Fixed ? 128 : 127);
  cudaMemcpy(copy, partial, kBytes, cudaMemcpyDeviceToDevice);
  increment<<<1, 32>>>(copy);
}

/// A row of 32 texels, of which the first `filled` are written.
struct Row {
  cudaArray_t array;
  cudaTextureObject_t texture;
  cudaSurfaceObject_t surface;

  Row(int filled, cudaTextureFilterMode filter) {
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaMallocArray(&array, &format, 32, 1, cudaArraySurfaceLoadStore);
    const float texels[32] = {};
    cudaMemcpy2DToArray(array, 0, 0, texels, sizeof texels, 4 * filled, 1, cudaMemcpyHostToDevice);
    cudaResourceDesc resource = {cudaResourceTypeArray};
    resource.res.array.array = array;
    cudaTextureDesc sampler = {{cudaAddressModeClamp, cudaAddressModeClamp}, filter};
    cudaCreateTextureObject(&texture, &resource, &sampler, nullptr);
    cudaCreateSurfaceObject(&surface, &resource);
  }
  ~Row() {
    cudaDeviceSynchronize();
    cudaDestroyTextureObject(texture);
    cudaDestroySurfaceObject(surface);
    cudaFreeArray(array);
  }
};

// case filtered_texel: uninitialized | computed from
// fix: Fill the allocation first
__global__ void blend(cudaTextureObject_t texture, float* out) {
  out[threadIdx.x] = tex2D<float>(texture, threadIdx.x + 1.0f, 0.5f);  // here
}
CASE(filtered_texel) {
  const Row row(Fixed ? 17 : 16, cudaFilterModeLinear);
  blend<<<1, 16>>>(row.texture, reinterpret_cast<float*>(zeros()));
}

// case fetched_texel: uninitialized | computed from
// fix: Fill the allocation first
__global__ void fetch(cudaTextureObject_t texture, float* out) {
  const float texel = tex2D<float>(texture, threadIdx.x + 0.5f, 0.5f);  // here
  out[threadIdx.x] = threadIdx.x < 16 ? texel + 1 : texel;
}
CASE(fetched_texel) {
  const Row row(Fixed ? 16 : 15, cudaFilterModePoint);
  fetch<<<1, 32>>>(row.texture, reinterpret_cast<float*>(zeros()));
}

// case texture_coordinate: uninitialized | decides an address
// fix: Fill the allocation first
__global__ void look_up(cudaTextureObject_t texture, const int* places, float* out) {
  out[threadIdx.x] = tex2D<float>(texture, places[threadIdx.x], 0.5f);  // here
}
CASE(texture_coordinate) {
  const Row row(32, cudaFilterModePoint);
  look_up<<<1, 32>>>(row.texture, Fixed ? zeros() : allocate(), reinterpret_cast<float*>(zeros()));
}

// case surface_updated_in_place: uninitialized | stored to global
// fix: Fill the allocation first
__global__ void brighten(cudaSurfaceObject_t surface) {
  const float texel = surf2Dread<float>(surface, 4 * threadIdx.x, 0);  // here
  surf2Dwrite(texel + 1, surface, 4 * threadIdx.x, 0);                 // here
}
CASE(surface_updated_in_place) {
  const Row row(Fixed ? 32 : 31, cudaFilterModePoint);
  brighten<<<1, 32>>>(row.surface);
}

struct alignas(8) Padded {
  char tag;
  short low;
  unsigned flag : 1;
  unsigned mode : 3;
};

// case padding_and_bit_fields: none
KERNEL_CASE(padding_and_bit_fields, 1, 32) {
  __shared__ Padded staged[32];
  Padded* records = reinterpret_cast<Padded*>(fresh);
  records[threadIdx.x].tag = 1;
  records[threadIdx.x].low = 2;
  records[threadIdx.x].flag = threadIdx.x;
  __syncthreads();
  staged[threadIdx.x] = records[31 - threadIdx.x];
  __syncthreads();
  Padded record = staged[threadIdx.x ^ 1];
  record.low += record.tag;
  if (record.flag) data[threadIdx.x] = record.low;
  records[32 + threadIdx.x] = record;
}

// case loaded_and_dropped: none
KERNEL_CASE(loaded_and_dropped, 1, 32) {
  if (threadIdx.x < 20) fresh[threadIdx.x] = 1;
  int sum = static_cast<volatile int*>(fresh)[threadIdx.x];
  for (int step = 1; step < 32; step *= 2) {
    const int other = __shfl_down_sync(kAll, sum, step);
    if (threadIdx.x + step < 20) sum += other;
  }
  data[threadIdx.x] = threadIdx.x < 20 ? sum : 0;
}

// case read_after_discard: uninitialized
// fix: Fill the allocation
KERNEL_CASE(read_after_discard, 1, 1) {
  asm volatile("discard.global.L2 [%0], 128;" ::"l"(data + 32) : "memory");
  if (data[Fixed ? 64 : 63] == 0) fresh[0] = 1;  // here
}
