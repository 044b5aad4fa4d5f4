#pragma once

#include <functional>
#include <map>
#include <memory>

#include "interpreter/base/vector_isa.hpp"
#include "interpreter/code/program.hpp"
#include "interpreter/code/waypoints.hpp"

namespace warpstep {

class Draft;

/// Adds probes to code as it is lowered.
class Instrumenter {
 public:
  Instrumenter() = default;
  Instrumenter(const Instrumenter&) = delete;
  Instrumenter& operator=(const Instrumenter&) = delete;
  virtual ~Instrumenter() = default;

  /// Each statement still has its operations, and each basic block its label.
  virtual void after_decoding(Draft& draft) = 0;
  /// What is added now cannot get in the optimiser's way. Exact code comes here too.
  virtual void after_optimizing(Draft& draft) = 0;
};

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
  Instrumenter* instrumenter = nullptr;
};

/// Decodes a kernel and all that it can call. Throws ptx::Error.
[[nodiscard]] std::shared_ptr<Program> lower(const Kernel& kernel, const LoweringOptions& options);

}  // namespace warpstep
