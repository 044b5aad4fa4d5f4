#include "interpreter/lowering/lower.hpp"

#include "interpreter/lowering/passes.hpp"
#include "ptx/demangle.hpp"

namespace warpstep {

std::shared_ptr<Program> lower(const Kernel& kernel, const LoweringOptions& options) {
  if (const ptx::Function& function = kernel.entry.function();
      function.bounds.blocks_are_clusters) {
    throw ptx::Error("cannot run " + ptx::demangle(function.name) +
                     ": .blocksareclusters is not supported; give the kernel __cluster_dims__ "
                     "instead of a second tuple in __block_size__");
  }
  auto program = std::make_shared<Program>();
  program->kernel = kernel;
  program->gpu = options.gpu;
  program->fidelity = options.fidelity;
  if (options.beside != nullptr) {
    program->shared_variables = options.beside->shared_variables;
    program->dynamic_shared_address = options.beside->dynamic_shared_address;
  }
  Draft draft(*program, options.isa);
  draft.static_address = options.static_address;
  draft.checks_targets = options.checks_targets;

  decode_functions(draft);
  if (options.instrumenter != nullptr) options.instrumenter->after_decoding(draft);
  if (options.waypoints != nullptr && options.fidelity == Fidelity::exact) {
    for (FunctionDraft& function : draft.functions) {
      const auto found = options.waypoints->find(function.info->definition);
      if (found != options.waypoints->end()) add_waypoints(draft, function, found->second);
    }
  }
  const CallGraph calls(draft);
  place_frames(draft, calls);
  zero_unset_values(draft);
  if (options.fidelity == Fidelity::optimized) optimize(draft, calls);
  if (options.instrumenter != nullptr) options.instrumenter->after_optimizing(draft);
  const CallGraph remaining_calls(draft);
  expand_calls(draft, remaining_calls);
  assemble(draft, remaining_calls, allocate_slots(draft, remaining_calls));
  return program;
}

}  // namespace warpstep
