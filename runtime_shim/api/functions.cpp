// Function attributes and occupancy.
#include "runtime_shim/api/functions.hpp"

#include <algorithm>

#include "runtime_shim/api/call.hpp"
#include "runtime_shim/api/operations.hpp"

namespace warpstep::client {
namespace {

/// As CUfunction_attribute.
enum class FunctionAttribute : int {
  most_threads,
  static_shared,
  constant,
  local,
  registers,
  ptx_version,
  binary_version,
  caches_in_l1,
  most_dynamic_shared,
  carveout,
  needs_cluster,
  cluster_x,
  cluster_y,
  cluster_z,
  allows_large_clusters,
  cluster_policy,
  updates_graph_nodes,
  shared_mode,
};
using enum FunctionAttribute;

/// Stands in where the count cannot be known. This many never limit occupancy.
constexpr std::uint32_t kNominalRegisters = 32;

constexpr std::array kRuntimeFunctionAttributes = {
    most_threads,        registers,      ptx_version,           binary_version,      caches_in_l1,
    most_dynamic_shared, carveout,       needs_cluster,         cluster_x,           cluster_y,
    cluster_z,           cluster_policy, allows_large_clusters, updates_graph_nodes, shared_mode};

std::uint64_t initial_value(Function& function, FunctionAttribute attribute) {
  const wire::KernelFacts& facts = function.info().facts;
  model::KernelLimits limits = facts.limits;
  switch (attribute) {
    case most_threads:
      limits.registers = function.usage().registers;
      return most_block_threads(limits);
    case static_shared:
      return limits.static_shared;
    case constant:
      return facts.constant;
    case local:
      return function.usage().registers != 0 ? function.usage().stack_bytes : facts.known_stack;
    case registers:
      if (function.usage().registers != 0) return function.usage().registers;
      return std::min(facts.most_registers - 1, kNominalRegisters - 1) + 1;
    case ptx_version:
      return std::min(facts.architecture, service().gpu().capability);
    case binary_version:
      return service().gpu().capability;
    case most_dynamic_shared:
      return std::max<std::uint64_t>(model::kDefaultSharedBytes, limits.static_shared) -
             limits.static_shared;
    case carveout:
      return ~std::uint64_t{0};
    case needs_cluster:
      return limits.needs_cluster ? 1 : 0;
    case cluster_x:
    case cluster_y:
    case cluster_z:
      return limits.required_cluster[static_cast<int>(attribute) - static_cast<int>(cluster_x)];
    default:
      require(attribute >= most_threads && attribute <= shared_mode);
      return 0;
  }
}

int value_of(Function& function, FunctionAttribute attribute,
             int device = context_for_queries().device) {
  const auto set = function.attributes.find({device, static_cast<int>(attribute)});
  if (set != function.attributes.end()) return set->second;
  return static_cast<int>(initial_value(function, attribute));
}

void get_device_attribute(int& value, FunctionAttribute attribute, Function& function, int device) {
  value = value_of(function, attribute, checked_device(device));
}

void get_attribute(int& value, FunctionAttribute attribute, Function& function) {
  get_device_attribute(value, attribute, function, context_for_queries().device);
}

void get_attributes(abi::FunctionAttributes& all, Function& function) {
  current_context();
  all = {initial_value(function, static_shared),
         initial_value(function, constant),
         initial_value(function, local),
         {}};
  for (std::size_t i = 0; i < all.values.size(); ++i) {
    all.values[i] = value_of(function, kRuntimeFunctionAttributes.at(i));
  }
}

bool can_set(const model::KernelLimits& compiled, FunctionAttribute attribute, int value) {
  constexpr int kLastClusterPolicy = 2;
  if (attribute == carveout) return value >= -1 && value <= 100;
  if (value < 0) return false;
  switch (attribute) {
    case most_dynamic_shared:
      return static_cast<unsigned>(value) <= model::most_dynamic_shared(service().gpu(), compiled);
    case cluster_x:
    case cluster_y:
    case cluster_z:
      return compiled.required_cluster == model::Dimensions{};
    case cluster_policy:
      return value <= kLastClusterPolicy;
    case shared_mode:
      return value <= Portability::kLastSharedMode;
    default:
      return attribute == allows_large_clusters;
  }
}

void set_device_attribute(Function& function, FunctionAttribute attribute, int value, int device) {
  checked_device(device);
  // The runtime numbers this one otherwise.
  if (is_runtime_call() && attribute == updates_graph_nodes) attribute = shared_mode;
  require(can_set(function.info().facts.limits, attribute, value));
  function.attributes[{device, static_cast<int>(attribute)}] = value;
}

void set_attribute(Function& function, FunctionAttribute attribute, int value) {
  set_device_attribute(function, attribute, value, context_for_queries().device);
}

void set_kernel_attribute(FunctionAttribute attribute, int value, Function& function, int device) {
  set_device_attribute(function, attribute, value, device);
}

/// PyCUDA calls this before each cuLaunchKernel. Only cuLaunchGrid, which is refused, reads the
/// shape.
void check_block_shape(Function& function, int x, int y, int z) {
  require(x > 0 && y > 0 && z > 0);
  function.info();
}

void load_function(Function& function) {
  require_initialized();
  function.info();
}

void is_loaded(int& state, const Function& function) { state = function.known ? 1 : 0; }
void get_name(const char*& name, const Function& function) { name = function.name.c_str(); }
void get_module(Module*& module, const Function& function) { module = &function.module; }
void get_handle(Function*& handle, Function& function) { handle = &function; }

void get_parameter(Function& function, std::size_t index, std::size_t* offset, std::size_t* size) {
  const std::vector<wire::Range>& parameters = function.info().parameters;
  require(index < parameters.size());
  give(offset, parameters[index].address);
  give(size, parameters[index].size);
}

void count_parameters(Function& function, std::size_t& count) {
  count = function.info().parameters.size();
}

int resident_blocks(Function& function, int threads, std::size_t dynamic_shared) {
  require(threads > 0);
  function.has_told_occupancy = true;
  model::KernelLimits limits = limits_of(function);
  function.add_usage(limits);
  return static_cast<int>(blocks_per_multiprocessor(
      service().gpu(), limits, static_cast<unsigned>(threads), dynamic_shared));
}

int multiprocessors() { return static_cast<int>(service().gpu().multiprocessors); }

void get_occupancy(int& blocks, Function& function, int threads, std::size_t dynamic_shared) {
  current_context();
  blocks = resident_blocks(function, threads, dynamic_shared);
}

/// As on a GPU, it leaves the reserved bytes out of account.
void get_available_shared(std::size_t& bytes, Function& function, int blocks, int threads) {
  current_context();
  require(blocks > 0 && blocks <= resident_blocks(function, threads, 0));
  const model::Multiprocessor& multiprocessor = service().gpu().multiprocessor;
  const model::KernelLimits limits = limits_of(function);
  const unsigned share = multiprocessor.shared_bytes / static_cast<unsigned>(blocks);
  bytes = std::min(share - share % multiprocessor.shared_granule - limits.static_shared,
                   limits.most_dynamic_shared);
}

void suggest_block(int& grid, int& block, Function& function, std::size_t (*shared_for)(int),
                   std::size_t dynamic_shared, int limit) {
  constexpr int kWarp = model::kWarpThreads;
  current_context();
  require(limit >= 0);
  const int most = value_of(function, most_threads);
  int best = 0;
  block = 0;
  for (int threads = limit == 0 ? most : std::min(limit, most); threads > 0;
       threads = (threads - 1) / kWarp * kWarp) {
    const int blocks = resident_blocks(
        function, threads, shared_for != nullptr ? shared_for(threads) : dynamic_shared);
    if (blocks * threads <= best * block) continue;
    best = blocks;
    block = threads;
  }
  grid = best * multiprocessors();
}

void suggest_cluster(int& size, Function& function) {
  current_context();
  size = static_cast<int>(largest_cluster(service().gpu(), limits_of(function)));
}

template <class SharedBytes>
void count_clusters(int& clusters, Function& function,
                    const abi::LaunchConfig<SharedBytes>& config) {
  // Measured on sm_90: a multiprocessor holds no more blocks of clusters than this.
  constexpr int kMostClusteredBlocks = 8;
  current_context();
  wire::Shape shape = shape_of(config.grid, config.block, config.dynamic_shared);
  shape.cluster = limits_of(function).required_cluster;
  for (unsigned i = 0; i < config.attribute_count; ++i) apply(config.attributes[i], shape);
  const auto size = static_cast<int>(model::volume(shape.cluster));
  require(size > 0, Status::invalid_cluster_size);
  const int blocks =
      resident_blocks(function, static_cast<int>(model::volume(shape.block)), shape.dynamic_shared);
  clusters = std::min(blocks, kMostClusteredBlocks) * multiprocessors() / size;
}

}  // namespace

model::KernelLimits limits_of(Function& function, Portability asked) {
  model::KernelLimits limits = function.info().facts.limits;
  const auto value = [&, device = context_for_queries().device](FunctionAttribute attribute) {
    return static_cast<unsigned>(value_of(function, attribute, device));
  };
  limits.required_cluster = {value(cluster_x), value(cluster_y), value(cluster_z)};
  limits.most_dynamic_shared = value(most_dynamic_shared);
  limits.allows_large_clusters = value(allows_large_clusters) != 0;
  limits.carveout_percent = std::min(value(carveout), 100U);
  if (asked.cluster != Portability::kAsSet)
    limits.allows_large_clusters = asked.cluster != Portability::kPortable;
  if (asked.shared == Portability::kAsSet) asked.shared = static_cast<int>(value(shared_mode));
  if (asked.shared != Portability::kAsSet) {
    limits.most_dynamic_shared =
        asked.shared == Portability::kPortable
            ? static_cast<unsigned>(initial_value(function, most_dynamic_shared))
            : model::most_dynamic_shared(service().gpu(), function.info().facts.limits);
  }
  return limits;
}

Calls function_calls() {
  return {
      call<get_attributes>("cudaFuncGetAttributes"),
      call<get_attribute>("cuFuncGetAttribute"),
      call<get_device_attribute>("cuKernelGetAttribute"),
      call<set_attribute>("cudaFuncSetAttribute cuFuncSetAttribute"),
      call<set_device_attribute>("cudaKernelSetAttributeForDevice"),
      call<set_kernel_attribute>("cuKernelSetAttribute"),
      call<load_function>("cuFuncLoad cudaFuncSetCacheConfig cudaFuncSetSharedMemConfig "
                          "cuFuncSetCacheConfig cuFuncSetSharedMemConfig cuKernelSetCacheConfig"),
      call<check_block_shape>("cuFuncSetBlockShape"),
      call<is_loaded>("cuFuncIsLoaded"),
      call<get_name>("cudaFuncGetName cuFuncGetName cuKernelGetName"),
      call<get_module>("cuFuncGetModule cuKernelGetLibrary"),
      call<get_handle>("__cudaGetKernel cudaGetKernel cudaGetFuncBySymbol cuKernelGetFunction"),
      call<get_parameter>("cudaFuncGetParamInfo cuFuncGetParamInfo cuKernelGetParamInfo"),
      call<count_parameters>("cudaFuncGetParamCount cuFuncGetParamCount cuKernelGetParamCount"),
      call<get_occupancy>("cudaOccupancyMaxActiveBlocksPerMultiprocessor "
                          "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags "
                          "cuOccupancyMaxActiveBlocksPerMultiprocessor "
                          "cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags"),
      call<get_available_shared>(
          "cudaOccupancyAvailableDynamicSMemPerBlock cuOccupancyAvailableDynamicSMemPerBlock"),
      call<suggest_block>(
          "cuOccupancyMaxPotentialBlockSize cuOccupancyMaxPotentialBlockSizeWithFlags"),
      call<suggest_cluster>(
          "cudaOccupancyMaxPotentialClusterSize cuOccupancyMaxPotentialClusterSize"),
      call<count_clusters<std::size_t>>("cudaOccupancyMaxActiveClusters"),
      call<count_clusters<unsigned>>("cuOccupancyMaxActiveClusters"),
  };
}

}  // namespace warpstep::client
