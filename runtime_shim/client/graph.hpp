// Graphs, and how launching one becomes ordinary work.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime_shim/client/operation.hpp"

namespace warpstep::client {

/// As cudaGraphEdgeData.
struct EdgeData {
  std::uint8_t from_port = 0;
  std::uint8_t to_port = 0;
  std::uint8_t type = 0;
  std::array<std::uint8_t, 5> reserved{};

  /// The edge that a capture makes from a kernel's port to another kernel.
  static EdgeData from(Port port) {
    return {.from_port = static_cast<std::uint8_t>(port), .type = port == Port::trigger};
  }
  friend bool operator==(const EdgeData&, const EdgeData&) = default;
};

struct Node : Object {
  static constexpr Status kBadHandle = Status::invalid_value;

  Graph* graph = nullptr;
  Operation operation;
  std::vector<Node*> dependencies;
  /// By dependency, for the edges that are not ordinary ones.
  std::map<const Node*, EdgeData> edge_data;
  Attributes attributes;
  std::uint64_t id = 0;
  /// The id of the node that this is a copy of.
  std::uint64_t original = 0;
  /// Its index among the graph's nodes, as of the last walk over them.
  std::size_t place = 0;
  bool is_enabled = true;
  /// The stream id of the branch that starts here, once it has needed one.
  std::uint32_t branch = 0;
  /// Back the arrays that the program is shown.
  std::vector<void*> shown_pointers;

  [[nodiscard]] bool is_kernel() const { return std::holds_alternative<KernelOp>(operation); }
};

struct Graph : Object {
  static constexpr Status kBadHandle = Status::invalid_value;

  /// A conditional node's value.
  struct Condition {
    std::shared_ptr<OwnedMemory> memory;
    std::uint32_t initial = 0;
    bool is_reset_at_launch = false;
  };
  /// One reference to a user object, which copies of the graph share.
  struct Reference {
    const void* object = nullptr;
    std::shared_ptr<void> hold;
  };

  inline static std::uint32_t count = 0;

  const std::uint32_t id = ++count;
  std::vector<std::unique_ptr<Node>> nodes;
  std::vector<Condition> conditions;
  std::vector<Reference> references;
  /// It has a node that allocates or frees, so none can be taken away.
  bool has_memory_nodes = false;
  /// Its latest instantiation, while that lives.
  std::weak_ptr<Graph> instance;
};

struct GraphExec : Object {
  static constexpr Status kBadHandle = Status::invalid_value;

  std::shared_ptr<Graph> graph;
  std::uint64_t flags = 0;
  bool has_memory_nodes = false;
  /// Each launch follows the one before, in whatever stream.
  WorkId last_launch = 0;
};

Node& add_node(Graph& graph, Operation operation, std::span<Node* const> dependencies);
void add_edge(Node& from, Node& to, EdgeData data);
void set_edge_data(const Node& from, Node& to, EdgeData data);
/// Fills the empty `copy`.
void copy_graph(const Graph& graph, Graph& copy);
[[nodiscard]] std::shared_ptr<Graph> copy_of(const Graph& graph);
/// With graphs of its own, if it holds any.
[[nodiscard]] Operation copy_of(Operation operation);
/// The graphs that an operation holds.
[[nodiscard]] std::vector<Graph*> inner_graphs(const Operation& operation);
/// Whether it holds, at any depth, an operation of one of these kinds.
template <class... Op>
[[nodiscard]] bool holds_any(const Graph& graph) {
  for (const auto& node : graph.nodes) {
    if ((std::holds_alternative<Op>(node->operation) || ...)) return true;
    for (const Graph* inner : inner_graphs(node->operation)) {
      if (holds_any<Op...>(*inner)) return true;
    }
  }
  return false;
}
/// Such a graph cannot be cloned or nested, and has one instantiation at a time.
[[nodiscard]] inline bool is_unique(const Graph& graph) {
  return holds_any<AllocateOp, FreeOp, ConditionalOp>(graph);
}
/// Null if there is none.
[[nodiscard]] Node* find_copy(const Graph& graph, const Node& original);

/// Each node after its dependencies, and otherwise in the order of creation. Refuses a cycle.
[[nodiscard]] std::vector<Node*> in_launch_order(const Graph& graph);
/// Returns the work that ends it.
WorkId issue_graph(Queue& queue, const Graph& graph);

}  // namespace warpstep::client
