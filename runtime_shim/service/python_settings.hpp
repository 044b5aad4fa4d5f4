// The settings that make Python's CUDA clients hand over PTX, and load warpstep's hooks.
#pragma once

#include <string>
#include <vector>

#include "runtime_shim/service/service.hpp"

namespace warpstep::service {

/// NAME=VALUE entries for the program.
[[nodiscard]] std::vector<std::string> python_settings(const Options& options);

}  // namespace warpstep::service
