#pragma once

#include <sys/types.h>

#include "model/device_model.hpp"

namespace warpstep::service {

/// The GPU that the kernels in a process's executable, and in the libraries that it has loaded so
/// far, are built for.
[[nodiscard]] model::DeviceModel gpu_for_process(pid_t pid);

}  // namespace warpstep::service
