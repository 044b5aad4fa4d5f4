// Graphs: their shape, instantiation and launch.
#include <algorithm>
#include <cstdio>

#include "runtime_shim/api/call.hpp"
#include "runtime_shim/api/graph_nodes.hpp"
#include "runtime_shim/client/capture.hpp"

namespace warpstep::client {
namespace {

using Nodes = std::vector<Node*>;
/// A cudaGraphEdgeData. Every edge is kept as an ordinary one, which is the strictest.
using EdgeData = std::uint64_t;

void create_graph(Graph*& graph, unsigned flags) {
  require_initialized();
  require(flags == 0);
  graph = &create<Graph>();
}

void clone_graph(Graph*& clone, const Graph& graph) {
  create_graph(clone, 0);
  copy_graph(graph, *clone);
}

void find_in_clone(Node*& twin, const Node& original, const Graph& clone) {
  twin = find_copy(clone, original);
  require(twin != nullptr);
}

template <class T>
void destroy_handle(T& handle) {
  destroy(handle);
}

void destroy_node(Node& node) {
  auto& nodes = node.graph->nodes;
  for (const auto& other : nodes) std::erase(other->dependencies, &node);
  nodes.erase(std::find_if(nodes.begin(), nodes.end(),
                           [&](const auto& other) { return other.get() == &node; }));
}

/// With no array, the caller wants only the count.
void give_list(const Nodes& nodes, Node** array, EdgeData* edges, std::size_t& count) {
  if (array != nullptr) {
    for (std::size_t i = 0; i < count; ++i) array[i] = i < nodes.size() ? nodes[i] : nullptr;
    if (edges != nullptr) std::fill_n(edges, count, 0);
  }
  count = array == nullptr ? nodes.size() : std::min(count, nodes.size());
}

template <class Condition>
Nodes nodes_where(const Graph& graph, Condition holds) {
  Nodes nodes;
  for (const auto& node : graph.nodes) {
    if (holds(*node)) nodes.push_back(node.get());
  }
  return nodes;
}

void get_nodes(const Graph& graph, Node** array, std::size_t& count) {
  give_list(nodes_where(graph, [](const Node&) { return true; }), array, nullptr, count);
}

void get_roots(const Graph& graph, Node** array, std::size_t& count) {
  const auto is_root = [](const Node& node) { return node.dependencies.empty(); };
  give_list(nodes_where(graph, is_root), array, nullptr, count);
}

void get_dependencies(const Node& node, Node** array, EdgeData* edges, std::size_t& count) {
  give_list(node.dependencies, array, edges, count);
}

void get_dependents(const Node& node, Node** array, EdgeData* edges, std::size_t& count) {
  const auto depends = [&](const Node& other) {
    return std::count(other.dependencies.begin(), other.dependencies.end(), &node) != 0;
  };
  give_list(nodes_where(*node.graph, depends), array, edges, count);
}

template <auto get>
void get_without_edges(const Node& node, Node** array, std::size_t& count) {
  get(node, array, nullptr, count);
}

void get_edges(const Graph& graph, Node** from, Node** to, EdgeData* edges, std::size_t& count) {
  Nodes starts;
  Nodes ends;
  for (const auto& node : graph.nodes) {
    starts.insert(starts.end(), node->dependencies.begin(), node->dependencies.end());
    ends.resize(starts.size(), node.get());
  }
  std::size_t room = count;
  give_list(starts, from, edges, room);
  give_list(ends, to, nullptr, count);
}

void get_plain_edges(const Graph& graph, Node** from, Node** to, std::size_t& count) {
  get_edges(graph, from, to, nullptr, count);
}

void remove_edge(Node& from, Node& to) { require(std::erase(to.dependencies, &from) != 0); }

template <auto change>
void change_edges(const Graph& graph, Node* const* from, Node* const* to, std::size_t count) {
  require(count == 0 || (from != nullptr && to != nullptr));
  for (std::size_t i = 0; i < count; ++i) {
    require(object<Node>(to[i]).graph == &graph);
    change(object<Node>(from[i]), *to[i]);
  }
}

template <auto change>
void change_edges_with_data(const Graph& graph, Node* const* from, Node* const* to,
                            const EdgeData* /*edges*/, std::size_t count) {
  change_edges<change>(graph, from, to, count);
}

void instantiate(GraphExec*& exec, const Graph& graph, std::uint64_t flags) {
  constexpr std::uint64_t kDeviceLaunch = 4;
  Context& context = current_context();
  if ((flags & kDeviceLaunch) != 0) unsupported("a graph that device code can launch");
  (void)in_launch_order(graph);
  exec = &create<GraphExec>(&context);
  exec->graph = copy_of(graph);
  exec->flags = flags;
}

void instantiate_with_log(GraphExec*& exec, const Graph& graph) { instantiate(exec, graph, 0); }

void instantiate_with_parameters(GraphExec*& exec, const Graph& graph,
                                 abi::InstantiateParameters& parameters) {
  parameters.error_node = nullptr;
  parameters.result = 1;
  instantiate(exec, graph, parameters.flags);
  parameters.result = 0;
}

void get_flags(const GraphExec& exec, std::uint64_t& flags) { flags = exec.flags; }
void upload(const GraphExec& /*exec*/, const Stream& /*stream*/) {}

void launch(GraphExec& exec, Stream& stream) {
  if (stream.captured.capture) return enqueue(stream, ChildGraphOp{copy_of(*exec.graph)});
  const std::shared_ptr<Graph> graph = exec.graph;
  Queue queue(stream);
  queue.follow(exec.last_launch);
  exec.last_launch = issue_graph(queue, *graph);
}

/// Nodes are paired in the order of their creation.
abi::UpdateResult compare(const Graph& old, const Graph& wanted) {
  if (old.nodes.size() != wanted.nodes.size()) return {abi::UpdateResult::kTopologyChanged};
  std::map<const Node*, const Node*> pairs;
  for (std::size_t i = 0; i < old.nodes.size(); ++i)
    pairs[old.nodes[i].get()] = wanted.nodes[i].get();
  for (const auto& node : old.nodes) {
    const Node* twin = pairs[node.get()];
    if (!std::equal(node->dependencies.begin(), node->dependencies.end(),
                    twin->dependencies.begin(), twin->dependencies.end(),
                    [&](const Node* mine, const Node* its) { return pairs[mine] == its; })) {
      return {abi::UpdateResult::kTopologyChanged, twin};
    }
    if (node_type(*node) != node_type(*twin)) return {abi::UpdateResult::kNodeTypeChanged, twin};
  }
  return {abi::UpdateResult::kSuccess};
}

Status update(GraphExec& exec, const Graph& wanted, abi::UpdateResult& result) {
  result = compare(*exec.graph, wanted);
  if (result.kind != abi::UpdateResult::kSuccess) return Status::graph_update_failed;
  for (std::size_t i = 0; i < wanted.nodes.size(); ++i) {
    exec.graph->nodes[i]->operation = copy_of(wanted.nodes[i]->operation);
  }
  exec.graph->conditions = wanted.conditions;
  exec.graph->references = wanted.references;
  return Status::success;
}

Status update_plainly(GraphExec& exec, const Graph& wanted, const void** node, int& kind) {
  abi::UpdateResult result{};
  const Status status = update(exec, wanted, result);
  give(node, result.node);
  kind = result.kind;
  return status;
}

void write_dot(const Graph& graph, const char& path) {
  std::string text = "digraph {\n";
  for (const auto& node : graph.nodes) {
    const auto* kernel = std::get_if<KernelOp>(&node->operation);
    const std::string id = std::to_string(node->id);
    text += "  " + id + " [label=\"";
    text += kernel != nullptr ? object<Function>(kernel->function).name : node_type_name(*node);
    text += "\"];\n";
    for (const Node* from : node->dependencies) {
      text.append("  ").append(std::to_string(from->id)).append(" -> ").append(id).append(";\n");
    }
  }
  text += "}\n";
  std::FILE* file = std::fopen(&path, "we");
  require(file != nullptr);
  const bool written = std::fputs(text.c_str(), file) >= 0;
  require(std::fclose(file) == 0 && written);
}

void create_condition(Address& handle, Graph& graph, unsigned initial, unsigned flags) {
  auto memory = std::make_shared<OwnedMemory>(
      allocate(sizeof initial, MemoryKind::internal, Allocation::Owner::object));
  handle = memory->address();
  graph.conditions.push_back({std::move(memory), initial, flags != 0});
}

void create_condition_in(Address& handle, Graph& graph, const void* /*context*/, unsigned initial,
                         unsigned flags) {
  create_condition(handle, graph, initial, flags);
}

}  // namespace

Calls graph_calls() {
  return {
      call<create_graph>("cudaGraphCreate cuGraphCreate"),
      call<clone_graph>("cudaGraphClone cuGraphClone"),
      call<find_in_clone>("cudaGraphNodeFindInClone cuGraphNodeFindInClone"),
      call<destroy_handle<Graph>>("cudaGraphDestroy cuGraphDestroy"),
      call<destroy_handle<GraphExec>>("cudaGraphExecDestroy cuGraphExecDestroy"),
      call<destroy_node>("cudaGraphDestroyNode cuGraphDestroyNode"),
      call<get_nodes>("cudaGraphGetNodes cuGraphGetNodes"),
      call<get_roots>("cudaGraphGetRootNodes cuGraphGetRootNodes"),
      call<get_edges>("cudaGraphGetEdges@13 cudaGraphGetEdges_v2 cuGraphGetEdges_v2"),
      call<get_plain_edges>("cudaGraphGetEdges@12 cuGraphGetEdges"),
      call<get_dependencies>("cudaGraphNodeGetDependencies@13 cudaGraphNodeGetDependencies_v2 "
                             "cuGraphNodeGetDependencies_v2"),
      call<get_without_edges<get_dependencies>>(
          "cudaGraphNodeGetDependencies@12 cuGraphNodeGetDependencies"),
      call<get_dependents>("cudaGraphNodeGetDependentNodes@13 cudaGraphNodeGetDependentNodes_v2 "
                           "cuGraphNodeGetDependentNodes_v2"),
      call<get_without_edges<get_dependents>>(
          "cudaGraphNodeGetDependentNodes@12 cuGraphNodeGetDependentNodes"),
      call<change_edges<add_edge>>("cudaGraphAddDependencies@12 cuGraphAddDependencies"),
      call<change_edges_with_data<add_edge>>(
          "cudaGraphAddDependencies@13 cudaGraphAddDependencies_v2 cuGraphAddDependencies_v2"),
      call<change_edges<remove_edge>>("cudaGraphRemoveDependencies@12 cuGraphRemoveDependencies"),
      call<change_edges_with_data<remove_edge>>(
          "cudaGraphRemoveDependencies@13 cudaGraphRemoveDependencies_v2 "
          "cuGraphRemoveDependencies_v2"),
      call<instantiate>(
          "cudaGraphInstantiate cudaGraphInstantiateWithFlags cuGraphInstantiateWithFlags"),
      call<instantiate_with_log>("cuGraphInstantiate cuGraphInstantiate_v2"),
      call<instantiate_with_parameters>(
          "cudaGraphInstantiateWithParams cuGraphInstantiateWithParams"),
      call<get_flags>("cudaGraphExecGetFlags cuGraphExecGetFlags"),
      call<upload>("cudaGraphUpload cuGraphUpload"),
      call<launch>("cudaGraphLaunch cuGraphLaunch"),
      call<update>("cudaGraphExecUpdate cuGraphExecUpdate_v2"),
      call<update_plainly>("cuGraphExecUpdate"),
      call<write_dot>("cudaGraphDebugDotPrint cuGraphDebugDotPrint"),
      call<create_condition>("cudaGraphConditionalHandleCreate"),
      call<create_condition_in>("cuGraphConditionalHandleCreate"),
  };
}

}  // namespace warpstep::client
