// What may change in a graph once it is instantiated.
#pragma once

#include "runtime_shim/api/abi.hpp"
#include "runtime_shim/client/graph.hpp"

namespace warpstep::client {

/// Nodes are paired in the order of their creation.
[[nodiscard]] abi::UpdateResult compare(const Graph& old, const Graph& wanted);
[[nodiscard]] abi::UpdateResult::Kind compare(const Operation& old, const Operation& wanted);

/// For two that compare well. The nodes of `old` stay, at any depth.
void take_parameters(Graph& old, const Graph& wanted);
void take_parameters(Operation& old, const Operation& wanted);

}  // namespace warpstep::client
