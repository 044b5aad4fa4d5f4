#include "runtime_shim/client/operation.hpp"

#include <cstdlib>

#include "runtime_shim/client/capture.hpp"
#include "runtime_shim/client/graph.hpp"
#include "runtime_shim/client/host_calls.hpp"
#include "runtime_shim/client/module.hpp"
#include "runtime_shim/client/transfer.hpp"

namespace warpstep::client {
namespace {

bool launches_block() {
  static const char* const setting = std::getenv("CUDA_LAUNCH_BLOCKING");
  static const bool block = setting != nullptr && *setting == '1';
  return block;
}

struct Issuer {
  Queue& queue;

  void operator()(const EmptyOp& /*empty*/) const {}
  void operator()(const CopyOp& copy) const { transfer(queue, copy); }
  void operator()(const wire::Fill& fill) const { queue.submit(fill); }
  void operator()(const wire::WaitForValue& wait) const { queue.submit(wait); }
  void operator()(const HostOp& call) const { submit_host_call(queue, call); }
  void operator()(const ChildGraphOp& child) const { issue_graph(queue, *child.graph); }

  void operator()(const KernelOp& kernel) const {
    auto& function = object<Function>(kernel.function);
    // The driver raises the limit for a kernel that is known to need more, and leaves it there.
    std::size_t& stack = queue.context().state.limits[kStackSize];
    stack = std::max<std::size_t>(stack, function.info().facts.known_stack);
    queue.submit(wire::Launch{instance(function.module, queue.context()).id,
                              function.info().facts.id, kernel.shape, kernel.parameters,
                              static_cast<std::uint32_t>(stack)});
  }

  void operator()(const WaitEventOp& wait) const {
    queue.follow(object<Event>(wait.event).work);
    queue.submit(wire::Marker{});
  }

  void operator()(const RecordEventOp& record) const {
    auto& event = object<Event>(record.event);
    event.work = queue.submit(wire::Marker{event.timer});
    event.captured = {};
  }

  void operator()(const AllocateOp& allocate) const {
    Allocation* allocation = allocation_at(allocate.memory->range().address);
    require(allocation != nullptr);
    allocation->is_live = true;
  }

  void operator()(const FreeOp& free) const {
    Allocation* allocation = allocation_at(free.address);
    require(allocation != nullptr);
    if (allocation->owner == Allocation::Owner::graph) {
      allocation->is_live = false;
    } else {
      forget(*allocation);
      queue.submit(wire::OrderedFree{free.address});
    }
  }

  // The host decides, so launching such a graph waits for the work before the node.
  void operator()(const ConditionalOp& conditional) const {
    using Kind = ConditionalOp::Kind;
    do {
      std::uint32_t value = 0;
      transfer(queue, {{{address_of(&value)}, true}, {{conditional.condition}}, {sizeof value}});
      if (conditional.kind != Kind::choice) value = value == 0 ? 1 : 0;
      if (value >= conditional.bodies.size()) return;
      issue_graph(queue, *conditional.bodies[value]);
    } while (conditional.kind == Kind::loop);
  }
};

}  // namespace

GraphMemory::~GraphMemory() {
  Allocation* allocation = allocation_at(range_.address);
  if (allocation == nullptr) return;
  if (allocation->is_live) {
    allocation->owner = Allocation::Owner::program;
  } else {
    release(*allocation);
  }
}

void enqueue(Stream& stream, Operation operation) {
  if (stream.captured.capture) return capture_operation(stream, std::move(operation));
  Queue queue(stream);
  issue(queue, operation);
  if (std::holds_alternative<KernelOp>(operation) && launches_block()) queue.finish();
}

void issue(Queue& queue, const Operation& operation) { std::visit(Issuer{queue}, operation); }

}  // namespace warpstep::client
