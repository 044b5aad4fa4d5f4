// Contexts, limits and peer access.
#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/capture.hpp"

namespace warpstep::client {
namespace {

constexpr unsigned kMapHost = 8;
constexpr unsigned kAllFlags = 0xff;

Context& primary(int device) { return primary_context(checked_device(device)); }
Context& given_or_current(const void* handle) {
  return handle != nullptr ? object<Context>(handle) : active_context();
}

void create_plain(Context*& created, unsigned flags, int device) {
  require(flags <= kAllFlags);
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

void destroy_context(Context& context) {
  require(!context.is_primary && context.is_active, Status::invalid_context);
  reset(context);
  if (bound_context() == &context) this_thread().contexts.pop_back();
}

void push(Context& context) { this_thread().contexts.push_back(&context); }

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
  flags = active_context().flags | (is_runtime_call() ? kMapHost : 0);
}

void set_flags(unsigned flags) {
  require(flags <= kAllFlags);
  active_context().flags = flags;
}

void retain_primary(Context*& context, int device) {
  context = &primary(device);
  context->is_active = true;
  ++context->retained;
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

void set_primary_flags(int device, unsigned flags) {
  require(flags <= kAllFlags);
  primary(device).flags = flags;
}

void synchronize_given(const void* handle) {
  Context& context = given_or_current(handle);
  refuse_while_capturing(context);
  synchronize(context);
}

void synchronize_current() { synchronize_given(nullptr); }

std::size_t& limit_slot(unsigned limit) {
  Context& context = current_context();
  require(limit < kLimitCount && limit != kSyncDepth, Status::unsupported_limit);
  return context.state.limits[limit];
}

void get_limit(std::size_t& value, unsigned limit) {
  value = limit_slot(limit);
  if (limit == kSharedSize) value = service().gpu().most_block_shared_bytes();
}

void set_limit(unsigned limit, std::size_t value) {
  if (limit == kSyncDepth) return accept_hint();
  if (limit == kStackSize) {
    constexpr std::size_t kStackGranule = 16;
    require(value < model::kMostStackBytes);
    value = round_up(value, kStackGranule);
  }
  limit_slot(limit) = value;
  if (limit == kHeapSize) service().tell(wire::SetHeapSize{value});
}

void get_cache_preference(int& preference) {
  preference = current_context().state.cache_preference;
}
void set_cache_preference(int preference) { current_context().state.cache_preference = preference; }

void get_bank_size(int& four_bytes) {
  current_context();
  four_bytes = 1;
}

void enable_peer(const Context& peer, unsigned flags) {
  Context& context = current_context();
  require(flags == 0);
  require(peer.device != context.device, Status::peer_access_unsupported);
  require(context.state.peers.insert(&peer).second, Status::peer_access_already_enabled);
}

void disable_peer(const Context& peer) {
  require(current_context().state.peers.erase(&peer) != 0, Status::peer_access_not_enabled);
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
      call<get_device>("cuCtxGetDevice_v2"),
      call<get_id>("cuCtxGetId"),
      call<get_api_version>("cuCtxGetApiVersion"),
      call<get_flags>("cudaGetDeviceFlags cuCtxGetFlags"),
      call<set_flags>("cudaSetDeviceFlags cuCtxSetFlags"),
      call<retain_primary>("cuDevicePrimaryCtxRetain"),
      call<release_primary>("cuDevicePrimaryCtxRelease cuDevicePrimaryCtxRelease_v2"),
      call<reset_primary>("cuDevicePrimaryCtxReset cuDevicePrimaryCtxReset_v2"),
      call<reset_device>("cudaDeviceReset cudaThreadExit"),
      call<get_primary_state>("cuDevicePrimaryCtxGetState"),
      call<set_primary_flags>("cuDevicePrimaryCtxSetFlags cuDevicePrimaryCtxSetFlags_v2"),
      call<synchronize_current>("cudaDeviceSynchronize cudaThreadSynchronize cuCtxSynchronize"),
      call<synchronize_given>("cuCtxSynchronize_v2"),
      call<get_limit>("cudaDeviceGetLimit cudaThreadGetLimit cuCtxGetLimit"),
      call<set_limit>("cudaDeviceSetLimit cudaThreadSetLimit cuCtxSetLimit"),
      call<get_cache_preference>(
          "cudaDeviceGetCacheConfig cudaThreadGetCacheConfig cuCtxGetCacheConfig"),
      call<set_cache_preference>(
          "cudaDeviceSetCacheConfig cudaThreadSetCacheConfig cuCtxSetCacheConfig"),
      call<get_bank_size>("cudaDeviceGetSharedMemConfig cuCtxGetSharedMemConfig"),
      call<enable_peer>("cuCtxEnablePeerAccess"),
      call<disable_peer>("cuCtxDisablePeerAccess"),
      call<enable_peer_device>("cudaDeviceEnablePeerAccess"),
      call<disable_peer_device>("cudaDeviceDisablePeerAccess"),
      call<accept_hint>("cudaDeviceSetSharedMemConfig cuCtxSetSharedMemConfig "
                        "cudaCtxResetPersistingL2Cache cuCtxResetPersistingL2Cache "
                        "cudaProfilerStart cudaProfilerStop cuProfilerStart cuProfilerStop"),
  };
}

}  // namespace warpstep::client
