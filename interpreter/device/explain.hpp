#pragma once

#include <string>

#include "interpreter/device/machine.hpp"

namespace warpstep {

/// The text for Fault::explanation.
[[nodiscard]] std::string explain(const Fault& fault, const DeviceState& state);

}  // namespace warpstep
