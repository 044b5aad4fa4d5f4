#pragma once

#include <functional>
#include <map>
#include <memory>

#include "interpreter/base/vector_isa.hpp"
#include "interpreter/code/program.hpp"
#include "interpreter/code/waypoints.hpp"

namespace warpstep {

struct LoweringOptions {
  Fidelity fidelity = Fidelity::exact;
  VectorIsa isa = VectorIsa::portable;
  /// Gives memory to a global or constant variable that is declared inside a function.
  std::function<Address(const Unit&, const ptx::Variable&)> static_address;
  model::DeviceModel gpu = model::device_model();
  /// Refuses what the PTX's target or the GPU lacks.
  bool checks_targets = true;
  /// Exact code only.
  const std::map<FunctionRef, Waypoints>* waypoints = nullptr;
  /// Shared variables that this program has keep their places, so that the two can share a block.
  const Program* beside = nullptr;
};

/// Decodes a kernel and all that it can call. Throws ptx::Error.
[[nodiscard]] std::shared_ptr<Program> lower(const Kernel& kernel, const LoweringOptions& options);

}  // namespace warpstep
