#include "interpreter/instructions/arithmetic/f32_variants.hpp"

#include <unordered_map>
#include <unordered_set>

#include "interpreter/lowering/optimizer/optimizer.hpp"

namespace warpstep {
namespace {

/// The values of which something may read more than that they are a NaN.
std::unordered_set<std::uint32_t> values_read_as_bits(const FunctionDraft& function) {
  std::vector<std::uint32_t> pending;
  std::unordered_multimap<std::uint32_t, std::uint32_t> copied_from;
  for (const Operation& operation : function.code) {
    if (operation.effects.is_copy()) {
      copied_from.emplace(operation.results.front().id, operation.sources.front().id);
    } else if (!ignores_nan_payloads(operation.idiom)) {
      for (const Value source : operation.sources) pending.push_back(source.id);
    }
  }
  std::unordered_set<std::uint32_t> found;
  while (!pending.empty()) {
    const std::uint32_t id = pending.back();
    pending.pop_back();
    if (!found.insert(id).second) continue;
    for (auto [copy, end] = copied_from.equal_range(id); copy != end; ++copy) {
      pending.push_back(copy->second);
    }
  }
  return found;
}

}  // namespace

void allow_any_nan(const Draft& draft, FunctionDraft& function) {
  const std::unordered_set<std::uint32_t> read_as_bits = values_read_as_bits(function);
  for (Operation& operation : function.code) {
    const Handler quicker = arithmetic::handler_with_any_nan(draft.isa, operation.idiom);
    if (quicker != nullptr && !read_as_bits.contains(operation.results.front().id)) {
      operation.run = quicker;
    }
  }
}

}  // namespace warpstep
