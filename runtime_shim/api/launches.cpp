// Launches.
#include <cstring>

#include "runtime_shim/api/call.hpp"
#include "runtime_shim/api/operations.hpp"
#include "runtime_shim/client/capture.hpp"

namespace warpstep::client {
namespace {

using abi::Dim3;

Status push_configuration(Dim3 grid, Dim3 block, std::size_t dynamic_shared, void* stream) {
  this_thread().pending_launches.push_back({shape_of(grid, block, dynamic_shared), stream});
  return Status::success;
}

Status pop_configuration(wire::Dimensions* grid, wire::Dimensions* block,
                         std::size_t* dynamic_shared, void** stream) {
  Thread& thread = this_thread();
  if (thread.pending_launches.empty()) return thread.last_error = Status::missing_configuration;
  const PendingLaunch pending = thread.pending_launches.back();
  thread.pending_launches.pop_back();
  thread.launches_silently = true;
  *grid = pending.shape.grid;
  *block = pending.shape.block;
  *dynamic_shared = pending.shape.dynamic_shared;
  *stream = pending.stream;
  return Status::success;
}

void check_stream(const Function& function, const Stream& stream) {
  if (function.module.context != nullptr && function.module.context != stream.context) {
    refuse(Status::invalid_handle, "its stream belongs to another context than its module");
  }
  if (is_runtime_call() && stream.context->device != current_device()) {
    refuse(Status::invalid_handle, "its stream belongs to device " +
                                       std::to_string(stream.context->device) + ", and device " +
                                       std::to_string(current_device()) + " is current");
  }
}

void launch_in(Stream& stream, Function& function, const wire::Shape& shape, void** arguments,
               void** extra, bool overlaps = false, Portability portability = {}) {
  try {
    check_stream(function, stream);
    KernelOp kernel = kernel_operation(function, shape, arguments, extra, portability);
    kernel.context = stream.context;
    enqueue(stream, std::move(kernel), overlaps);
  } catch (const Refusal&) {
    invalidate_capture(stream);
    throw;
  }
}

template <bool cooperative>
void launch(Function& function, Dim3 grid, Dim3 block, void** arguments, std::size_t dynamic_shared,
            Stream& stream) {
  wire::Shape shape = shape_of(grid, block, dynamic_shared);
  shape.cooperative = cooperative;
  launch_in(stream, function, shape, arguments, nullptr);
}

void launch_by_driver(Function& function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                      unsigned block_x, unsigned block_y, unsigned block_z, unsigned dynamic_shared,
                      Stream& stream, void** arguments, void** extra) {
  const wire::Shape shape{
      {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, {}, dynamic_shared};
  launch_in(stream, function, shape, arguments, extra);
}

void launch_cooperative_by_driver(Function& function, unsigned grid_x, unsigned grid_y,
                                  unsigned grid_z, unsigned block_x, unsigned block_y,
                                  unsigned block_z, unsigned dynamic_shared, Stream& stream,
                                  void** arguments) {
  launch<true>(function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, arguments,
               dynamic_shared, stream);
}

Event& event_in(const abi::LaunchAttribute& attribute) {
  Address handle = 0;
  std::memcpy(&handle, attribute.value.data(), sizeof handle);
  return object<Event>(pointer_to(handle));
}

/// For a programmatic event of the kernel that is about to be launched.
void mark_launch(const abi::LaunchAttribute& attribute, Stream& stream) {
  struct {
    Address event;
    int flags;
    int fires_at_start;
  } value{};
  std::memcpy(&value, attribute.value.data(), sizeof value);
  Event& event = event_in(attribute);
  enqueue(stream, RecordEventOp{&event});
  event.before = event.work;
  event.fires_at_start = value.fires_at_start != 0;
}

/// For the kernel that was just launched.
void record_launch_event(const abi::LaunchAttribute& attribute, Stream& stream) {
  if (stream.captured.capture && attribute.id == attribute.kCompletionEvent)
    return capture_record(stream, event_in(attribute), Port::start);
  if (attribute.id != attribute.kProgrammaticEvent) return;
  Event& event = event_in(attribute);
  if (stream.captured.capture) return capture_record(stream, event, Port::trigger);
  if (event.timer != 0 || event.shared.is_allowed) return enqueue(stream, RecordEventOp{&event});
  event.work = Queue(*stream.context, stream.id).tail();
  event.is_early = event.work != 0;
  event.captured = {};
}

template <class SharedBytes>
void launch_configured(const abi::LaunchConfig<SharedBytes>& config, Function& function,
                       void** arguments, void** extra) {
  Stream& stream = stream_for(config.stream);
  require(config.attributes != nullptr || config.attribute_count == 0);
  const std::span attributes(config.attributes, config.attribute_count);
  wire::Shape shape = shape_of(config.grid, config.block, config.dynamic_shared);
  bool overlaps = false;
  Portability portability;
  for (const abi::LaunchAttribute& attribute : attributes) {
    require(attribute.id >= 0 && attribute.id <= attribute.kLastId);
    apply(attribute, shape);
    int value = 0;
    std::memcpy(&value, attribute.value.data(), sizeof value);
    if (attribute.id == attribute.kProgrammaticSerialization) overlaps = value != 0;
    if (attribute.id == attribute.kClusterMode) portability.cluster = value;
    if (attribute.id == attribute.kSharedMode) portability.shared = value;
    // It fires once the kernel has started, and so orders nothing that the kernel does.
    if (attribute.id == attribute.kCompletionEvent && !stream.captured.capture)
      enqueue(stream, RecordEventOp{&event_in(attribute)});
    if (attribute.id == attribute.kProgrammaticEvent && !stream.captured.capture)
      mark_launch(attribute, stream);
  }
  launch_in(stream, function, shape, arguments, extra, overlaps, portability);
  for (const abi::LaunchAttribute& attribute : attributes) record_launch_event(attribute, stream);
}

void launch_configured_by_runtime(const abi::LaunchConfig<std::size_t>& config, Function& function,
                                  void** arguments) {
  launch_configured(config, function, arguments, nullptr);
}

}  // namespace

Calls launch_calls() {
  return {
      raw_call<push_configuration>("__cudaPushCallConfiguration"),
      raw_call<pop_configuration>("__cudaPopCallConfiguration"),
      call<launch<false>>("__cudaLaunchKernel cudaLaunchKernel"),
      call<launch<true>>("cudaLaunchCooperativeKernel"),
      call<launch_configured_by_runtime>("cudaLaunchKernelExC"),
      call<launch_by_driver>("cuLaunchKernel"),
      call<launch_cooperative_by_driver>("cuLaunchCooperativeKernel"),
      call<launch_configured<unsigned>>("cuLaunchKernelEx"),
  };
}

}  // namespace warpstep::client
