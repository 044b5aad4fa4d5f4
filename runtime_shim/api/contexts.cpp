// Contexts and peer access.
#include <bit>

#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/capture.hpp"
#include "runtime_shim/client/sharing.hpp"

namespace warpstep::client {
namespace {

constexpr unsigned kMapHost = 8;

unsigned checked_flags(unsigned flags) {
  constexpr unsigned kAllFlags = 0xff;
  constexpr unsigned kWaysToWait = 7;
  require(flags <= kAllFlags && std::popcount(flags & kWaysToWait) <= 1);
  return flags;
}

Context& primary(int device) { return primary_context(checked_device(device)); }
Context& given_or_current(const void* handle) {
  return handle != nullptr ? object<Context>(handle) : active_context();
}

void create_plain(Context*& created, unsigned flags, int device) {
  checked_flags(flags);
  created = &create_context(checked_device(device));
  created->flags = flags;
  created->is_active = true;
  this_thread().contexts.push_back(created);
}

void create_with_affinity(Context*& created, const void* /*affinity*/, int count, unsigned flags,
                          int device) {
  if (count != 0) unsupported("a context with an execution affinity");
  create_plain(created, flags, device);
}

struct ContextParameters {
  const void* affinity;
  int affinity_count;
};

void create_with_parameters(Context*& created, const ContextParameters* parameters, unsigned flags,
                            int device) {
  create_with_affinity(created, nullptr, parameters != nullptr ? parameters->affinity_count : 0,
                       flags, device);
}

Context& named_context(const void* handle) {
  require(handle != nullptr);
  return object<Context>(handle);
}

void destroy_context(const void* handle) {
  Context& context = named_context(handle);
  require(!context.is_primary, Status::invalid_context);
  if (!context.is_active) refuse_handle(handle, Status::invalid_context);
  reset(context);
  if (bound_context() == &context) this_thread().contexts.pop_back();
}

void push(const void* handle) { this_thread().contexts.push_back(&named_context(handle)); }

void pop(Context** popped) {
  require_initialized();
  require(bound_context() != nullptr, Status::invalid_context);
  give(popped, bound_context());
  this_thread().contexts.pop_back();
}

void set_current(const void* handle) {
  require_initialized();
  bind_context(handle != nullptr ? &object<Context>(handle) : nullptr);
}

void get_current(Context*& context) {
  require_initialized();
  context = bound_context();
}

void get_device(int& device, const void* handle) { device = given_or_current(handle).device; }
void get_id(const void* handle, std::uint64_t& id) { id = given_or_current(handle).id; }

void get_api_version(const void* handle, unsigned& version) {
  given_or_current(handle);
  version = 3020;
}

void get_flags(unsigned& flags) {
  if (!is_runtime_call()) return give(&flags, active_context().flags);
  require_initialized();
  const Context& context = context_for_queries();
  flags = context.flags | (context.is_active ? kMapHost : 0);
}

void set_flags(unsigned flags) { active_context().flags = checked_flags(flags); }

void retain_primary(Context*& context, int device) {
  context = &primary(device);
  context->is_active = true;
  ++context->retained;
}

/// The runtime's execution contexts are the driver's; only green ones can be made or destroyed.
void get_execution_context(Context*& context, int device) {
  context = &primary(device);
  hold_for_runtime(*context);
}

void release_primary(int device) {
  Context& context = primary(device);
  require(context.retained != 0, Status::invalid_context);
  if (--context.retained == 0 && !context.is_held_by_runtime) reset(context);
}

void reset_primary(int device) { reset(primary(device)); }
void reset_device() { reset_primary(current_device()); }

void get_primary_state(int device, unsigned& flags, int& is_active) {
  flags = primary(device).flags;
  is_active = primary(device).is_active ? 1 : 0;
}

void set_primary_flags(int device, unsigned flags) { primary(device).flags = checked_flags(flags); }

void synchronize_given(const void* handle) {
  Context& context = given_or_current(handle);
  refuse_while_capturing(context);
  synchronize(context);
}

void synchronize_current() { synchronize_given(nullptr); }

void record_event(const void* handle, Event& event) {
  Context& context = given_or_current(handle);
  require(event.context == &context, Status::invalid_handle);
  refuse_while_capturing(context);
  Queue queue(context, new_stream_id());
  queue.follow_all();
  issue(queue, RecordEventOp{&event});
}

void wait_for_event(const void* handle, Event& event) {
  Context& context = given_or_current(handle);
  refuse_while_capturing(context);
  refuse_captured_event(event);
  Queue queue(context, new_stream_id());
  queue.follow(context.state.barrier);
  queue.follow(newest_record(event));
  context.state.barrier = queue.submit(wire::Marker{});
}

void enable_peer(Context& peer, unsigned flags) {
  const Context& context = current_context();
  require(flags == 0);
  require(peer.device != context.device, Status::peer_access_unsupported);
  require(peer.state.visitors.insert(&context).second, Status::peer_access_already_enabled);
  update_peer_access(peer);
}

void disable_peer(Context& peer) {
  require(peer.state.visitors.erase(&current_context()) != 0, Status::peer_access_not_enabled);
  finish_work();
  update_peer_access(peer);
}

void enable_peer_device(int device, unsigned flags) { enable_peer(primary(device), flags); }
void disable_peer_device(int device) { disable_peer(primary(device)); }

}  // namespace

Calls context_calls() {
  return {
      call<create_plain>("cuCtxCreate_v2"),
      call<create_with_affinity>("cuCtxCreate_v3"),
      call<create_with_parameters>("cuCtxCreate_v4"),
      call<destroy_context>("cuCtxDestroy cuCtxDestroy_v2 cuCtxDetach"),
      call<push>("cuCtxPushCurrent cuCtxPushCurrent_v2"),
      call<pop>("cuCtxPopCurrent cuCtxPopCurrent_v2"),
      call<set_current>("cuCtxSetCurrent"),
      call<get_current>("cuCtxGetCurrent"),
      call<get_device>("cudaExecutionCtxGetDevice cuCtxGetDevice_v2"),
      call<get_id>("cudaExecutionCtxGetId cuCtxGetId"),
      call<get_api_version>("cuCtxGetApiVersion"),
      call<get_flags>("cudaGetDeviceFlags cuCtxGetFlags"),
      call<set_flags>("cudaSetDeviceFlags cuCtxSetFlags"),
      call<get_execution_context>("cudaDeviceGetExecutionCtx"),
      call<retain_primary>("cuDevicePrimaryCtxRetain"),
      call<release_primary>("cuDevicePrimaryCtxRelease cuDevicePrimaryCtxRelease_v2"),
      call<reset_primary>("cuDevicePrimaryCtxReset cuDevicePrimaryCtxReset_v2"),
      call<reset_device>("cudaDeviceReset cudaThreadExit"),
      call<get_primary_state>("cuDevicePrimaryCtxGetState"),
      call<set_primary_flags>("cuDevicePrimaryCtxSetFlags cuDevicePrimaryCtxSetFlags_v2"),
      call<synchronize_current>("cudaDeviceSynchronize cudaThreadSynchronize cuCtxSynchronize"),
      call<synchronize_given>("cudaExecutionCtxSynchronize cuCtxSynchronize_v2"),
      call<record_event>("cudaExecutionCtxRecordEvent cuCtxRecordEvent"),
      call<wait_for_event>("cudaExecutionCtxWaitEvent cuCtxWaitEvent"),
      call<enable_peer>("cuCtxEnablePeerAccess"),
      call<disable_peer>("cuCtxDisablePeerAccess"),
      call<enable_peer_device>("cudaDeviceEnablePeerAccess"),
      call<disable_peer_device>("cudaDeviceDisablePeerAccess"),
  };
}

}  // namespace warpstep::client
