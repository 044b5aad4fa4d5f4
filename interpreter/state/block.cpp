#include "interpreter/state/block.hpp"

#include <algorithm>

namespace warpstep {
namespace {

Dim3 divided(Dim3 a, Dim3 b) { return {a.x / b.x, a.y / b.y, a.z / b.z}; }

}  // namespace

std::uint64_t Grid::cluster_count() const {
  return divided(launch().grid, launch().cluster).volume();
}

std::uint64_t Grid::cluster_at(std::uint64_t turn) const {
  if (cluster_stride == 1 && first_cluster == 0) return turn;
  const std::uint64_t start = turn / shuffle_window * shuffle_window;
  const std::uint64_t size = std::min(shuffle_window, cluster_count() - start);
  return start + (first_cluster + (turn - start) * cluster_stride) % size;
}

std::uint64_t Grid::cluster_of(Dim3 block) const {
  return divided(launch().grid, launch().cluster).place_of(divided(block, launch().cluster));
}

Dim3 Grid::block_in(std::uint64_t cluster, std::uint32_t rank) const {
  const Dim3 size = launch().cluster;
  if (size == Dim3{}) return launch().grid.index_at(cluster);
  const Dim3 outer = divided(launch().grid, size).index_at(cluster);
  const Dim3 inner = size.index_at(rank);
  return {outer.x * size.x + inner.x, outer.y * size.y + inner.y, outer.z * size.z + inner.z};
}

bool Grid::has_started(Dim3 block) const {
  const std::uint64_t cluster = cluster_of(block);
  const std::uint64_t start = cluster / shuffle_window * shuffle_window;
  if (cursor >= start + shuffle_window || started_early.contains(cluster)) return true;
  for (std::uint64_t turn = start; turn < cursor; ++turn) {
    if (cluster_at(turn) == cluster) return true;
  }
  return false;
}

}  // namespace warpstep
