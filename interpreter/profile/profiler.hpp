// Counts, for each source line of a device's kernels, how it ran and what its accesses cost.
#pragma once

#include <memory>

#include "interpreter/profile/profile.hpp"

namespace warpstep {
class Device;
}

namespace warpstep::profile {

class Profiler {
 public:
  /// The device must have decoded no kernel yet, and must outlive it.
  explicit Profiler(Device& device);
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  /// The lines of the kernels that were launched, once the device will run no more.
  [[nodiscard]] Profile finish();

 private:
  class Counting;
  std::unique_ptr<Counting> counting_;
};

}  // namespace warpstep::profile
