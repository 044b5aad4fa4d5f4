// What a kernel allows.
#pragma once

#include "runtime_shim/client/module.hpp"

namespace warpstep::client {

/// With the attributes that are set for the current device, but without its registers.
[[nodiscard]] model::KernelLimits limits_of(Function& function);

}  // namespace warpstep::client
