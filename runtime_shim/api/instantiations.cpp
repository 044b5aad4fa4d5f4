// Instantiating, updating and launching graphs.
#include <algorithm>
#include <map>
#include <set>

#include "runtime_shim/api/call.hpp"
#include "runtime_shim/api/graph_updates.hpp"
#include "runtime_shim/client/capture.hpp"

namespace warpstep::client {
namespace {

enum Flags : std::uint64_t {
  kFreesAtLaunch = 1,
  kUpload = 2,
  kDeviceLaunch = 4,
  kNodePriority = 8
};

/// Each conditional handle must have a node, and a body holds only what a GPU can start itself.
void check_conditions(const Graph& graph, std::set<Address>& unused) {
  for (const Graph::Condition& condition : graph.conditions) {
    unused.insert(condition.memory->address());
  }
  for (const auto& node : graph.nodes) {
    const auto* conditional = std::get_if<ConditionalOp>(&node->operation);
    for (const Graph* inner : inner_graphs(node->operation)) {
      require(conditional == nullptr ||
              !holds_any<HostOp, WaitEventOp, RecordEventOp, AllocateOp, FreeOp>(*inner));
      check_conditions(*inner, unused);
    }
    if (conditional != nullptr) unused.erase(conditional->condition);
  }
}

void instantiate(GraphExec*& exec, Graph& graph, std::uint64_t flags) {
  Context& context = current_context();
  refuse_unsafe_call();
  require((flags & ~(kFreesAtLaunch | kDeviceLaunch | kNodePriority)) == 0);
  if ((flags & kDeviceLaunch) != 0) unsupported("a graph that device code can launch");
  (void)in_launch_order(graph);
  std::set<Address> unused;
  check_conditions(graph, unused);
  require(unused.empty());
  require(graph.instance.expired() || !is_unique(graph), Status::not_supported);
  exec = &create<GraphExec>(&context);
  graph.instance = exec->graph = copy_of(graph);
  exec->flags = flags & kFreesAtLaunch;
  exec->has_memory_nodes = holds_any<AllocateOp, FreeOp>(graph);
}

void instantiate_with_log(GraphExec*& exec, Graph& graph) { instantiate(exec, graph, 0); }

void instantiate_with_parameters(GraphExec*& exec, Graph& graph,
                                 abi::InstantiateParameters& parameters) {
  enum : int { kSuccess, kError, kInvalidStructure };
  parameters.error_node = nullptr;
  parameters.result = kInvalidStructure;
  (void)in_launch_order(graph);
  parameters.result = kError;
  instantiate(exec, graph, parameters.flags & ~kUpload);
  parameters.result = kSuccess;
}

void destroy_exec(GraphExec& exec) {
  refuse_unsafe_call();
  destroy(exec);
}

void get_flags(const GraphExec& exec, std::uint64_t& flags) { flags = exec.flags; }

void upload(const GraphExec& /*exec*/, const Stream& stream) {
  refuse_if_captured(stream.captured, Status::capture_unsupported);
}

/// Refuses a launch that would allocate what is still allocated, or free what is not.
void check_memory_nodes(const Graph& graph, bool frees_first, std::map<Address, bool>& is_live) {
  const auto set_live = [&](Address address, bool live) {
    const Allocation* allocation = allocation_at(address);
    require(allocation != nullptr);
    return std::exchange(is_live.try_emplace(address, allocation->is_live).first->second, live);
  };
  for (const Node* node : in_launch_order(graph)) {
    if (const auto* allocate = std::get_if<AllocateOp>(&node->operation)) {
      require(!set_live(allocate->memory->range().address, true) || frees_first);
    } else if (const auto* free = std::get_if<FreeOp>(&node->operation)) {
      require(set_live(free->address, false));
    }
    for (const Graph* inner : inner_graphs(node->operation)) {
      check_memory_nodes(*inner, frees_first, is_live);
    }
  }
}

void launch(GraphExec& exec, Stream& stream) {
  upload(exec, stream);
  const std::shared_ptr<Graph> graph = exec.graph;
  if (exec.has_memory_nodes) {
    std::map<Address, bool> is_live;
    check_memory_nodes(*graph, (exec.flags & kFreesAtLaunch) != 0, is_live);
  }
  const Raised unseen(this_thread().waits_unseen);
  Queue queue(stream);
  queue.follow(exec.last_launch);
  exec.last_launch = issue_graph(queue, *graph);
}

Status update(GraphExec& exec, const Graph& wanted, abi::UpdateResult& result) {
  result = compare(*exec.graph, wanted);
  if (result.kind != abi::UpdateResult::kSuccess) return Status::graph_update_failed;
  take_parameters(*exec.graph, wanted);
  return Status::success;
}

Status update_plainly(GraphExec& exec, const Graph& wanted, const void** node, int& kind) {
  abi::UpdateResult result{};
  const Status status = update(exec, wanted, result);
  give(node, result.node);
  kind = result.kind;
  return status;
}

}  // namespace

Calls instantiation_calls() {
  return {
      call<instantiate>(
          "cudaGraphInstantiate cudaGraphInstantiateWithFlags cuGraphInstantiateWithFlags"),
      call<instantiate_with_log>("cuGraphInstantiate cuGraphInstantiate_v2"),
      call<instantiate_with_parameters>(
          "cudaGraphInstantiateWithParams cuGraphInstantiateWithParams"),
      call<destroy_exec>("cudaGraphExecDestroy cuGraphExecDestroy"),
      call<get_flags>("cudaGraphExecGetFlags cuGraphExecGetFlags"),
      call<upload>("cudaGraphUpload cuGraphUpload"),
      call<launch>("cudaGraphLaunch cuGraphLaunch"),
      call<update>("cudaGraphExecUpdate cuGraphExecUpdate_v2"),
      call<update_plainly>("cuGraphExecUpdate"),
  };
}

}  // namespace warpstep::client
