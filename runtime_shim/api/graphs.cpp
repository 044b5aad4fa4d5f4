// Graphs and their shape.
#include <algorithm>
#include <cstdio>

#include "runtime_shim/api/call.hpp"
#include "runtime_shim/api/graph_nodes.hpp"

namespace warpstep::client {
namespace {

using Nodes = std::vector<Node*>;

void create_graph(Graph*& graph, unsigned flags) {
  require_initialized();
  require(flags == 0);
  graph = &create<Graph>();
}

void clone_graph(Graph*& clone, const Graph& graph) {
  require(!is_unique(graph), Status::not_supported);
  create_graph(clone, 0);
  copy_graph(graph, *clone);
}

void find_in_clone(Node*& twin, const Node& original, const Graph& clone) {
  twin = find_copy(clone, original);
  require(twin != nullptr);
}

void destroy_graph(Graph& graph) { destroy(graph); }

void get_id(const Graph& graph, unsigned& id) { id = graph.id; }
void get_exec_id(const GraphExec& exec, unsigned& id) { id = exec.graph->id; }
void get_owner(const Node& node, Graph*& graph) { graph = node.graph; }

template <class Id>
void get_node_id(const Node& node, Id& id) {
  id = static_cast<Id>(node.id);
}

void remove_edge(Node& from, Node& to, EdgeData /*data*/) {
  require(!to.graph->has_memory_nodes, Status::not_supported);
  require(std::erase(to.dependencies, &from) != 0);
  to.edge_data.erase(&from);
}

void destroy_node(Node& node) {
  require(!node.graph->has_memory_nodes, Status::not_supported);
  auto& nodes = node.graph->nodes;
  for (const auto& other : nodes) {
    std::erase(other->dependencies, &node);
    other->edge_data.erase(&node);
  }
  nodes.erase(std::find_if(nodes.begin(), nodes.end(),
                           [&](const auto& other) { return other.get() == &node; }));
}

/// With no array, the caller wants only the count.
void give_list(const Nodes& nodes, Node** array, std::size_t& count) {
  for (std::size_t i = 0; array != nullptr && i < count; ++i) {
    array[i] = i < nodes.size() ? nodes[i] : nullptr;
  }
  count = array == nullptr ? nodes.size() : std::min(count, nodes.size());
}

/// A caller that takes edges must take their data too, unless all are ordinary ones.
void give_edges(const Nodes& starts, const Nodes& ends, Node** from, Node** to, EdgeData* data,
                std::size_t& count) {
  const bool is_wanted = from != nullptr || to != nullptr;
  for (std::size_t i = 0; is_wanted && i < std::min(count, ends.size()); ++i) {
    const auto found = ends[i]->edge_data.find(starts[i]);
    const bool is_ordinary = found == ends[i]->edge_data.end();
    require(data != nullptr || is_ordinary, Status::lossy_query);
    if (data != nullptr) data[i] = is_ordinary ? EdgeData{} : found->second;
  }
  const std::size_t room = count;
  give_list(starts, from, count);
  if (to != nullptr) give_list(ends, to, count = room);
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
  give_list(nodes_where(graph, [](const Node&) { return true; }), array, count);
}

void get_roots(const Graph& graph, Node** array, std::size_t& count) {
  const auto is_root = [](const Node& node) { return node.dependencies.empty(); };
  give_list(nodes_where(graph, is_root), array, count);
}

void get_dependencies(Node& node, Node** array, EdgeData* edges, std::size_t& count) {
  give_edges(node.dependencies, Nodes(node.dependencies.size(), &node), array, nullptr, edges,
             count);
}

void get_dependents(Node& node, Node** array, EdgeData* edges, std::size_t& count) {
  const Nodes dependents = nodes_where(*node.graph, [&](const Node& other) {
    return std::count(other.dependencies.begin(), other.dependencies.end(), &node) != 0;
  });
  give_edges(Nodes(dependents.size(), &node), dependents, nullptr, array, edges, count);
}

template <auto get>
void get_without_edges(Node& node, Node** array, std::size_t& count) {
  get(node, array, nullptr, count);
}

void get_edges(const Graph& graph, Node** from, Node** to, EdgeData* edges, std::size_t& count) {
  Nodes starts;
  Nodes ends;
  for (const auto& node : graph.nodes) {
    starts.insert(starts.end(), node->dependencies.begin(), node->dependencies.end());
    ends.resize(starts.size(), node.get());
  }
  give_edges(starts, ends, from, to, edges, count);
}

void get_plain_edges(const Graph& graph, Node** from, Node** to, std::size_t& count) {
  get_edges(graph, from, to, nullptr, count);
}

template <auto change>
void change_edges_with_data(const Graph& graph, Node* const* from, Node* const* to,
                            const EdgeData* edges, std::size_t count) {
  require(count == 0 || (from != nullptr && to != nullptr));
  for (std::size_t i = 0; i < count; ++i) {
    require(object<Node>(to[i]).graph == &graph);
    change(object<Node>(from[i]), *to[i], edges != nullptr ? edges[i] : EdgeData{});
  }
}

template <auto change>
void change_edges(const Graph& graph, Node* const* from, Node* const* to, std::size_t count) {
  change_edges_with_data<change>(graph, from, to, nullptr, count);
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
  require(flags <= 1);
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
      call<destroy_graph>("cudaGraphDestroy cuGraphDestroy"),
      call<get_id>("cudaGraphGetId cuGraphGetId"),
      call<get_exec_id>("cudaGraphExecGetId cuGraphExecGetId"),
      call<get_owner>("cudaGraphNodeGetContainingGraph cuGraphNodeGetContainingGraph"),
      call<get_node_id<unsigned>>("cudaGraphNodeGetLocalId cuGraphNodeGetLocalId"),
      call<get_node_id<std::uint64_t>>("cudaGraphNodeGetToolsId cuGraphNodeGetToolsId"),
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
      call<write_dot>("cudaGraphDebugDotPrint cuGraphDebugDotPrint"),
      call<create_condition>("cudaGraphConditionalHandleCreate"),
      call<create_condition_in>(
          "cudaGraphConditionalHandleCreate_v2 cuGraphConditionalHandleCreate"),
  };
}

}  // namespace warpstep::client
