// The settings that make Python's CUDA clients hand over PTX.
#pragma once

#include <string>
#include <vector>

namespace warpstep::service {

/// NAME=VALUE entries for the program. `library_folder` holds our libcuda.so.1.
[[nodiscard]] std::vector<std::string> python_settings(const std::string& library_folder);

}  // namespace warpstep::service
