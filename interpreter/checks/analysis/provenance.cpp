#include "interpreter/checks/analysis/provenance.hpp"

#include <algorithm>

#include "interpreter/checks/analysis/statements.hpp"

namespace warpstep::checks {
namespace {

using Sort = Lineage::Kind;

/// Recursion could make a trail endless.
constexpr std::size_t kMostLinks = 64;

std::vector<Origin> outermost_first(ProvenanceAnalysis::Stack stack) {
  std::vector<Origin> frames;
  for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) frames.push_back(**frame);
  return frames;
}

/// Null for an indirect call, and for a function that has no PTX.
const FunctionInfo* callee_of(const Program& program, const Origin& call) {
  for (const ptx::Operand& operand : call.statement->operands) {
    if (operand.kind != ptx::Operand::Kind::symbol) continue;
    if (operand.symbol.kind != ptx::Symbol::Kind::function) continue;
    const FunctionRef callee = call.function->definition.unit->functions[operand.symbol.index];
    const auto found = std::ranges::find(program.functions, callee, &FunctionInfo::definition);
    return found != program.functions.end() && found->body != nullptr ? &*found : nullptr;
  }
  return nullptr;
}

}  // namespace

const FunctionLineage& ProvenanceAnalysis::lineage_in(const FunctionInfo& function) {
  return functions_.try_emplace(&function, function).first->second;
}

std::uint32_t ProvenanceAnalysis::number_of(const std::vector<Origin>& frames) {
  std::vector<const ptx::Instruction*> statements(frames.size());
  std::ranges::transform(frames, statements.begin(), &Origin::statement);
  return loads_.try_emplace(std::move(statements), loads_.size() + 1).first->second;
}

ProvenanceAnalysis::Trail ProvenanceAnalysis::trace(const Program& program, Stack stack) {
  Trail trail{outermost_first(stack)};
  std::vector<Origin>& frames = trail.frames;
  const ptx::Operand* address = only_address_of(*frames.back().statement);
  Lineage lineage{Sort::unknown};
  if (address != nullptr) lineage = lineage_in(*frames.back().function).of(address->elements[0]);
  while (true) {
    if (trail.links.size() == kMostLinks) lineage = {Sort::unknown};
    trail.links.push_back({frames.back().function, lineage});
    if (lineage.statement != nullptr) frames.back().statement = lineage.statement;
    const FunctionInfo* callee =
        lineage.kind == Sort::returned ? callee_of(program, frames.back()) : nullptr;
    if (callee != nullptr) {
      frames.push_back({callee});
      lineage = lineage_in(*callee).result(lineage.offset);
    } else if (lineage.kind == Sort::parameter && frames.size() > 1) {
      frames.pop_back();
      lineage = lineage_in(*frames.back().function).argument(*frames.back().statement, lineage);
    } else {
      return trail;
    }
  }
}

std::optional<Provenance> ProvenanceAnalysis::of_access(const Program& program, Stack stack) {
  const Trail trail = trace(program, stack);
  Provenance found = trail.links.back();
  if (found.lineage.kind < Sort::symbol || found.lineage.kind > Sort::loaded) return std::nullopt;
  if (found.lineage.kind == Sort::loaded) found.load = number_of(trail.frames);
  const bool has_returned = trail.frames.size() > stack.size() ||
                            stack[stack.size() - trail.frames.size()]->function != found.function;
  if (has_returned) return found;
  found.calls_out =
      std::ranges::count(stack.first(stack.size() - trail.frames.size()), nullptr, &Origin::caller);
  return found;
}

bool ProvenanceAnalysis::uses_latest_load(const Program& program, Stack stack) {
  const Trail trail = trace(program, stack);
  return std::ranges::none_of(trail.frames, [&](const Origin& frame) {
    return std::ranges::any_of(trail.links, [&](const Provenance& link) {
      return link.function == frame.function &&
             lineage_in(*frame.function).outlives(link.lineage, *frame.statement);
    });
  });
}

std::uint32_t ProvenanceAnalysis::pointer_load(Stack stack) {
  const Origin& load = *stack.front();
  const bool gives_pointer = lineage_in(*load.function).loads_pointer(*load.statement);
  return gives_pointer ? number_of(outermost_first(stack)) : 0;
}

}  // namespace warpstep::checks
