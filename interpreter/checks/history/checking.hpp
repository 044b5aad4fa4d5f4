// Compares one access with the cells of a region.
#pragma once

#include "interpreter/checks/history/access_table.hpp"
#include "interpreter/checks/history/cells.hpp"
#include "interpreter/checks/history/conflict.hpp"

namespace warpstep::checks {

class Checking {
 public:
  /// Accesses below `floor` come before this one.
  Checking(const Cells& cells, const AccessTable& table, const ClockedAccess& clocked,
           AccessId floor, std::vector<Conflict>& conflicts)
      : cells_(cells),
        table_(table),
        clocked_(clocked),
        conflicts_(conflicts),
        least_(first_cell(floor)),
        writes_(clocked.access.writes()) {}

  /// True if nothing conflicts with a run in one line. If not, its granules need checking one by
  /// one.
  [[nodiscard]] bool clears(const Run& run) {
    return clears(cells_.writes, run) && (!writes_ || clears(cells_.reads, run));
  }

  void prefetch(const AccessPattern& pattern) const {
    cells_.prefetch(cells_.writes, pattern, pattern.lanes);
    cells_.prefetch(cells_.reads, pattern, pattern.lanes);
  }
  void check(std::uint64_t index, unsigned lane) {
    check(cells_.writes, index, lane);
    if (writes_) check(cells_.reads, index, lane);
  }

 private:
  [[gnu::always_inline]] bool clears(const Track& track, const Run& run) {
    const auto clears_plane = [&](const Plane& plane) {
      return Cells::is_stale(plane, run.index, least_) || clears(plane, run);
    };
    return clears_plane(track.first) && clears_plane(track.second) &&
           (track.more.empty() || Cells::is_stale(track.second, run.index, least_));
  }

  bool clears(const Plane& plane, Run run) {
    while (true) {
      const Run earlier = cells_.run_at(plane, run, least_);
      if (earlier.first != 0 && !clears(earlier, run)) return false;
      if (earlier.count == run.count) return true;
      run.drop(earlier.count);
    }
  }

  bool clears(const Run& earlier, const Run& run) {
    const bool in_step =
        earlier.spread == run.spread && lane_of(earlier.first) == lane_of(run.first);
    return (in_step && clocked_.continues(table_.at(earlier.first))) ||
           harmless_lanes(earlier.first) == kAllLanes;
  }

  [[gnu::always_inline]] void check(const Track& track, std::uint64_t index, unsigned lane) {
    check(cells_.at(track.first, index, least_), index, lane, &track == &cells_.writes);
    if (Cells::is_stale(track.second, index, least_)) return;
    check(cells_.at(track.second, index, least_), index, lane, false);
    if (track.more.empty()) return;
    if (const auto more = track.more.find(index); more != track.more.end()) {
      for (const Cell cell : more->second) check(cell, index, lane, false);
    }
  }

  [[gnu::always_inline]] void check(Cell cell, std::uint64_t index, unsigned lane,
                                    bool wrote_last) {
    if (cell >= least_ && !has_lane(harmless_lanes(cell), lane_of(cell))) {
      check_lanes(cell, index, lane, wrote_last);
    }
  }

  LaneMask harmless_lanes(Cell cell) {
    Verdict& verdict = verdicts_[(id_of(cell) + warp_of(cell)) % verdicts_.size()];
    if (verdict.cell != without_lane(cell)) {
      verdict = {without_lane(cell), clocked_.harmless_lanes(table_.at(cell))};
    }
    return verdict.harmless;
  }

  void check_lanes(Cell cell, std::uint64_t index, unsigned lane, bool wrote_last) {
    const Access earlier = table_.at(cell);
    if (clocked_.comes_after(earlier, lane_of(cell), lane)) return;
    // One for each lane and site is enough, and bounds the list when two long copies overlap.
    for (auto seen = conflicts_.rbegin(); seen != conflicts_.rend() && seen->lane == lane; ++seen) {
      if (seen->earlier.site == earlier.site && seen->earlier.actor == earlier.actor) return;
    }
    conflicts_.push_back({.earlier = earlier,
                          .earlier_position = table_.position_of(cell),
                          .earlier_lane = lane_of(cell),
                          .lane = lane,
                          .offset = index << cells_.shift(),
                          .wrote_last = wrote_last});
  }

  struct Verdict {
    Cell cell = 0;
    LaneMask harmless = 0;
  };

  const Cells& cells_;
  const AccessTable& table_;
  const ClockedAccess& clocked_;
  std::vector<Conflict>& conflicts_;
  Cell least_;
  bool writes_;
  std::array<Verdict, 4> verdicts_;
};

}  // namespace warpstep::checks
