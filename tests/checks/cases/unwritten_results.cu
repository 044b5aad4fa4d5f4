// Unwritten values that leave a kernel, or the device.
#include <cuda/atomic>

#include "case.cuh"

__global__ void write_first(int* out, int count) {
  if (threadIdx.x < count) out[threadIdx.x] = 1;
}

// case last_element_copied_unwritten: uninitialized +strict | byte 396
// fix: covers every element
CASE(last_element_copied_unwritten) {
  int host[100], *out = allocate(sizeof host);
  write_first<<<1, 128>>>(out, Fixed ? 100 : 99);
  cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);  // here
}

// case every_other_element_copied_unwritten: uninitialized +strict | byte 4 of
// fix: covers every element
__global__ void write_strided(int* out, int stride) { out[threadIdx.x * stride] = 1; }
CASE(every_other_element_copied_unwritten) {
  int *pinned, *out = allocate(256);
  cudaMallocHost(&pinned, 256);
  write_strided<<<1, Fixed ? 64 : 32>>>(out, Fixed ? 1 : 2);
  cudaMemcpyAsync(pinned, out, 256, cudaMemcpyDeviceToHost);  // here
  cudaDeviceSynchronize();
  cudaFreeHost(pinned);
}

// case padding_copied: none +strict
struct Padded {
  char tag;
  double value;
  int count;
};
__global__ void write_members(volatile Padded* out) {
  out[threadIdx.x].tag = 1;
  out[threadIdx.x].value = 2;
  out[threadIdx.x].count = 3;
}
CASE(padding_copied) {
  Padded host[50], *out = reinterpret_cast<Padded*>(allocate(sizeof host));
  write_members<<<1, 50>>>(out);
  cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
  cudaMemcpy(host, out + 7, sizeof *host, cudaMemcpyDeviceToHost);
}

__global__ void publish(int* message, const int* fresh) {
  cuda::atomic_ref<int, cuda::thread_scope_device>(*message).store(*fresh + 1,
                                                                   cuda::memory_order_relaxed);
}

// case published_and_read: uninitialized | computed from
// fix: Fill the allocation
__global__ void forward(int* out, const int* message) { *out = *message; }
CASE(published_and_read) {
  int* message = zeros();
  publish<<<1, 1>>>(message, allocate());
  forward<<<1, 1>>>(allocate(), message + (Fixed ? 1 : 0));
}

// case published_and_copied: uninitialized | computed from
// fix: Fill the allocation
CASE(published_and_copied) {
  int host, *message = zeros();
  publish<<<1, 1>>>(message, allocate());
  if (Fixed) cudaMemset(message, 0, sizeof host);
  cudaMemcpy(&host, message, sizeof host, cudaMemcpyDeviceToHost);
}
