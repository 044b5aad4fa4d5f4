// Compares one access with the cells of a region.
#pragma once

#include <span>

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
    return clears_plane(cells_.writes.first, run) &&
           (!writes_ || clears_planes(cells_.reads, run)) &&
           (cells_.is_plain(least_) || clears_others(run));
  }

  void prefetch(const AccessPattern& pattern) const {
    cells_.prefetch(cells_.writes, pattern, pattern.lanes);
    cells_.prefetch(cells_.reads, pattern, pattern.lanes);
  }
  void check(std::uint64_t index, unsigned lane) {
    check(cells_.at(cells_.writes.first, index, least_), index, lane);
    if (writes_) check_planes(cells_.reads, index, lane);
    if (!cells_.is_plain(least_)) check_others(index, lane);
  }

 private:
  [[gnu::always_inline]] bool clears_plane(const Plane& plane, const Run& run) {
    return Cells::is_stale(plane, run.index, least_) || clears(plane, run);
  }
  [[gnu::always_inline]] bool clears_planes(const Track& track, const Run& run) {
    return clears_plane(track.first, run) && clears_plane(track.second, run);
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

  [[gnu::always_inline]] void check_planes(const Track& track, std::uint64_t index, unsigned lane) {
    check(cells_.at(track.first, index, least_), index, lane);
    check(cells_.at(track.second, index, least_), index, lane);
  }

  [[gnu::always_inline]] void check(Cell cell, std::uint64_t index, unsigned lane) {
    if (cell < least_ || (lane_of(cell) == lane && clocked_.continues(table_.at(cell)))) return;
    if (!has_lane(harmless_lanes(cell), lane_of(cell)))
      check_lanes(without_lane(cell), lane_bit(lane_of(cell)), index, lane);
  }

  LaneMask harmless_lanes(Cell cell) {
    Verdict& verdict = verdicts_[(cell / kWarpSize + id_of(cell) * 4) % verdicts_.size()];
    if (verdict.cell != without_lane(cell)) {
      verdict = {without_lane(cell), clocked_.harmless_lanes(table_.at(cell))};
    }
    return verdict.harmless;
  }

  // For the strong accesses and the overflow.
  [[nodiscard]] bool clears_others(const Run& run);
  void check_others(std::uint64_t index, unsigned lane);
  [[nodiscard]] bool clears(const Overflow& more, const Run& run);
  void check(const Overflow& more, std::uint64_t index, unsigned lane);
  void check(const SpillList& list, std::uint64_t index, unsigned lane, const Summary* summary);
  /// The part of a list that may conflict in these columns.
  [[nodiscard]] std::span<const Spill> open_spills(const SpillList& list, std::uint32_t columns,
                                                   bool is_summary) const;

  /// For lanes of an earlier access that are not harmless. True if one of them conflicts.
  bool check_lanes(Cell cell, LaneMask lanes, std::uint64_t index, unsigned lane,
                   const Summary* summary = nullptr);
  /// Whether the lane comes after a strong read that has seen this strong write.
  [[nodiscard]] bool is_observed(Cell write, std::uint64_t index, unsigned lane) const;
  [[nodiscard]] bool is_written_by_this_work(std::uint64_t index) const;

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
  std::array<Verdict, 8> verdicts_;
};

}  // namespace warpstep::checks
