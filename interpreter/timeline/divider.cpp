#include "interpreter/timeline/divider.hpp"

#include <algorithm>

#include "interpreter/memory/address_map.hpp"
#include "interpreter/timeline/indexer.hpp"

namespace warpstep::timeline {
namespace {

/// A part with several blocks can be divided again.
constexpr std::uint64_t kMostDivisions = 64;
/// Enough for the rows of a tile.
constexpr std::size_t kMostRangesInPart = 64;

bool may_have_aliases(const Footprint& footprint) {
  return std::ranges::any_of(footprint.ranges(), [](Range range) {
    return range.overlaps(Range::of(kReservationArena, kArenaSize));
  });
}

}  // namespace

Divider::Divider(const Machine& machine, const Piece& piece, WorkId grid)
    : machine_(machine),
      whole_(piece),
      grid_(grid),
      last_block_(machine.state.grids.at(grid).finished_blocks + piece.shape->blocks),
      first_block_(last_block_ - piece.shape->blocks),
      begin_(piece.begin) {}

bool Divider::can_divide(const Shape& shape) {
  return shape.parts.empty() && !shape.is_indivisible && !may_have_aliases(shape.reads) &&
         !may_have_aliases(shape.writes);
}

void Divider::note(const MemoryAccess& access) {
  each_range(access, [&](Range range) {
    if (access.mode.kind != AccessKind::store) reads_.add(range);
    if (access.mode.kind != AccessKind::load) writes_.add(range);
  });
}

void Divider::after_move() {
  const DeviceState& state = machine_.state;
  const Instant now = machine_.now();
  if (!state.resident.empty() || now.position == begin_.position) return;
  const auto grid = state.grids.find(grid_);
  const bool has_ended = grid == state.grids.end();
  const std::uint64_t end = has_ended ? last_block_ : grid->second.finished_blocks;
  if (end != last_block_ &&
      (!is_at_gap(grid->second) || (end - first_block_) * kMostDivisions < whole_.shape->blocks)) {
    return;
  }
  parts_.push_back({now.position - begin_.position, now.milestones - begin_.milestones,
                    end - first_block_, state.random_schedule, reads_.take(kMostRangesInPart),
                    writes_.take(kMostRangesInPart)});
  begin_ = now;
  first_block_ = end;
}

std::vector<Shape> Divider::parts() && {
  const bool adds_up = first_block_ == last_block_ && begin_.position == whole_.end() &&
                       begin_.milestones == whole_.after().milestones;
  if (!adds_up) parts_.clear();
  return std::move(parts_);
}

}  // namespace warpstep::timeline
