// Graphs, and how launching one becomes ordinary work.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime_shim/client/operation.hpp"

namespace warpstep::client {

struct Node : Object {
  static constexpr Status kBadHandle = Status::invalid_value;

  Graph* graph = nullptr;
  Operation operation;
  std::vector<Node*> dependencies;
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

  std::vector<std::unique_ptr<Node>> nodes;
  std::vector<Condition> conditions;
  std::vector<Reference> references;
};

struct GraphExec : Object {
  static constexpr Status kBadHandle = Status::invalid_value;

  std::shared_ptr<Graph> graph;
  std::uint64_t flags = 0;
  /// Each launch follows the one before, in whatever stream.
  WorkId last_launch = 0;
};

Node& add_node(Graph& graph, Operation operation, std::span<Node* const> dependencies);
void add_edge(Node& from, Node& to);
/// Fills the empty `copy`.
void copy_graph(const Graph& graph, Graph& copy);
[[nodiscard]] std::shared_ptr<Graph> copy_of(const Graph& graph);
/// With graphs of its own, if it holds any.
[[nodiscard]] Operation copy_of(Operation operation);
/// The graphs that an operation holds.
[[nodiscard]] std::vector<Graph*> inner_graphs(const Operation& operation);
/// Null if there is none.
[[nodiscard]] Node* find_copy(const Graph& graph, const Node& original);

/// Each node after its dependencies, and otherwise in the order of creation. Refuses a cycle.
[[nodiscard]] std::vector<Node*> in_launch_order(const Graph& graph);
/// Returns the work that ends it.
WorkId issue_graph(Queue& queue, const Graph& graph);

}  // namespace warpstep::client
