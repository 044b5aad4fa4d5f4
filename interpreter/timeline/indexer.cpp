#include "interpreter/timeline/indexer.hpp"

#include <utility>

namespace warpstep::timeline {
namespace {

/// Shorter ones would take longer to index than to run.
constexpr std::uint64_t kFewestStatements = 4096;

}  // namespace

bool is_at_gap(const Grid& grid) {
  return grid.started_early.empty() &&
         grid.cursor * grid.launch().cluster.volume() == grid.finished_blocks;
}

void Indexer::restart() {
  const DeviceState& state = machine_.state;
  begin_ = machine_.now();
  first_entry_ = log_.end_entry();
  ticks_ = grid_ = digest_ = 0;
  must_cut_ = false;
  if (!state.resident.empty() || state.grids.size() != 1) return;
  // What a debugger has assigned here belongs to no block.
  if (!writes.is_empty()) return;
  const Grid& grid = state.grids.begin()->second;
  if (is_at_gap(grid)) grid_ = grid.id;
  cluster_stride_ = grid.cluster_stride;
  blocks_before_ = grid.finished_blocks;
  blocks_left_ = grid.launch().grid.volume() - blocks_before_;
}

std::uint64_t Indexer::blocks_in_leap() const {
  const DeviceState& state = machine_.state;
  const auto grid = state.grids.find(grid_);
  const bool has_ended = grid == state.grids.end();
  if (grid_ == 0 || !state.resident.empty() ||
      (!has_ended && (!is_at_gap(grid->second) || grid->second.cluster_stride != cluster_stride_)))
    return 0;
  return has_ended ? blocks_left_ : grid->second.finished_blocks - blocks_before_;
}

void Indexer::cut() {
  const Instant now = machine_.now();
  if (now.position != begin_.position) {
    Shape shape{now.position - begin_.position,
                now.milestones - begin_.milestones,
                blocks_in_leap(),
                machine_.state.random_schedule,
                reads.take(),
                writes.take()};
    // A seed gives each launch a schedule of its own.
    if (shape.blocks != 0 && machine_.environment.random_schedule == nullptr) {
      add_to_digest(shape.length, shape.blocks);
      shape.digest = digest_;
    }
    const Stretch stretch{begin_, nullptr, first_entry_, shape.blocks != 0 ? grid_ : 0,
                          shape.length > ticks_};
    log_.index.append(stretch, std::move(shape));
  }
  restart();
}

bool Indexer::is_long_enough(const Grid& grid, std::uint64_t more) const {
  if (machine_.environment.position - begin_.position < kFewestStatements) return false;
  // Cuts fall on the same blocks in each launch, so that launches can share their parts.
  const std::uint64_t step = (blocks_before_ + blocks_left_ - 1) / Index::kPartsInLaunch + 1;
  return grid.id != grid_ || (grid.finished_blocks + more) / step != blocks_before_ / step;
}

bool Indexer::cut_if_due() {
  const DeviceState& state = machine_.state;
  const std::uint64_t length = machine_.environment.position - begin_.position;
  if (length != 0) {
    add_to_digest(length, (state.milestones - begin_.milestones) << 32 | state.resident.size());
  }
  const bool is_due = must_cut_ || (state.resident.empty() && !state.grids.empty() &&
                                    is_long_enough(state.grids.begin()->second, 0));
  if (is_due) cut();
  return is_due && length != 0;
}

}  // namespace warpstep::timeline
