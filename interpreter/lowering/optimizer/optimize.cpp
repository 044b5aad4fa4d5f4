// The optimiser never adds, drops or moves a memory access, a conditional branch, a backward branch
// or a wait, so the schedule and every finding are those of the exact code.
#include "interpreter/lowering/optimizer/optimizer.hpp"
#include "interpreter/lowering/passes.hpp"

namespace warpstep {

void optimize(Draft& draft, const CallGraph& calls) {
  constexpr unsigned kRounds = 2;
  Inliner inliner(draft, calls);
  Simplifier simplifier(draft);
  Usage usage;
  for (auto index = calls.top_down().rbegin(); index != calls.top_down().rend(); ++index) {
    FunctionDraft& function = draft.functions[*index];
    inliner.inline_calls(function);
    for (unsigned round = 0; round < kRounds; ++round) {
      straighten(function);
      usage.count(draft, function);
      simplifier.simplify(function, usage);
      usage.count(draft, function);
      remove_dead_code(draft, function, usage);
      merge_copies(function, usage);
    }
    straighten(function);
    // A statement may have lost its first operation, and a seed must still switch in front of it.
    for (Operation& operation : function.code) operation.starts_statement = true;
  }
  find_prologues_steps(draft);
  for (const std::uint32_t index : calls.top_down()) {
    usage.count(draft, draft.functions[index]);
    mark_linear_accesses(draft, draft.functions[index], usage);
    allow_any_nan(draft, draft.functions[index]);
    pair_float_operations(draft, draft.functions[index], usage);
    group_loads(draft, draft.functions[index]);
  }
  trim_prologues(draft);
}

}  // namespace warpstep
