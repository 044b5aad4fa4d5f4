#include "model/launch_rules.hpp"

#include <algorithm>

namespace warpstep::model {
namespace {

using Cause = LaunchRefusal::Cause;
using Verdict = std::optional<LaunchRefusal>;

void append(std::string& text, const char* part) { text += part; }
void append(std::string& text, const DeviceModel& gpu) { text += gpu.name(); }
void append(std::string& text, std::uint64_t part) { text += std::to_string(part); }
void append(std::string& text, const Dimensions& part) {
  for (std::size_t axis = 0; axis < part.size(); ++axis) {
    text += axis == 0 ? '(' : ',';
    append(text, part[axis]);
  }
  text += ')';
}

template <class... Parts>
LaunchRefusal refusal(Cause cause, const Parts&... parts) {
  LaunchRefusal result{cause};
  (append(result.reason, parts), ...);
  return result;
}

/// Zero is within no limit.
bool is_within(const Dimensions& size, const Dimensions& most) {
  return size[0] - 1 < most[0] && size[1] - 1 < most[1] && size[2] - 1 < most[2];
}

Verdict check_shape(const DeviceModel& /*gpu*/, const KernelLimits& /*kernel*/,
                    const LaunchShape& shape) {
  if (!is_within(shape.block, kLargestBlock) || volume(shape.block) > kMostBlockThreads) {
    return refusal(Cause::shape, "a block cannot have ", shape.block, " threads; the limit is ",
                   kMostBlockThreads, ", and ", kLargestBlock[2], " along z");
  }
  if (!is_within(shape.grid, kLargestGrid)) {
    return refusal(Cause::shape, "a grid cannot have ", shape.grid, " blocks; the limit is ",
                   kLargestGrid);
  }
  return std::nullopt;
}

Verdict check_block(const DeviceModel& /*gpu*/, const KernelLimits& kernel,
                    const LaunchShape& shape) {
  const std::uint64_t threads = volume(shape.block);
  if (kernel.required_block != Dimensions{} && kernel.required_block != shape.block) {
    return refusal(Cause::kernel_limit, "the kernel requires a block of ", kernel.required_block);
  }
  if (kernel.most_threads != 0 && threads > kernel.most_threads) {
    return refusal(Cause::kernel_limit, "the launch needs ", threads,
                   " threads in a block, and the kernel's limit is ", kernel.most_threads);
  }
  if (const unsigned most = threads_with_registers(kernel.registers); threads > most) {
    return refusal(Cause::registers, "the kernel takes ", kernel.registers,
                   " registers a thread, so a block can have ", most, " threads and not ", threads,
                   "; use smaller blocks, or give the kernel __launch_bounds__(", threads, ")");
  }
  return std::nullopt;
}

Verdict check_shared(const DeviceModel& gpu, const KernelLimits& kernel, const LaunchShape& shape) {
  const unsigned most = gpu.most_block_shared_bytes();
  if (kernel.static_shared > most || shape.dynamic_shared > most - kernel.static_shared) {
    return refusal(Cause::kernel_limit, "the launch needs ", kernel.static_shared, " static and ",
                   shape.dynamic_shared, " dynamic bytes of shared memory, and the limit of the ",
                   gpu, " is ", most);
  }
  if (shape.dynamic_shared > kernel.most_dynamic_shared) {
    return refusal(Cause::kernel_limit, "the launch needs ", shape.dynamic_shared,
                   " bytes of dynamic shared memory, and the kernel's limit is ",
                   kernel.most_dynamic_shared,
                   "; raise it with cudaFuncAttributeMaxDynamicSharedMemorySize");
  }
  return std::nullopt;
}

Verdict check_cluster(const DeviceModel& gpu, const KernelLimits& kernel,
                      const LaunchShape& shape) {
  const Dimensions& cluster = shape.cluster;
  if (kernel.required_cluster != Dimensions{} && kernel.required_cluster != cluster) {
    return refusal(Cause::cluster, "the kernel requires a cluster of ", kernel.required_cluster);
  }
  if (cluster == Dimensions{}) {
    if (!kernel.needs_cluster) return std::nullopt;
    return refusal(Cause::cluster, "the kernel must be launched with a cluster size");
  }
  for (std::size_t axis = 0; axis < cluster.size(); ++axis) {
    if (cluster[axis] != 0 && shape.grid[axis] % cluster[axis] == 0) continue;
    return refusal(Cause::cluster, "a grid of ", shape.grid, " cannot have clusters of ", cluster,
                   "; they must divide it");
  }
  const std::uint64_t blocks = volume(cluster);
  if (blocks > gpu.most_cluster_blocks) {
    return refusal(Cause::cluster, "the launch needs ", blocks,
                   " blocks in a cluster, and the limit of the ", gpu, " is ",
                   gpu.most_cluster_blocks);
  }
  const unsigned most =
      kernel.most_cluster_blocks != 0 ? kernel.most_cluster_blocks : gpu.most_cluster_blocks;
  if (blocks > most) {
    return refusal(Cause::cluster, "the launch needs ", blocks,
                   " blocks in a cluster, and the kernel's limit is ", most);
  }
  if (blocks > largest_cluster(gpu, kernel)) {
    return refusal(Cause::cluster, "a cluster of more than ", kPortableClusterBlocks,
                   " blocks needs cudaFuncAttributeNonPortableClusterSizeAllowed");
  }
  return std::nullopt;
}

Verdict check_cooperation(const DeviceModel& gpu, const KernelLimits& kernel,
                          const LaunchShape& shape) {
  if (!shape.cooperative) return std::nullopt;
  const unsigned most =
      gpu.multiprocessors *
      blocks_per_multiprocessor(gpu, kernel, volume(shape.block), shape.dynamic_shared);
  if (volume(shape.grid) <= most) return std::nullopt;
  return refusal(Cause::cooperation, "the launch needs ", volume(shape.grid),
                 " blocks at once, and the ", gpu, " holds ", most, " of them");
}

}  // namespace

std::uint64_t volume(const Dimensions& size) {
  std::uint64_t product = 0;
  const bool overflows =
      __builtin_mul_overflow(std::uint64_t{size[0]} * size[1], size[2], &product);
  return overflows ? ~std::uint64_t{0} : product;
}

bool depends_on_registers(const KernelLimits& kernel, const LaunchShape& shape) {
  // The compiler makes a kernel fit its own bounds.
  return shape.cooperative || (kernel.most_threads == 0 &&
                               volume(shape.block) > threads_with_registers(kMostThreadRegisters));
}

std::optional<LaunchRefusal> check_launch(const DeviceModel& gpu, const KernelLimits& kernel,
                                          const LaunchShape& shape) {
  for (const auto rule :
       {check_shape, check_block, check_shared, check_cluster, check_cooperation}) {
    if (Verdict verdict = rule(gpu, kernel, shape)) return verdict;
  }
  return std::nullopt;
}

unsigned largest_cluster(const DeviceModel& gpu, const KernelLimits& kernel) {
  return kernel.allows_large_clusters ? gpu.most_cluster_blocks
                                      : std::min(gpu.most_cluster_blocks, kPortableClusterBlocks);
}

}  // namespace warpstep::model
