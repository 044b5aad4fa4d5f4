#include "runtime_shim/libraries/base/driver.hpp"

#include <array>

#include "runtime_shim/libraries/base/call.hpp"

namespace warpstep::libraries {
namespace {

constexpr unsigned kDeviceMemory = 2;
constexpr unsigned kAnyMemory = 4;

/// CUDA_MEMCPY2D.
struct Copy {
  struct Side {
    std::size_t x = 0;
    std::size_t y = 0;
    unsigned memory = kAnyMemory;
    const void* host = nullptr;
    Address address = 0;
    void* array = nullptr;
    std::size_t pitch = 0;
  };
  Side from;
  Side to;
  std::size_t bytes = 0;
  std::size_t count = 0;
};

}  // namespace

extern "C" {
#pragma GCC visibility push(default)
int cuInit(unsigned flags);
int cuCtxGetCurrent(void** context);
int cuCtxSetCurrent(void* context);
int cuDevicePrimaryCtxRetain(void** context, int device);
int cuCtxGetDevice(int* device);
int cuDeviceComputeCapability(int* major, int* minor, int device);
int cuStreamSynchronize(Stream stream);
int cuPointerGetAttributes(unsigned count, const int* attributes, void** values, Address address);
int cuMemcpy2DUnaligned_v2(const void* copy);
int cuMemcpy2DAsync_v2(const void* copy, Stream stream);
#pragma GCC visibility pop
}

void ensure_context() {
  void* context = nullptr;
  require(cuInit(0) == 0 && cuCtxGetCurrent(&context) == 0, statuses().no_handle);
  if (context != nullptr) return;
  require(cuDevicePrimaryCtxRetain(&context, 0) == 0 && cuCtxSetCurrent(context) == 0,
          statuses().no_handle);
}

void synchronize(Stream stream) {
  ensure_context();
  require(cuStreamSynchronize(stream) == 0, statuses().failed);
}

int major_capability() {
  int device = 0, major = 0, minor = 0;
  ensure_context();
  require(cuCtxGetDevice(&device) == 0 && cuDeviceComputeCapability(&major, &minor, device) == 0,
          statuses().failed);
  return major;
}

Reach reach_of(Address address) {
  constexpr std::array kMemoryTypeAndIsManaged = {2, 8};
  unsigned memory = 0;
  unsigned is_managed = 0;
  std::array<void*, 2> values = {&memory, &is_managed};
  cuPointerGetAttributes(2, kMemoryTypeAndIsManaged.data(), values.data(), address);
  if (memory == 0) return Reach::host_only;
  return memory == kDeviceMemory && is_managed == 0 ? Reach::device_only : Reach::both;
}

void copy_lines(Lines from, Lines to, std::size_t bytes, std::size_t count, const Stream* stream) {
  constexpr int kMappingError = 11;
  const Copy copy{{.address = from.address, .pitch = from.pitch},
                  {.address = to.address, .pitch = to.pitch},
                  bytes,
                  count};
  const int status = stream ? cuMemcpy2DAsync_v2(&copy, *stream) : cuMemcpy2DUnaligned_v2(&copy);
  require(status == 0, kMappingError);
}

}  // namespace warpstep::libraries
