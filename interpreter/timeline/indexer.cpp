#include "interpreter/timeline/indexer.hpp"

#include <utility>

namespace warpstep::timeline {
namespace {

/// A search replays a few stretches of each launch, so it takes about this small a part of it.
constexpr std::uint64_t kStretchesInLaunch = 256;
/// Shorter ones would take longer to index than to run.
constexpr std::uint64_t kFewestStatements = 4096;

/// Its blocks have started in their turn, and all that have started have ended.
bool is_at_gap(const Grid& grid) {
  return grid.started_early.empty() &&
         grid.cursor * grid.launch().cluster.volume() == grid.finished_blocks;
}

}  // namespace

void Indexer::restart() {
  const DeviceState& state = machine_.state;
  begin_ = machine_.now();
  first_entry_ = log_.end_entry();
  ticks_ = grid_ = 0;
  must_cut_ = false;
  if (!state.resident.empty() || state.grids.size() != 1) return;
  const Grid& grid = state.grids.begin()->second;
  if (is_at_gap(grid)) grid_ = grid.id;
  cluster_stride_ = grid.cluster_stride;
  blocks_before_ = grid.finished_blocks;
  blocks_left_ = grid.launch().grid.volume() - blocks_before_;
}

Leap Indexer::leap() const {
  const DeviceState& state = machine_.state;
  const auto grid = state.grids.find(grid_);
  const bool has_ended = grid == state.grids.end();
  if (grid_ == 0 || !state.resident.empty() ||
      (!has_ended && (!is_at_gap(grid->second) || grid->second.cluster_stride != cluster_stride_)))
    return {};
  return {grid_, has_ended ? blocks_left_ : grid->second.finished_blocks - blocks_before_,
          state.milestones, state.random_schedule};
}

void Indexer::cut() {
  const std::uint64_t end = machine_.environment.position;
  if (end != begin_.position) {
    const Stretch& made =
        log_.stretches.emplace_back(Stretch{begin_, end, first_entry_, reads.take(), writes.take(),
                                            leap(), end - begin_.position > ticks_});
    log_.range_count += made.reads.ranges().size() + made.writes.ranges().size();
  }
  restart();
}

bool Indexer::is_long_enough(const Grid& grid, std::uint64_t more) const {
  return machine_.environment.position - begin_.position >= kFewestStatements &&
         (grid.id != grid_ || (grid.finished_blocks + more - blocks_before_) * kStretchesInLaunch >=
                                  blocks_before_ + blocks_left_);
}

void Indexer::cut_if_due() {
  const DeviceState& state = machine_.state;
  if (must_cut_ || (state.resident.empty() && !state.grids.empty() &&
                    is_long_enough(state.grids.begin()->second, 0))) {
    cut();
  }
}

}  // namespace warpstep::timeline
