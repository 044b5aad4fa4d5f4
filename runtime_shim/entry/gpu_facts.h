// What NVML's stand-in asks of the client library. The driver's API cannot tell it: NVML sees the
// devices that CUDA_VISIBLE_DEVICES hides, and programs use it so as not to start CUDA before a
// fork.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct GpuFacts {
  unsigned device_count;
  char name[96];
  unsigned char uuid[16];
  unsigned bus;
  unsigned capability;
  unsigned clock_mhz;
  unsigned memory_clock_mhz;
  uint64_t memory_bytes;
  /// By this process.
  uint64_t used_bytes;
} GpuFacts;

__attribute__((visibility("default"))) bool warpstep_gpu_facts(unsigned device, GpuFacts* facts);

#ifdef __cplusplus
}
#endif
