#pragma once

#include "ptx/device_code.hpp"
#include "ptx/machine_code/resources.hpp"

namespace warpstep::ptx {

/// The resources of one kernel in a cubin; empty if it is not there. Throws Error.
[[nodiscard]] ResourceTable read_resources(Bytes cubin, std::string_view kernel);

}  // namespace warpstep::ptx
