// Limits and preferences.
#include <algorithm>

#include "runtime_shim/api/attributes.hpp"
#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/capture.hpp"

namespace warpstep::client {
namespace {

/// A value above `most` is refused; any other is raised to `least` and to a multiple of `step`.
struct Bounds {
  std::size_t least = 0;
  std::size_t most = SIZE_MAX / 2;
  std::size_t step = 1;
};

/// Measured on an H200.
Bounds bounds_of(unsigned limit) {
  constexpr std::size_t kKib = 1024;
  switch (limit) {
    case kStackSize:
      return {.most = model::kMostStackBytes - 1, .step = 16};
    case kPrintfSize:
      return {.least = 512 * kKib, .step = 256};
    case kHeapSize:
      return {.least = 4096 * kKib, .step = 64 * kKib};
    case kPendingLaunches:
      return {.least = 32};
    case kFetchGranularity:
      return {.most = 128};
    case kPersistingCache:
      return {.most = std::size_t(attribute_value(Attribute::max_persisting_l2_cache_size))};
    default:
      return {};
  }
}

std::size_t& limit_slot(unsigned limit) {
  Context& context = current_context();
  require(limit < kLimitCount);
  require(limit != kSyncDepth, Status::unsupported_limit);
  return context.state.limits[limit];
}

void get_limit(std::size_t& value, unsigned limit) {
  value = limit_slot(limit);
  if (limit == kSharedSize) value = service().gpu().most_block_shared_bytes();
}

void set_limit(unsigned limit, std::size_t value) {
  // Before Hopper, device code could wait for its children.
  if (limit == kSyncDepth && attribute_value(Attribute::compute_capability_major) < 9) {
    return accept_hint();
  }
  limit_slot(limit);
  refuse_unsafe_call();
  const Bounds bounds = bounds_of(limit);
  require(value <= bounds.most && !current_context().state.fixed_limits.contains(limit));
  if (limit == kStackSize) synchronize(current_context());
  value = limit_slot(limit) = round_up(std::max(value, bounds.least), bounds.step);
  if (limit == kHeapSize) service().tell(wire::SetHeapSize{value});
}

void get_cache_preference(int& preference) {
  preference = current_context().state.cache_preference;
}

void set_cache_preference(int preference) {
  Context& context = current_context();
  refuse_unsafe_call();
  require(preference >= 0 && preference <= 3);
  context.state.cache_preference = preference;
}

void get_bank_size(int& four_bytes) {
  current_context();
  four_bytes = 1;
}

}  // namespace

Calls limit_calls() {
  return {
      call<get_limit>("cudaDeviceGetLimit cudaThreadGetLimit cuCtxGetLimit"),
      call<set_limit>("cudaDeviceSetLimit cudaThreadSetLimit cuCtxSetLimit"),
      call<get_cache_preference>(
          "cudaDeviceGetCacheConfig cudaThreadGetCacheConfig cuCtxGetCacheConfig"),
      call<set_cache_preference>(
          "cudaDeviceSetCacheConfig cudaThreadSetCacheConfig cuCtxSetCacheConfig"),
      call<get_bank_size>("cudaDeviceGetSharedMemConfig cuCtxGetSharedMemConfig"),
      call<accept_hint>("cudaDeviceSetSharedMemConfig cuCtxSetSharedMemConfig "
                        "cudaCtxResetPersistingL2Cache cuCtxResetPersistingL2Cache "
                        "cudaProfilerStart cudaProfilerStop cuProfilerStart cuProfilerStop"),
  };
}

}  // namespace warpstep::client
