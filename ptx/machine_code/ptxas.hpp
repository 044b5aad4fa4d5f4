#pragma once

#include <string>
#include <string_view>

#include "model/target.hpp"
#include "ptx/module.hpp"

namespace warpstep::ptx {

/// The cubin that the ptxas on the PATH makes of one kernel, or with no name of all, as a driver
/// would. `options` are those that nvcc stored for the driver. Empty if there is no ptxas, or if it
/// fails.
[[nodiscard]] std::string assemble(const Module& module, std::string_view kernel,
                                   model::Target target, std::string_view options);

}  // namespace warpstep::ptx
