#include "runtime_shim/api/graph_updates.hpp"

#include <algorithm>
#include <map>

namespace warpstep::client {
namespace {

using Result = abi::UpdateResult;

/// A single row may grow or shrink. A box keeps its shape.
bool can_become(const wire::Extent& old, const wire::Extent& wanted) {
  return old.height == wanted.height && old.depth == wanted.depth &&
         (old.width == wanted.width || old.height * old.depth == 1);
}

}  // namespace

Result::Kind compare(const Operation& old, const Operation& wanted) {
  if (old.index() != wanted.index()) return Result::kNodeTypeChanged;
  if (const auto* kernel = std::get_if<KernelOp>(&old)) {
    const bool agree = kernel->shape.cooperative == std::get<KernelOp>(wanted).shape.cooperative;
    return agree ? Result::kSuccess : Result::kAttributesChanged;
  }
  const auto* copy = std::get_if<CopyOp>(&old);
  const auto* fill = std::get_if<wire::Fill>(&old);
  if ((copy != nullptr && !can_become(copy->extent, std::get<CopyOp>(wanted).extent)) ||
      (fill != nullptr && !can_become(fill->extent, std::get<wire::Fill>(wanted).extent))) {
    return Result::kParametersChanged;
  }
  const std::vector<Graph*> inner = inner_graphs(old);
  const std::vector<Graph*> others = inner_graphs(wanted);
  if (inner.size() != others.size()) return Result::kTopologyChanged;
  for (std::size_t i = 0; i < inner.size(); ++i) {
    const Result::Kind kind = compare(*inner[i], *others[i]).kind;
    if (kind != Result::kSuccess) return kind;
  }
  return Result::kSuccess;
}

Result compare(const Graph& old, const Graph& wanted) {
  if (old.nodes.size() != wanted.nodes.size()) return {Result::kTopologyChanged};
  std::map<const Node*, const Node*> pairs;
  for (std::size_t i = 0; i < old.nodes.size(); ++i)
    pairs[old.nodes[i].get()] = wanted.nodes[i].get();
  for (const auto& node : old.nodes) {
    const Node* twin = pairs[node.get()];
    if (!std::equal(node->dependencies.begin(), node->dependencies.end(),
                    twin->dependencies.begin(), twin->dependencies.end(),
                    [&](const Node* mine, const Node* its) { return pairs[mine] == its; })) {
      return {Result::kTopologyChanged, twin};
    }
    const Result::Kind kind = compare(node->operation, twin->operation);
    if (kind != Result::kSuccess) return {kind, twin};
  }
  return {Result::kSuccess};
}

void take_parameters(Operation& old, const Operation& wanted) {
  const std::vector<Graph*> inner = inner_graphs(old);
  const std::vector<Graph*> others = inner_graphs(wanted);
  for (std::size_t i = 0; i < inner.size(); ++i) take_parameters(*inner[i], *others[i]);
  if (inner.empty()) old = wanted;
  if (auto* conditional = std::get_if<ConditionalOp>(&old)) {
    conditional->condition = std::get<ConditionalOp>(wanted).condition;
  }
}

void take_parameters(Graph& old, const Graph& wanted) {
  for (std::size_t i = 0; i < wanted.nodes.size(); ++i) {
    take_parameters(old.nodes[i]->operation, wanted.nodes[i]->operation);
  }
  old.conditions = wanted.conditions;
  old.references = wanted.references;
}

}  // namespace warpstep::client
