// From the containers that a program hands over to the PTX units that a device can load.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ptx/diagnosis.hpp"
#include "ptx/machine_code/resources.hpp"
#include "ptx/module.hpp"
#include "runtime_shim/wire/messages.hpp"

namespace warpstep::service {

struct Units {
  std::vector<std::shared_ptr<const ptx::Module>> modules;
  bool from_cubin = false;
  /// Why some unit gave no PTX.
  std::optional<ptx::Problem> problem;
  std::shared_ptr<const ptx::Resources> resources;
};

/// `name` is what messages call the PTX, less the extension. Throws ptx::Error.
[[nodiscard]] Units read_units(const wire::Code& code, const std::string& name,
                               const model::DeviceModel& gpu, bool strict);

/// Adds what the driver links in for the units that call it.
void add_built_in_units(std::vector<std::shared_ptr<const ptx::Module>>& modules);

/// Refuses a call to a function that no unit defines, as the driver does. Throws ptx::Error.
void check_calls_resolve(const Units& units);

}  // namespace warpstep::service
