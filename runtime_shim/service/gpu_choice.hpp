#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "model/device_model.hpp"

namespace warpstep::service {

/// A process's executable and the libraries that it has loaded so far, but for the frameworks'.
[[nodiscard]] std::vector<std::string> code_files_of(pid_t pid);

/// The GPU that the kernels in those files are built for.
[[nodiscard]] model::DeviceModel gpu_for_process(pid_t pid);

}  // namespace warpstep::service
