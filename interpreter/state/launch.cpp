#include "interpreter/state/launch.hpp"

#include <fmt/core.h>

namespace warpstep {

std::optional<std::string> launch_problem(const Launch& launch) {
  constexpr std::uint32_t kMostSharedBytes = 232'448;
  const auto within = [](Dim3 size, Dim3 most) {
    return size.x - 1 < most.x && size.y - 1 < most.y && size.z - 1 < most.z;
  };
  if (!within(launch.block, {1024, 1024, 64}) || launch.block.volume() > 1024) {
    return fmt::format("a block cannot have {} threads; the limit is 1024, and 64 along z",
                       to_string(launch.block));
  }
  if (!within(launch.grid, {0x7fffffff, 65535, 65535})) {
    return fmt::format("a grid cannot have {} blocks; the limit is (2147483647,65535,65535)",
                       to_string(launch.grid));
  }
  const Dim3 cluster = launch.cluster;
  if (!within(cluster, {16, 16, 16}) || cluster.volume() > 16 || launch.grid.x % cluster.x != 0 ||
      launch.grid.y % cluster.y != 0 || launch.grid.z % cluster.z != 0) {
    return fmt::format(
        "a grid of {} cannot have clusters of {}; they must divide it, and hold at most 16 blocks",
        to_string(launch.grid), to_string(cluster));
  }
  if (launch.kernel.entry.function().bounds.blocks_are_clusters) {
    return ".blocksareclusters is not supported: give the kernel __cluster_dims__ instead of a "
           "second tuple in __block_size__";
  }
  if (launch.dynamic_shared_bytes > kMostSharedBytes) {
    return fmt::format("a block cannot have {} bytes of shared memory",
                       launch.dynamic_shared_bytes);
  }
  if (launch.arguments.size() < parameter_offsets(launch.kernel.entry.function()).back()) {
    return "the kernel's arguments are incomplete";
  }
  return std::nullopt;
}

}  // namespace warpstep
