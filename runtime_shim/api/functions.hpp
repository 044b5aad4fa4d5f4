// What a kernel allows.
#pragma once

#include "runtime_shim/client/module.hpp"

namespace warpstep::client {

/// Whether a launch may pass the limits that all GPUs share, as its attributes number the answers.
struct Portability {
  enum : int { kAsSet, kPortable, kLastSharedMode = 4 };
  int cluster = kAsSet;
  int shared = kAsSet;
};

/// With the attributes that are set for the current device, but without its registers.
[[nodiscard]] model::KernelLimits limits_of(Function& function, Portability asked = {});

}  // namespace warpstep::client
