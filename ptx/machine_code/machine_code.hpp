// Where a module's machine code for a GPU comes from. warpstep never runs it, and only counts.
#pragma once

#include <memory>
#include <string_view>

#include "model/device_model.hpp"
#include "ptx/device_code.hpp"
#include "ptx/machine_code/resources.hpp"
#include "ptx/module.hpp"

namespace warpstep::ptx {

/// From the cubin that the GPU would load out of these images; null if they have none for it.
[[nodiscard]] std::shared_ptr<const Resources> resources_in(std::span<const CodeImage> images,
                                                            const model::DeviceModel& gpu);

/// From ptxas, where there is one. `options` are the image's.
[[nodiscard]] std::shared_ptr<const Resources> resources_by_assembling(
    std::shared_ptr<const Module> module, std::string_view options, const model::DeviceModel& gpu);

}  // namespace warpstep::ptx
