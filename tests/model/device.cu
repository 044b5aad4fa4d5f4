// Prints what the device says of itself, or does what its argument names.
#include <cuda_occupancy.h>

#include <cstdio>
#include <cstring>

__global__ void look(unsigned* out) {
  asm("mov.u32 %0, %%nsmid;" : "=r"(out[0]));
  asm("mov.u32 %0, %%nwarpid;" : "=r"(out[1]));
}

__global__ void __maxnreg__(72) busy(float* out) {
  float values[90];
#pragma unroll
  for (int i = 0; i < 90; i++) values[i] = out[i];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 90; i++) out[i] = values[89 - i];
}

__global__ void named() { asm volatile("bar.sync 6, 32;"); }

/// Each block waits for the one before it, as a scan does, or for all the others.
__global__ void wait_for(bool all) {
  static __device__ unsigned count;
  unsigned* started = &count;
  if (all) atomicAdd(started, 1);
  while (atomicAdd(started, 0) < (all ? gridDim.x : blockIdx.x)) {
  }
  if (!all) atomicAdd(started, 1);
}

/// How often the API's occupancy differs from that of NVIDIA's calculator.
int disagreements(const void* kernel, const cudaDeviceProp& device, int barriers = 1) {
  int count = 0;
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                       device.sharedMemPerBlockOptin);
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, kernel);
  const cudaOccDeviceProp properties = device;
  cudaOccFuncAttributes function = attributes;
  function.numBlockBarriers = barriers;
  cudaOccDeviceState state;
  for (int carveout : {-1, 0, 7, 33, 60, 100}) {
    cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, carveout);
    state.carveoutConfig = carveout;
    for (int threads = 1; threads <= 1024; threads += 31) {
      for (size_t shared = 0; shared < 240000; shared += shared / 3 + 777) {
        int blocks = -1;
        cudaOccResult result{};
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared);
        cudaOccMaxActiveBlocksPerMultiprocessor(&result, &properties, &function, &state, threads,
                                                shared);
        count += blocks != result.activeBlocksPerMultiprocessor;
      }
    }
  }
  return count;
}

int main(int argc, char** argv) {
  const auto asked = [&](const char* name) { return argc > 1 && strcmp(argv[1], name) == 0; };
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  const size_t most = device.sharedMemPerBlockOptin;
  unsigned* seen;
  cudaMallocManaged(&seen, 2 * sizeof *seen);
  cudaFuncSetAttribute(wait_for, cudaFuncAttributeMaxDynamicSharedMemorySize, most);
  if (asked("occupancy")) {
    printf("%d %d\n", disagreements((void*)look, device), disagreements((void*)busy, device) + disagreements((void*)named, device, 7));
  } else if (asked("memory")) {
    void* block;
    printf("%d", cudaMalloc(&block, size_t{20} << 30));
    cudaFree(block);
  } else if (asked("scan")) {
    wait_for<<<300, 1, most>>>(false);
  } else if (asked("fits") || asked("one too many")) {
    wait_for<<<device.multiProcessorCount + !asked("fits"), 1, most>>>(true);
  } else {
    look<<<1, 1>>>(seen);
    cudaDeviceSynchronize();
    printf("%s, %d.%d: %d %u, %u warps, %zu KiB\n", device.name, device.major, device.minor,
           device.multiProcessorCount, seen[0], seen[1], most >> 10);
  }
  const int status = cudaDeviceSynchronize();
  cudaFree(seen);
  return status;
}
