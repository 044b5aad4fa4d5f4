// Graph nodes.
#include "runtime_shim/api/graph_nodes.hpp"

#include "runtime_shim/api/call.hpp"
#include "runtime_shim/api/graph_updates.hpp"
#include "runtime_shim/api/operations.hpp"

namespace warpstep::client {
namespace {

using abi::NodeType;
using std::size_t;

struct NodeKind {
  NodeType type;
  const char* name;
};

/// In the order of Operation's alternatives.
constexpr std::array<NodeKind, std::variant_size_v<Operation>> kNodeKinds = {{
    {NodeType::empty, "empty"},
    {NodeType::kernel, "kernel"},
    {NodeType::copy, "copy"},
    {NodeType::memset, "memset"},
    {NodeType::host, "host"},
    {NodeType::graph, "graph"},
    {NodeType::wait_event, "wait for event"},
    {NodeType::record_event, "record event"},
    {NodeType::allocate, "allocate"},
    {NodeType::free, "free"},
    {NodeType::conditional, "conditional"},
    {NodeType::memory_operations, "wait for value"},
    // It has no kernel whose parameters a program could ask for.
    {NodeType::empty, "stand-in"},
}};

/// What attributes have set stays.
Operation replacement_for(const Node& node, Operation operation) {
  require(operation.index() == node.operation.index());
  if (auto* kernel = std::get_if<KernelOp>(&operation)) {
    const wire::Shape& old = std::get<KernelOp>(node.operation).shape;
    kernel->shape.cooperative = old.cooperative;
    if (kernel->shape.cluster == wire::Dimensions{}) kernel->shape.cluster = old.cluster;
  }
  return operation;
}

void update_node(Node& node, const Operation& operation) {
  const bool holds_graph = std::holds_alternative<ChildGraphOp>(operation);
  require(compare(node.operation, operation) == abi::UpdateResult::kSuccess,
          holds_graph ? Status::graph_update_failed : Status::invalid_value);
  take_parameters(node.operation, operation);
}

/// Memory is freed by one node at most, and a conditional handle has one too.
void check_is_first_use(const Graph& graph, const Operation& operation) {
  if (const auto* free = std::get_if<FreeOp>(&operation)) {
    require(!std::exchange(allocation_at(free->address)->has_free_node, true));
  }
  const auto* conditional = std::get_if<ConditionalOp>(&operation);
  if (conditional == nullptr) return;
  for (const auto& node : graph.nodes) {
    const auto* other = std::get_if<ConditionalOp>(&node->operation);
    require(other == nullptr || other->condition != conditional->condition);
  }
}

Node& node_in(const GraphExec& exec, const Node& original) {
  Node* node = find_copy(*exec.graph, original);
  require(node != nullptr);
  return *node;
}

/// The three calls that each description of a node has.
template <auto describe>
struct Forms;

template <class Op, class... Parameters, Op (*describe)(Parameters...)>
struct Forms<describe> {
  static void add(Node*& node, Graph& graph, Node* const* after, size_t count,
                  Parameters... arguments) {
    require(after != nullptr || count == 0);
    Operation operation = describe(arguments...);
    check_is_first_use(graph, operation);
    node = &add_node(graph, std::move(operation), {after, count});
  }
  static void set(Node& node, Parameters... arguments) {
    node.operation = replacement_for(node, describe(arguments...));
  }
  static void set_in_exec(const GraphExec& exec, const Node& original, Parameters... arguments) {
    Node& node = node_in(exec, original);
    update_node(node, replacement_for(node, describe(arguments...)));
  }
};

template <auto describe>
Call add(const char* names) {
  return call<Forms<describe>::add>(names);
}

template <auto describe>
Call set(const char* names) {
  return call<Forms<describe>::set>(names);
}

template <auto describe>
Call set_in_exec(const char* names) {
  return call<Forms<describe>::set_in_exec>(names);
}

KernelOp kernel(const abi::KernelNode& node) {
  Function& function = function_for(node.function);
  KernelOp operation = kernel_operation(
      function, shape_of(node.grid, node.block, node.dynamic_shared), node.arguments, node.extra);
  operation.context = function.module.context ? function.module.context : &current_context();
  return operation;
}

KernelOp driver_kernel(const abi::DriverKernelNode& node) {
  abi::KernelNode common = node.common;
  if (common.function == nullptr) common.function = node.kernel;
  KernelOp operation = kernel(common);
  if (node.common.function == nullptr && node.context != nullptr) {
    operation.context = &object<Context>(node.context);
  }
  return operation;
}

CopyOp not_empty(const CopyOp& copy) {
  require(copy.extent.width != 0);
  return copy;
}

CopyOp box(const abi::Copy3D& copy) { return not_empty(copy_operation(copy)); }
CopyOp driver_box(const abi::DriverCopy3D& copy) { return not_empty(copy_operation(copy)); }
CopyOp linear(Address to, Address from, size_t size, abi::CopyKind kind) {
  return not_empty(copy_operation(to, from, size, kind));
}

wire::Fill fill(const abi::Memset& memset) {
  require(memset.width != 0 && memset.height != 0);
  return fill_operation(memset);
}

HostOp host(const HostOp& call) {
  require(call.function != nullptr);
  return call;
}

EmptyOp nothing() { return {}; }

ChildGraphOp child(const Graph& graph) {
  require(!is_unique(graph), Status::not_supported);
  return {copy_of(graph)};
}

ChildGraphOp described_child(const abi::ChildNode& node) {
  const auto& graph = object<Graph>(node.graph);
  return node.is_moved != 0 ? ChildGraphOp{copy_of(graph)} : child(graph);
}

WaitEventOp wait_event(Event& event) { return {&event}; }
RecordEventOp record_event(Event& event) { return {&event}; }

AllocateOp allocation(abi::AllocateNode& node) {
  AllocateOp operation = allocate_operation(node.size, node.pool.location.id);
  node.address = operation.memory->range().address;
  require(node.access != nullptr || node.access_count == 0);
  for (const abi::Access& grant : std::span(node.access, node.access_count)) {
    permit(*allocation_at(node.address), checked_device(grant.location.id), grant.flags);
  }
  return operation;
}

ConditionalOp conditional(const abi::ConditionalNode& node) {
  using Kind = ConditionalOp::Kind;
  ConditionalOp operation{node.condition, static_cast<Kind>(node.kind)};
  require(allocation_at(node.condition) != nullptr && node.size != 0);
  require(operation.kind == Kind::choice || (operation.kind == Kind::if_else && node.size <= 2) ||
          (operation.kind == Kind::loop && node.size == 1));
  for (unsigned i = 0; i < node.size; ++i) operation.bodies.push_back(std::make_shared<Graph>());
  return operation;
}

template <class T>
T& details(abi::NodeParameters& node, size_t offset = 0) {
  return *reinterpret_cast<T*>(node.details.data() + offset);
}

constexpr size_t kCopyOffset = 16;

/// From CUDA 13.1 on, an execution context may follow the runtime's description.
KernelOp kernel_in_context(abi::NodeParameters& node) {
  KernelOp operation = kernel(details<abi::KernelNode>(node));
  const void* context = details<const void*>(node, sizeof(abi::KernelNode));
  if (context != nullptr) operation.context = &object<Context>(context);
  return operation;
}

Operation any(abi::NodeParameters& node) {
  switch (node.type) {
    case NodeType::kernel:
      return is_runtime_call() ? kernel_in_context(node)
                               : driver_kernel(details<abi::DriverKernelNode>(node));
    case NodeType::copy:
      return is_runtime_call() ? box(details<abi::Copy3D>(node, kCopyOffset))
                               : driver_box(details<abi::DriverCopy3D>(node, kCopyOffset));
    case NodeType::memset:
      return fill(details<abi::Memset>(node));
    case NodeType::host:
      return host(details<HostOp>(node));
    case NodeType::graph:
      return described_child(details<abi::ChildNode>(node));
    case NodeType::empty:
      return nothing();
    case NodeType::wait_event:
      return wait_event(object<Event>(details<void*>(node)));
    case NodeType::record_event:
      return record_event(object<Event>(details<void*>(node)));
    case NodeType::allocate:
      return allocation(details<abi::AllocateNode>(node));
    case NodeType::free:
      return free_operation(details<Address>(node));
    case NodeType::conditional:
      return conditional(details<abi::ConditionalNode>(node));
    default:
      unsupported("a graph node of type " + std::to_string(static_cast<int>(node.type)));
  }
}

void** show_bodies(Node& node) {
  const std::vector<Graph*> bodies = inner_graphs(node.operation);
  node.shown_pointers.assign(bodies.begin(), bodies.end());
  return node.shown_pointers.data();
}

void add_any(Node*& node, Graph& graph, Node* const* after, size_t count,
             abi::NodeParameters& parameters) {
  Forms<any>::add(node, graph, after, count, parameters);
  if (parameters.type != NodeType::conditional) return;
  details<abi::ConditionalNode>(parameters).bodies = show_bodies(*node);
}

void add_any_with_edges(Node*& node, Graph& graph, Node* const* after, const EdgeData* edges,
                        size_t count, abi::NodeParameters& parameters) {
  add_any(node, graph, after, count, parameters);
  for (size_t i = 0; edges != nullptr && i < count; ++i) set_edge_data(*after[i], *node, edges[i]);
}

template <class Op>
Op& held(Node& node) {
  auto* operation = std::get_if<Op>(&node.operation);
  require(operation != nullptr);
  return *operation;
}

void get_kernel(Node& node, abi::KernelNode& out) {
  auto& [handle, shape, parameters, context] = held<KernelOp>(node);
  auto& function = object<Function>(handle);
  node.shown_pointers.clear();
  for (const wire::Range& parameter : function.info().parameters) {
    node.shown_pointers.push_back(parameters.data() + parameter.address);
  }
  out = {is_runtime_call() && function.stub != nullptr ? function.stub : &function,
         {shape.grid[0], shape.grid[1], shape.grid[2]},
         {shape.block[0], shape.block[1], shape.block[2]},
         static_cast<unsigned>(shape.dynamic_shared),
         node.shown_pointers.data(),
         nullptr};
}

void get_driver_kernel(Node& node, abi::DriverKernelNode& out) {
  get_kernel(node, out.common);
  out.kernel = out.context = nullptr;
}

/// An array shows as the linear memory that it lies in.
void get_copy(Node& node, abi::Copy3D& out) {
  const auto& [to, from, extent] = held<CopyOp>(node);
  const auto end_of = [](const wire::Place& place) -> abi::CopyEnd {
    const size_t rows = place.row_pitch == 0 ? 0 : place.slice_pitch / place.row_pitch;
    return {nullptr, {}, {place.address, place.row_pitch, place.row_pitch, rows}};
  };
  out = {end_of(from.place),
         end_of(to.place),
         {extent.width, extent.height, extent.depth},
         abi::CopyKind::inferred};
}

void get_fill(Node& node, abi::Memset& out) {
  const auto& [to, extent, value, element_size] = held<wire::Fill>(node);
  out = {to.address,
         to.row_pitch,
         static_cast<unsigned>(value),
         element_size,
         extent.width / element_size,
         extent.height};
}

void get_host(Node& node, HostOp& out) { out = held<HostOp>(node); }
void get_child(Node& node, Graph*& graph) { graph = held<ChildGraphOp>(node).graph.get(); }
void get_freed(Node& node, Address& address) { address = held<FreeOp>(node).address; }
void get_type(const Node& node, NodeType& type) { type = node_type(node); }

template <class Op>
void get_event(Node& node, Event*& event) {
  event = held<Op>(node).event;
}

void get_allocation(Node& node, abi::AllocateNode& out) {
  const wire::Range range = held<AllocateOp>(node).memory->range();
  const Allocation* allocated = allocation_at(range.address);
  require(allocated != nullptr);
  out = {.pool = {1, 0, {abi::Location::kDevice, allocated->device}},
         .size = range.size,
         .address = range.address};
}

void get_any(Node& node, abi::NodeParameters& out) {
  out = {node_type(node), {}, {}};
  switch (out.type) {
    case NodeType::kernel:
      return get_kernel(node, details<abi::KernelNode>(out));
    case NodeType::copy:
      if (!is_runtime_call()) unsupported("cuGraphNodeGetParams for a copy");
      return get_copy(node, details<abi::Copy3D>(out, kCopyOffset));
    case NodeType::memset:
      return get_fill(node, details<abi::Memset>(out));
    case NodeType::host:
      return get_host(node, details<HostOp>(out));
    case NodeType::graph:
      return get_child(node, details<Graph*>(out));
    case NodeType::wait_event:
      return get_event<WaitEventOp>(node, details<Event*>(out));
    case NodeType::record_event:
      return get_event<RecordEventOp>(node, details<Event*>(out));
    case NodeType::allocate:
      return get_allocation(node, details<abi::AllocateNode>(out));
    case NodeType::free:
      return get_freed(node, details<Address>(out));
    case NodeType::conditional: {
      const auto& [condition, kind, bodies] = held<ConditionalOp>(node);
      details<abi::ConditionalNode>(out) = {condition, static_cast<int>(kind),
                                            static_cast<unsigned>(bodies.size()),
                                            show_bodies(node)};
      return;
    }
    default:
      if (out.type != NodeType::empty)
        unsupported("the parameters of a node that waits for a value");
  }
}

void check_attribute(Node& node, int id) {
  held<KernelOp>(node);
  require(id > 0 && id <= abi::LaunchAttribute::kLastId);
}

void get_attribute(Node& node, int id, Attributes::mapped_type& value) {
  check_attribute(node, id);
  value = node.attributes[id];
}

void set_attribute(Node& node, int id, const Attributes::mapped_type& value) {
  check_attribute(node, id);
  apply({static_cast<abi::LaunchAttribute::Id>(id), value}, held<KernelOp>(node).shape);
  node.attributes[id] = value;
}

void copy_attributes(Node& to, const Node& from) {
  for (const auto& [id, value] : from.attributes) set_attribute(to, id, value);
}

void set_enabled(const GraphExec& exec, const Node& original, unsigned is_enabled) {
  require(node_type(original) <= NodeType::memset);
  node_in(exec, original).is_enabled = is_enabled != 0;
}

void get_enabled(const GraphExec& exec, const Node& original, unsigned& is_enabled) {
  is_enabled = node_in(exec, original).is_enabled ? 1 : 0;
}

}  // namespace

NodeType node_type(const Node& node) { return kNodeKinds[node.operation.index()].type; }
const char* node_type_name(const Node& node) { return kNodeKinds[node.operation.index()].name; }

Calls graph_node_calls() {
  return {
      add<kernel>("cudaGraphAddKernelNode cuGraphAddKernelNode"),
      set<kernel>("cudaGraphKernelNodeSetParams cuGraphKernelNodeSetParams"),
      set_in_exec<kernel>("cudaGraphExecKernelNodeSetParams cuGraphExecKernelNodeSetParams"),
      call<get_kernel>("cudaGraphKernelNodeGetParams cuGraphKernelNodeGetParams"),
      add<driver_kernel>("cuGraphAddKernelNode_v2"),
      set<driver_kernel>("cuGraphKernelNodeSetParams_v2"),
      set_in_exec<driver_kernel>("cuGraphExecKernelNodeSetParams_v2"),
      call<get_driver_kernel>("cuGraphKernelNodeGetParams_v2"),
      call<get_attribute>("cudaGraphKernelNodeGetAttribute cuGraphKernelNodeGetAttribute"),
      call<set_attribute>("cudaGraphKernelNodeSetAttribute cuGraphKernelNodeSetAttribute"),
      call<copy_attributes>("cudaGraphKernelNodeCopyAttributes cuGraphKernelNodeCopyAttributes"),
      add<box>("cudaGraphAddMemcpyNode"),
      set<box>("cudaGraphMemcpyNodeSetParams"),
      set_in_exec<box>("cudaGraphExecMemcpyNodeSetParams"),
      call<get_copy>("cudaGraphMemcpyNodeGetParams"),
      add<driver_box>("cuGraphAddMemcpyNode"),
      set<driver_box>("cuGraphMemcpyNodeSetParams"),
      set_in_exec<driver_box>("cuGraphExecMemcpyNodeSetParams"),
      add<linear>("cudaGraphAddMemcpyNode1D"),
      set<linear>("cudaGraphMemcpyNodeSetParams1D"),
      set_in_exec<linear>("cudaGraphExecMemcpyNodeSetParams1D"),
      add<copy_to_symbol>("cudaGraphAddMemcpyNodeToSymbol"),
      set<copy_to_symbol>("cudaGraphMemcpyNodeSetParamsToSymbol"),
      set_in_exec<copy_to_symbol>("cudaGraphExecMemcpyNodeSetParamsToSymbol"),
      add<copy_from_symbol>("cudaGraphAddMemcpyNodeFromSymbol"),
      set<copy_from_symbol>("cudaGraphMemcpyNodeSetParamsFromSymbol"),
      set_in_exec<copy_from_symbol>("cudaGraphExecMemcpyNodeSetParamsFromSymbol"),
      add<fill>("cudaGraphAddMemsetNode cuGraphAddMemsetNode"),
      set<fill>("cudaGraphMemsetNodeSetParams cuGraphMemsetNodeSetParams"),
      set_in_exec<fill>("cudaGraphExecMemsetNodeSetParams cuGraphExecMemsetNodeSetParams"),
      call<get_fill>("cudaGraphMemsetNodeGetParams cuGraphMemsetNodeGetParams"),
      add<host>("cudaGraphAddHostNode cuGraphAddHostNode"),
      set<host>("cudaGraphHostNodeSetParams cuGraphHostNodeSetParams"),
      set_in_exec<host>("cudaGraphExecHostNodeSetParams cuGraphExecHostNodeSetParams"),
      call<get_host>("cudaGraphHostNodeGetParams cuGraphHostNodeGetParams"),
      add<nothing>("cudaGraphAddEmptyNode cuGraphAddEmptyNode"),
      add<child>("cudaGraphAddChildGraphNode cuGraphAddChildGraphNode"),
      set_in_exec<child>("cudaGraphExecChildGraphNodeSetParams cuGraphExecChildGraphNodeSetParams"),
      call<get_child>("cudaGraphChildGraphNodeGetGraph cuGraphChildGraphNodeGetGraph"),
      add<wait_event>("cudaGraphAddEventWaitNode cuGraphAddEventWaitNode"),
      set<wait_event>("cudaGraphEventWaitNodeSetEvent cuGraphEventWaitNodeSetEvent"),
      set_in_exec<wait_event>(
          "cudaGraphExecEventWaitNodeSetEvent cuGraphExecEventWaitNodeSetEvent"),
      call<get_event<WaitEventOp>>("cudaGraphEventWaitNodeGetEvent cuGraphEventWaitNodeGetEvent"),
      add<record_event>("cudaGraphAddEventRecordNode cuGraphAddEventRecordNode"),
      set<record_event>("cudaGraphEventRecordNodeSetEvent cuGraphEventRecordNodeSetEvent"),
      set_in_exec<record_event>(
          "cudaGraphExecEventRecordNodeSetEvent cuGraphExecEventRecordNodeSetEvent"),
      call<get_event<RecordEventOp>>(
          "cudaGraphEventRecordNodeGetEvent cuGraphEventRecordNodeGetEvent"),
      add<allocation>("cudaGraphAddMemAllocNode cuGraphAddMemAllocNode"),
      call<get_allocation>("cudaGraphMemAllocNodeGetParams cuGraphMemAllocNodeGetParams"),
      add<free_operation>("cudaGraphAddMemFreeNode cuGraphAddMemFreeNode"),
      call<get_freed>("cudaGraphMemFreeNodeGetParams cuGraphMemFreeNodeGetParams"),
      call<add_any>("cudaGraphAddNode@12 cuGraphAddNode"),
      call<add_any_with_edges>(
          "cudaGraphAddNode@13 cudaGraphAddNode_v2 cuGraphAddNode_v2 cuGraphAddNode_v3"),
      set<any>("cudaGraphNodeSetParams cuGraphNodeSetParams cuGraphNodeSetParams_v2"),
      call<get_any>("cudaGraphNodeGetParams cuGraphNodeGetParams"),
      set_in_exec<any>("cudaGraphExecNodeSetParams cuGraphExecNodeSetParams"),
      call<get_type>("cudaGraphNodeGetType cuGraphNodeGetType"),
      call<set_enabled>("cudaGraphNodeSetEnabled cuGraphNodeSetEnabled"),
      call<get_enabled>("cudaGraphNodeGetEnabled cuGraphNodeGetEnabled"),
  };
}

}  // namespace warpstep::client
