#pragma once

#include <string>
#include <vector>

#include "model/device_model.hpp"
#include "ptx/inventory.hpp"

namespace warpstep::cli {

/// What `run` would refuse in a file's kernels, in its words. The kernels are linked and decoded
/// just as they are for a launch, so the two cannot disagree.
[[nodiscard]] std::vector<std::string> find_obstacles(const ptx::Inventory& inventory,
                                                      const model::DeviceModel& gpu);

}  // namespace warpstep::cli
