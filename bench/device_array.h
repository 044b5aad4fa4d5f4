#pragma once

#include <cuda_runtime.h>

#include <vector>

#include "timing.h"

// A copy of a vector in device memory.
template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T>& host) : count_(host.size()) {
    cudaMalloc(&data_, count_ * sizeof(T));
    cudaMemcpy(data_, host.data(), count_ * sizeof(T), cudaMemcpyHostToDevice);
    // The copy may still be queued, and must not count as kernel time.
    cudaDeviceSynchronize();
  }
  DeviceArray(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  operator T*() const { return data_; }

  std::vector<T> download() const {
    std::vector<T> host(count_);
    cudaMemcpy(host.data(), data_, count_ * sizeof(T), cudaMemcpyDeviceToHost);
    return host;
  }

 private:
  T* data_ = nullptr;
  size_t count_;
};

template <class Launch>
double device_seconds(Launch launch) {
  const auto run = [&] {
    launch();
    cudaDeviceSynchronize();
  };
  return seconds(run, device_clock());
}
