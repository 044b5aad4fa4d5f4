// Where each of a function's values is live.
#pragma once

#include <unordered_map>
#include <vector>

#include "interpreter/instructions/draft.hpp"

namespace warpstep {

/// Calls `visit` with each value that the operation reads. Where its guard fails, a lane keeps the
/// results' old values, so those are read too.
template <class Visit>
void for_each_read(const Operation& operation, Visit visit) {
  for (const Value source : operation.sources) visit(source);
  if (!operation.guard) return;
  visit(*operation.guard);
  for (const Value result : operation.results) visit(result);
}

/// Whether the warp may go on elsewhere after the operation, or run another of its paths.
[[nodiscard]] inline bool ends_run(const Operation& operation) {
  return operation.may_wait || operation.effects.control != Control::next;
}

/// Whether the next operation can follow this one.
[[nodiscard]] inline bool falls_through(const Operation& operation) {
  const Control control = operation.effects.control;
  return control == Control::next || control == Control::branch || control == Control::call;
}

struct LiveRange {
  Value value;
  /// Operation n reads at 2n and writes at 2n + 1. It is not live outside [first, last].
  std::uint32_t first = 0;
  std::uint32_t last = 0;
  /// It may be read before it is written.
  bool is_live_at_entry = false;
  /// It is never live from one straight run of operations into another.
  bool is_transient = true;
};

/// For each variable that the function's code names.
[[nodiscard]] std::vector<LiveRange> live_ranges(const Draft& draft, const FunctionDraft& function);

}  // namespace warpstep
