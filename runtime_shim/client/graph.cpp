#include "runtime_shim/client/graph.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <set>

namespace warpstep::client {
namespace {

/// What a node's work waits for.
struct Dependency {
  WorkId work = 0;
  bool is_programmatic = false;
};

/// Where a node's work went during one launch.
struct Issued {
  WorkId work = 0;
  /// The branch's stream id; 0 for the launching stream.
  std::uint32_t branch = 0;
  bool is_continued = false;
  std::vector<Dependency> dependencies;
};

/// Nodes that no path joins must be in different streams, or their races would be hidden. A node
/// carries on a dependency's branch where it can, which keeps the streams few.
std::uint32_t choose_branch(Node& node, const std::vector<Issued*>& before) {
  for (Issued* dependency : before) {
    if (!std::exchange(dependency->is_continued, true)) return dependency->branch;
  }
  if (node.branch == 0) node.branch = new_stream_id();
  return node.branch;
}

WorkId issue_node(Queue& queue, const Node& node, const std::vector<Dependency>& dependencies) {
  for (const auto [work, is_programmatic] : dependencies)
    is_programmatic ? queue.overlap(work) : queue.follow(work);
  // Pageable memory is read when its node runs, not when the graph is launched.
  const auto* copy = std::get_if<CopyOp>(&node.operation);
  if (copy != nullptr && copy->from.is_pageable) queue.finish();
  if (node.is_enabled) issue(queue, node.operation);
  return node.is_enabled && node.is_kernel() ? queue.tail() : queue.submit(wire::Marker{});
}

void number_nodes(const Graph& graph) {
  std::size_t place = 0;
  for (const auto& node : graph.nodes) node->place = place++;
}

}  // namespace

Node& add_node(Graph& graph, Operation operation, std::span<Node* const> dependencies) {
  static std::uint64_t count = 0;
  auto node = std::make_unique<Node>();
  node->graph = &graph;
  node->id = ++count;
  node->operation = std::move(operation);
  for (const Node* dependency : dependencies) require(object<Node>(dependency).graph == &graph);
  node->dependencies.assign(dependencies.begin(), dependencies.end());
  require(dependencies.size() < 2 ||
          std::set(dependencies.begin(), dependencies.end()).size() == dependencies.size());
  graph.has_memory_nodes |= std::holds_alternative<AllocateOp>(node->operation) ||
                            std::holds_alternative<FreeOp>(node->operation);
  return *graph.nodes.emplace_back(std::move(node));
}

void add_edge(Node& from, Node& to, EdgeData data) {
  require(from.graph == to.graph && &from != &to &&
          std::count(to.dependencies.begin(), to.dependencies.end(), &from) == 0);
  set_edge_data(from, to, data);
  to.dependencies.push_back(&from);
}

void set_edge_data(const Node& from, Node& to, EdgeData data) {
  constexpr std::uint8_t kLastKernelPort = 2;
  if (data == EdgeData{}) return;
  require(from.is_kernel() && data.from_port <= kLastKernelPort && data.to_port == 0 &&
          data.type <= (to.is_kernel() ? 1 : 0));
  to.edge_data[&from] = data;
}

void copy_graph(const Graph& graph, Graph& copy) {
  number_nodes(graph);
  for (const auto& node : graph.nodes) {
    Node& twin = add_node(copy, copy_of(node->operation), {});
    twin.original = node->id;
    twin.attributes = node->attributes;
  }
  for (const auto& node : graph.nodes) {
    for (const Node* from : node->dependencies)
      copy.nodes[node->place]->dependencies.push_back(copy.nodes[from->place].get());
    for (const auto& [from, data] : node->edge_data)
      copy.nodes[node->place]->edge_data[copy.nodes[from->place].get()] = data;
  }
  copy.conditions = graph.conditions;
  copy.references = graph.references;
}

std::shared_ptr<Graph> copy_of(const Graph& graph) {
  auto copy = std::make_shared<Graph>();
  copy_graph(graph, *copy);
  return copy;
}

Operation copy_of(Operation operation) {
  if (auto* child = std::get_if<ChildGraphOp>(&operation)) child->graph = copy_of(*child->graph);
  if (auto* conditional = std::get_if<ConditionalOp>(&operation)) {
    for (std::shared_ptr<Graph>& body : conditional->bodies) body = copy_of(*body);
  }
  return operation;
}

std::vector<Graph*> inner_graphs(const Operation& operation) {
  std::vector<Graph*> graphs;
  if (const auto* child = std::get_if<ChildGraphOp>(&operation))
    graphs.push_back(child->graph.get());
  if (const auto* conditional = std::get_if<ConditionalOp>(&operation)) {
    for (const auto& body : conditional->bodies) graphs.push_back(body.get());
  }
  return graphs;
}

Node* find_copy(const Graph& graph, const Node& original) {
  // Copies are in the order of their originals, and come before the nodes that were added since.
  const auto twin = std::partition_point(
      graph.nodes.begin(), graph.nodes.end(),
      [&](const auto& node) { return node->original != 0 && node->original < original.id; });
  if (twin != graph.nodes.end() && (*twin)->original == original.id) return twin->get();
  for (const auto& node : graph.nodes) {
    for (const Graph* inner : inner_graphs(node->operation)) {
      if (Node* found = find_copy(*inner, original)) return found;
    }
  }
  return nullptr;
}

std::vector<Node*> in_launch_order(const Graph& graph) {
  number_nodes(graph);
  // Each node has its turn in the order of creation, and only one that is not ready then waits.
  struct Waiting {
    std::size_t missing = 0;
    bool is_ordered = false;
    std::vector<std::size_t> dependents;
  };
  std::vector<Waiting> waiting(graph.nodes.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  std::vector<Node*> order;
  for (const auto& node : graph.nodes) {
    for (const Node* from : node->dependencies) {
      if (waiting[from->place].is_ordered) continue;
      waiting[from->place].dependents.push_back(node->place);
      ++waiting[node->place].missing;
    }
    if (waiting[node->place].missing == 0) ready.push(node->place);
    while (!ready.empty()) {
      const std::size_t place = ready.top();
      ready.pop();
      order.push_back(graph.nodes[place].get());
      waiting[place].is_ordered = true;
      for (const std::size_t dependent : waiting[place].dependents) {
        if (--waiting[dependent].missing == 0) ready.push(dependent);
      }
    }
  }
  require(order.size() == graph.nodes.size());
  return order;
}

WorkId issue_graph(Queue& queue, const Graph& graph) {
  for (const Graph::Condition& condition : graph.conditions) {
    if (!condition.is_reset_at_launch) continue;
    queue.submit(wire::Fill{{condition.memory->address()}, {4}, condition.initial, 4});
  }
  Issued start{queue.submit(wire::Marker{})};
  std::vector<Issued> issued(graph.nodes.size());
  std::vector<Issued*> before;
  const std::vector<Node*> order = in_launch_order(graph);
  for (Node* node : order) {
    before.clear();
    std::vector<Dependency> dependencies;
    for (const Node* from : node->dependencies) {
      Issued& earlier = issued[from->place];
      const auto edge = node->edge_data.find(from);
      const bool is_ordinary = edge == node->edge_data.end() || !from->is_enabled;
      const Port port = is_ordinary ? Port::end : static_cast<Port>(edge->second.from_port);
      if (port == Port::start) {
        // That a kernel has started says only that what it waited for is over.
        dependencies.insert(dependencies.end(), earlier.dependencies.begin(),
                            earlier.dependencies.end());
      } else {
        dependencies.push_back({earlier.work, port == Port::trigger});
        before.push_back(&earlier);
      }
    }
    if (node->dependencies.empty()) {
      dependencies.push_back({start.work});
      before.push_back(&start);
    }
    const std::uint32_t branch = choose_branch(*node, before);
    Queue aside(queue.context(), branch);
    const WorkId work = issue_node(branch == 0 ? queue : aside, *node, dependencies);
    issued[node->place] = {work, branch, false, std::move(dependencies)};
  }
  for (const Node* node : order) {
    if (!issued[node->place].is_continued) queue.follow(issued[node->place].work);
  }
  return queue.submit(wire::Marker{});
}

}  // namespace warpstep::client
