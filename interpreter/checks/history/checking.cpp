#include "interpreter/checks/history/checking.hpp"

#include <algorithm>

namespace warpstep::checks {
namespace {

/// After a conflict, so many more spills are tried for other sites.
constexpr unsigned kSpillsAfterConflict = 32;
/// A thread's own spills are among the latest, if other threads' cannot conflict.
constexpr std::size_t kRecentVolatiles = 64;
constexpr std::size_t kRecentObservers = 4096;

std::span<const Spill> latest(const SpillList& list, std::size_t count) {
  return std::span(list.spills).last(std::min(count, list.spills.size()));
}

bool covers(const Summary& summary, const Run& run) {
  const auto found = summary.columns.find(run.index / kCellsInLine);
  return found != summary.columns.end() && (found->second & run.columns()) != 0;
}

}  // namespace

std::span<const Spill> Checking::open_spills(const SpillList& list, std::uint32_t columns,
                                             bool is_summary) const {
  const Access& access = clocked_.access;
  if (access.is_strong()) {
    const bool is_one_device = !list.has_several_works || !clocked_.works->spans_devices();
    if ((is_one_device || std::min(list.weakest.strength, access.strength) > Strength::gpu) &&
        clocked_.is_atomic_with(list.weakest)) {
      return latest(list, access.strength == Strength::is_volatile ? kRecentVolatiles : 0);
    }
    return list.tail_with(columns);
  }
  const std::span<const Spill> tail = list.tail_with(columns);
  // A write empties its part of a list, but these can be met again and again.
  if (tail.size() <= SpillList::kShort || (writes_ && !is_summary)) return tail;
  ClockedAccess block = clocked_;
  block.syncs = {block.syncs.block};
  const Access manner{.time = block.syncs.block,
                      .work = access.work,
                      .block = access.block,
                      .kind = access.kind,
                      .actor = access.actor,
                      .via = access.via};
  SpillList::Cleared& cleared = list.cleared;
  if (cleared.access != manner || !cleared.common.is(*clocked_.common))
    cleared = {*clocked_.common, manner};
  for (; cleared.count < list.spills.size(); ++cleared.count) {
    const Spill& spill = list.spills[cleared.count];
    if (spill.cell >= least_ && (spill.lanes & ~block.harmless_lanes(table_.at(spill.cell))) != 0)
      break;
  }
  return std::span(list.spills).subspan(cleared.count);
}

bool Checking::clears(const Overflow& more, const Run& run) {
  if (more.newest() < least_) return true;
  const std::uint32_t columns = run.columns();
  const auto clears_list = [&](const SpillList& list, bool is_summary) {
    const std::span<const Spill> spills = open_spills(list, columns, is_summary);
    return std::all_of(spills.rbegin(), spills.rend(), [&](const Spill& spill) {
      return (spill.columns & columns) == 0 || spill.cell < least_ ||
             (spill.lanes & ~harmless_lanes(spill.cell)) == 0;
    });
  };
  for (const auto& [key, summary] : more.summaries()) {
    if (covers(summary, run) && !clears_list(summary.threads, true)) return false;
  }
  const SpillList* list = more.list_of(run.index / kCellsInLine);
  return list == nullptr || clears_list(*list, false);
}

bool Checking::clears_others(const Run& run) {
  if (!clears_planes(cells_.strong_writes, run) || !clears(cells_.strong_writes.more, run))
    return false;
  return !writes_ || (clears_planes(cells_.strong_reads, run) &&
                      clears(cells_.strong_reads.more, run) && clears(cells_.reads.more, run));
}

void Checking::check(const SpillList& list, std::uint64_t index, unsigned lane,
                     const Summary* summary) {
  const unsigned column = index % kCellsInLine;
  const std::span<const Spill> spills = open_spills(list, 1U << column, summary != nullptr);
  std::optional<unsigned> tries_left;
  for (auto spill = spills.rbegin(); spill != spills.rend() && tries_left != 0U; ++spill) {
    if ((spill->columns >> column & 1) == 0 || spill->cell < least_) continue;
    if (tries_left) --*tries_left;
    const LaneMask lanes = spill->lanes_at(column) & ~harmless_lanes(spill->cell);
    if (lanes != 0 && check_lanes(spill->cell, lanes, index, lane, summary) && !tries_left)
      tries_left = kSpillsAfterConflict;
  }
}

void Checking::check(const Overflow& more, std::uint64_t index, unsigned lane) {
  if (more.newest() < least_) return;
  if (const SpillList* list = more.list_of(index / kCellsInLine))
    check(*list, index, lane, nullptr);
  for (const auto& [key, summary] : more.summaries()) {
    if (covers(summary, {index, 1})) check(summary.threads, index, lane, &summary);
  }
}

void Checking::check_others(std::uint64_t index, unsigned lane) {
  check_planes(cells_.strong_writes, index, lane);
  const Overflow& more = cells_.strong_writes.more;
  // Looking for an observer takes longer than finding that no spill can conflict.
  const auto may_conflict = [&] {
    const SpillList* list = more.list_of(index / kCellsInLine);
    return !more.summaries().empty() ||
           (list != nullptr && !open_spills(*list, Run{index, 1}.columns(), false).empty());
  };
  if (more.newest() >= least_ && may_conflict() && !is_observed(more.newest(), index, lane))
    check(more, index, lane);
  if (!writes_) return;
  check_planes(cells_.strong_reads, index, lane);
  check(cells_.strong_reads.more, index, lane);
  check(cells_.reads.more, index, lane);
}

bool Checking::is_observed(Cell write, std::uint64_t index, unsigned lane) const {
  const auto comes_after = [&](Cell cell, LaneMask lanes) {
    const Access read = table_.at(cell);
    return (lanes & (clocked_.lanes_before_all(read) | clocked_.lanes_before(read, lane))) != 0;
  };
  const Cell last = cells_.at(cells_.strong_writes.first, index, least_);
  if (last >= least_ && table_.at(last).observes &&
      comes_after(last, clocked_.shuffles_lanes ? kAllLanes : lane_bit(lane_of(last)))) {
    return true;
  }
  const Track& reads = cells_.strong_reads;
  for (const Plane* plane : {&reads.first, &reads.second}) {
    const Cell cell = cells_.at(*plane, index, least_);
    if (id_of(cell) > id_of(write) && comes_after(cell, lane_bit(lane_of(cell)))) return true;
  }
  const SpillList* list = reads.more.list_of(index / kCellsInLine);
  if (list == nullptr) return false;
  const unsigned column = index % kCellsInLine;
  const std::span<const Spill> spills = latest(*list, kRecentObservers);
  return std::any_of(spills.rbegin(), spills.rend(), [&](const Spill& spill) {
    return (spill.columns >> column & 1) != 0 && id_of(spill.cell) > id_of(write) &&
           comes_after(spill.cell, spill.lanes_at(column));
  });
}

bool Checking::is_written_by_this_work(std::uint64_t index) const {
  const auto holds_write = [&](const Track& track) {
    const Cell cell = cells_.at(track.first, index, least_);
    return cell >= least_ && table_.at(cell).work == clocked_.access.work;
  };
  return holds_write(cells_.writes) || holds_write(cells_.strong_writes);
}

bool Checking::check_lanes(Cell cell, LaneMask lanes, std::uint64_t index, unsigned lane,
                           const Summary* summary) {
  Access earlier = table_.at(cell);
  lanes &= ~clocked_.lanes_before(earlier, lane);
  if (lanes == 0) return false;
  if (earlier.is_strong() && earlier.writes() && is_observed(cell, index, lane)) return false;
  // The first write was compared with the read-only load, and this one is compared with that.
  if (earlier.via == Via::read_only && earlier.work == clocked_.access.work &&
      !clocked_.access.is_strong() && is_written_by_this_work(index)) {
    return false;
  }
  const bool is_doubtful = earlier.is_uncertain || (summary != nullptr && !summary->is_exact);
  // One for each lane and site is enough, and bounds the list when two long copies overlap.
  for (auto seen = conflicts_.rbegin(); seen != conflicts_.rend() && seen->lane == lane; ++seen) {
    if (seen->earlier.site == earlier.site && seen->earlier.actor == earlier.actor &&
        (is_doubtful || !seen->is_doubtful)) {
      return true;
    }
  }
  if (summary != nullptr) earlier.block = Access::kSomeBlock;
  const Cell last_strong = cells_.at(cells_.strong_writes.first, index, least_);
  const Cell last =
      last_strong >= least_ ? last_strong : cells_.at(cells_.writes.first, index, least_);
  conflicts_.push_back({.earlier = earlier,
                        .earlier_position = table_.position_of(cell),
                        .earlier_lane = lowest_lane(lanes),
                        .lane = lane,
                        .offset = index << cells_.shift(),
                        .wrote_last = without_lane(last) == cell,
                        .is_doubtful = is_doubtful,
                        .cause = clocked_.cause_of_race(earlier, lowest_lane(lanes), lane)});
  return true;
}

}  // namespace warpstep::checks
