#include "runtime_shim/client/operation.hpp"

#include <cstdlib>

#include "runtime_shim/client/call_site.hpp"
#include "runtime_shim/client/capture.hpp"
#include "runtime_shim/client/graph.hpp"
#include "runtime_shim/client/host_calls.hpp"
#include "runtime_shim/client/module.hpp"
#include "runtime_shim/client/session.hpp"
#include "runtime_shim/client/sharing.hpp"
#include "runtime_shim/client/stand_in.hpp"
#include "runtime_shim/client/transfer.hpp"

namespace warpstep::client {
namespace {

bool launches_block() {
  static const char* const setting = std::getenv("CUDA_LAUNCH_BLOCKING");
  static const bool block = setting != nullptr && *setting == '1';
  return block;
}

/// A graph may name its memory at any time, but a stream only while that is allocated.
void check_is_live(const wire::Place& place, const wire::Extent& extent,
                   wire::Misuse::Kind access) {
  const Allocation* allocation = allocation_at(place.address);
  if (allocation != nullptr && allocation->kind == MemoryKind::graph && !allocation->is_live) {
    misuse(access, {place.address, extent.width});
  }
}

struct Issuer {
  Queue& queue;

  void operator()(const EmptyOp& /*empty*/) const {}
  void operator()(const CopyOp& copy) const { transfer(queue, copy); }
  void operator()(const wire::Fill& fill) const { queue.submit(fill); }
  void operator()(const wire::WaitForValue& wait) const { queue.submit(wait); }
  void operator()(const StandInOp& stand_in) const { stand_in.work->run(queue); }
  void operator()(const ChildGraphOp& child) const { issue_graph(queue, *child.graph); }

  void operator()(const HostOp& call) const {
    submit_host_call(queue, [call](Status status) {
      if (status == Status::success) call.function(call.argument);
    });
  }

  void operator()(const KernelOp& kernel) const {
    auto& function = object<Function>(kernel.function);
    require(kernel.context->is_active, Status::context_destroyed);
    const wire::KernelFacts& facts = function.info().facts;
    Context::State& state = kernel.context->state;
    if (facts.uses_heap) state.fixed_limits.insert(kHeapSize);
    if (facts.prints) state.fixed_limits.insert(kPrintfSize);
    // The driver raises the limit for a kernel that is known to need more, and leaves it there.
    std::size_t& stack = state.limits[kStackSize];
    stack = std::max<std::size_t>(stack, facts.known_stack);
    queue.submit(wire::Launch{instance(function.module, *kernel.context).id, facts.id, kernel.shape,
                              kernel.parameters, static_cast<std::uint32_t>(stack),
                              function.has_told_occupancy});
  }

  void operator()(const WaitEventOp& wait) const {
    queue.follow(newest_record(object<Event>(wait.event)));
    queue.submit(wire::Marker{});
  }

  void operator()(const RecordEventOp& record) const {
    auto& event = object<Event>(record.event);
    event.work = queue.submit(wire::Marker{event.timer});
    event.is_early = false;
    event.captured = {};
    publish_record(event);
  }

  void operator()(const AllocateOp& allocate) const {
    Allocation* allocation = allocation_at(allocate.memory->range().address);
    require(allocation != nullptr);
    if (allocation->is_live) (*this)(FreeOp{allocation->address});
    allocation->is_live = true;
    queue.follow(allocation->last_free);
    queue.submit(wire::OrderedAllocate{allocate.memory->range(), allocation->device});
  }

  void operator()(const FreeOp& free) const {
    Allocation* allocation = allocation_at(free.address);
    require(allocation != nullptr);
    allocation->is_live = false;
    allocation->last_free = queue.submit(wire::OrderedFree{free.address});
    if (allocation->owner != Allocation::Owner::graph) forget(*allocation);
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

GraphMemory::GraphMemory(const Allocation& allocation)
    : range_{allocation.address, allocation.size} {
  service().tell(wire::Free{range_.address, call_site()});  // only its address is taken so far
}

GraphMemory::~GraphMemory() {
  Allocation* allocation = allocation_at(range_.address);
  if (allocation == nullptr) return;
  if (allocation->is_live) {
    allocation->owner = Allocation::Owner::program;
  } else {
    forget(*allocation);
  }
}

void enqueue(Stream& stream, Operation operation, bool overlaps) {
  if (stream.captured.capture) return capture_operation(stream, std::move(operation), overlaps);
  if (const auto* copy = std::get_if<CopyOp>(&operation)) {
    check_is_live(copy->to.place, copy->extent, wire::Misuse::Kind::write);
    check_is_live(copy->from.place, copy->extent, wire::Misuse::Kind::read);
  } else if (const auto* fill = std::get_if<wire::Fill>(&operation)) {
    check_is_live(fill->to, fill->extent, wire::Misuse::Kind::write);
  }
  Queue queue(stream);
  // As on a GPU, events between two kernels do not keep them from overlapping.
  if (overlaps || std::holds_alternative<RecordEventOp>(operation) ||
      std::holds_alternative<WaitEventOp>(operation)) {
    queue.overlap(queue.tail());
  }
  issue(queue, operation);
  stream.prerequisites.clear();
  if (std::holds_alternative<KernelOp>(operation) && launches_block()) queue.finish();
}

void issue(Queue& queue, const Operation& operation) { std::visit(Issuer{queue}, operation); }

}  // namespace warpstep::client
