#include "runtime_shim/service/gpu_choice.hpp"

#include <algorithm>
#include <array>
#include <fstream>

#include "ptx/inventory.hpp"
#include "text/text.hpp"

namespace warpstep::service {
namespace {

/// CuPy's own kernels have PTX for the newest GPU alone, and it compiles the user's for the device.
/// PyTorch's, and those of the libraries that it brings, never run, and take seconds to unpack.
bool is_framework(std::string_view path) {
  return has_any(path, {"-packages/cupy", "/libtorch_", "/libnccl.", "/libnvshmem_"});
}

}  // namespace

std::vector<std::string> code_files_of(pid_t pid) {
  std::vector<std::string> files;
  std::ifstream maps("/proc/" + std::to_string(pid) + "/maps");
  for (std::string line; std::getline(maps, line);) {
    const std::size_t start = line.find('/');
    if (start == std::string::npos || line.find(" r-xp ") > start) continue;
    std::string path = line.substr(start);
    if (!is_framework(path) && std::ranges::count(files, path) == 0)
      files.push_back(std::move(path));
  }
  return files;
}

model::DeviceModel gpu_for_process(pid_t pid) { return ptx::gpu_for_files(code_files_of(pid)); }

}  // namespace warpstep::service
