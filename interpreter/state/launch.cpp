#include "interpreter/state/launch.hpp"

#include "ptx/machine_code/resources.hpp"

namespace warpstep {
namespace {

using model::Dimensions;

Dimensions to_dimensions(Dim3 size) { return {size.x, size.y, size.z}; }

void add_usage(const Kernel& kernel, model::KernelLimits& limits) {
  if (const ptx::KernelResources* resources = kernel.resources()) {
    limits.registers = resources->registers;
    limits.barriers = resources->barriers;
  }
}

}  // namespace

std::string to_string(LaunchNumber number) {
  const std::string own = std::to_string(number.from_host);
  return number.from_device == 0 ? own : own + "." + std::to_string(number.from_device);
}

model::KernelLimits limits_of(const ptx::Function& kernel, std::uint64_t static_shared) {
  const ptx::LaunchBounds& bounds = kernel.bounds;
  const Dimensions most =
      bounds.required_threads.value_or(bounds.max_threads.value_or(Dimensions{}));
  return {.static_shared = static_shared,
          .most_threads = model::volume(most),
          .required_block = bounds.required_threads.value_or(Dimensions{}),
          .required_cluster = bounds.required_cluster.value_or(Dimensions{}),
          .most_cluster_blocks = bounds.max_cluster_rank.value_or(0),
          .needs_cluster = bounds.explicit_cluster};
}

model::LaunchShape shape_of(const Launch& launch) {
  const bool has_clusters = launch.explicit_cluster || launch.cluster != Dim3{};
  return {to_dimensions(launch.grid), to_dimensions(launch.block),
          has_clusters ? to_dimensions(launch.cluster) : Dimensions{}, launch.dynamic_shared_bytes,
          launch.cooperative};
}

std::optional<model::LaunchRefusal> check_launch(const model::DeviceModel& gpu,
                                                 const Launch& launch,
                                                 std::uint64_t static_shared) {
  const ptx::Function& function = launch.kernel.entry.function();
  if (launch.arguments.size() < parameter_offsets(function).back()) {
    return {{model::LaunchRefusal::Cause::kernel_limit, "the kernel's arguments are incomplete"}};
  }
  if (launch.cluster.volume() == 0) {
    return {{model::LaunchRefusal::Cause::cluster, "a cluster cannot be empty"}};
  }
  const model::LaunchShape shape = shape_of(launch);
  model::KernelLimits limits = limits_of(function, static_shared);
  if (depends_on_registers(limits, shape)) add_usage(launch.kernel, limits);
  return model::check_launch(gpu, limits, shape);
}

std::uint64_t most_resident_blocks(const model::DeviceModel& gpu, const Launch& launch,
                                   std::uint64_t static_shared) {
  model::KernelLimits limits{.static_shared = static_shared};
  add_usage(launch.kernel, limits);
  return std::uint64_t{gpu.multiprocessors} *
         blocks_per_multiprocessor(gpu, limits, launch.block.volume(), launch.dynamic_shared_bytes);
}

}  // namespace warpstep
