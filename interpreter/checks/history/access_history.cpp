#include "interpreter/checks/history/access_history.hpp"

#include "interpreter/checks/history/checking.hpp"

namespace warpstep::checks {
namespace {

constexpr std::uint32_t kLeastAccessRoom = 256;
/// Ids start again when forgotten accesses have used so many.
constexpr AccessId kMostForgottenIds = kAccessIdLimit / 8;
constexpr std::uint32_t kMostAccessRoom = kAccessIdLimit - kMostForgottenIds - 1;

/// A history's share, for its lines too. With the memory itself and the map of its defined bytes,
/// that makes about 5 bytes for each that is touched.
constexpr std::uint64_t kShareForEachLineOfBytes = 120;
constexpr std::uint64_t kLeastShare = 16384;
/// Four planes and the saturation of the reads.
constexpr std::uint64_t kFixedBytesForEachLine = 4 * sizeof(Line) + sizeof(std::uint32_t);

constexpr std::size_t kSpillsForEachLine = 24;

/// So many cells settle at a time, while their rows are still in the cache.
constexpr std::size_t kWaitingBatch = 3072;

/// Shared memory is small, and its rows are soon written again.
constexpr std::size_t kOpenRowsWithoutBudget = 1024;
/// Lanes that make more runs than this are quicker taken one by one.
constexpr unsigned kMostRuns = 4;

bool has_few_runs(LaneMask starts) {
  for (unsigned run = 0; run < kMostRuns; ++run) starts &= starts - 1;
  return starts == 0;
}

[[gnu::noinline]] void record_granules(const Run& run, Recording& recording, Checking& checking) {
  for (std::uint64_t index = run.index; index < run.end(); ++index) {
    const unsigned lane = lane_of(run.cell_at(index));
    checking.check(index, lane);
    recording.record(index, lane);
  }
}

[[gnu::always_inline]] inline void record_run(Run run, Recording& recording, Checking* checking) {
  while (true) {
    const Run head = run.head_in_line();
    if (checking == nullptr || checking->clears(head)) {
      recording.record(head);
    } else {
      record_granules(head, recording, *checking);
    }
    if (head.count == run.count) return;
    run.drop(head.count);
  }
}

/// For lanes that all touch the same bytes, and cannot race with each other. False if they may race
/// with anything else.
bool record_alike(const Entry& entry, const AccessPattern& pattern, unsigned shift,
                  Recording& recording, Checking* checking) {
  const std::uint32_t granules = pattern.size >> shift;
  const std::uint64_t first = pattern.first_offset() >> shift;
  for (std::uint64_t index = first; checking != nullptr && index < first + granules; ++index) {
    // What clears two lanes does not do so by being their own.
    for (const unsigned lane : {lowest_lane(pattern.lanes), highest_lane(pattern.lanes)}) {
      if (!checking->clears({index, 1, entry.cell + lane})) return false;
    }
  }
  AccessPattern part = pattern;
  for (std::uint32_t done = 0; done < granules; ++done, part.origin += std::uint64_t{1} << shift)
    recording.record_scattered(part);
  return true;
}

/// Lanes of any size, in any order.
[[gnu::noinline]] void record_lanes(const Entry& entry, const AccessPattern& pattern,
                                    unsigned shift, Recording& recording, Checking* checking) {
  const std::uint32_t granules = pattern.size >> shift;
  if (granules == 1 && checking == nullptr) return recording.record_scattered(pattern);
  if (!entry.may_collide && pattern.is_uniform() &&
      record_alike(entry, pattern, shift, recording, checking)) {
    return;
  }
  if (checking != nullptr) checking->prefetch(pattern);
  for (const unsigned lane : EachLane{pattern.lanes}) {
    const std::uint64_t index = pattern.offset(lane) >> shift;
    if (granules == 1) {
      checking->check(index, lane);
      recording.record(index, lane);
    } else {
      record_run({index, granules, entry.cell + lane, Run::kOneLane}, recording, checking);
    }
  }
}

/// Tells the conflicts between lanes of one instruction from those with an earlier turn of it.
void mark_simultaneous(const Access& access, const AccessPattern& pattern,
                       std::vector<Conflict>& conflicts) {
  for (Conflict& conflict : conflicts) {
    const unsigned other = conflict.earlier_lane;
    conflict.simultaneous = conflict.earlier == access && other < conflict.lane &&
                            has_lane(pattern.lanes, other) &&
                            conflict.offset - pattern.offset(other) < pattern.size;
  }
}

}  // namespace

AccessHistory::AccessHistory(std::uint64_t bytes, MemoryBudget* budget)
    : cells_(bytes, budget != nullptr ? Cells::kLeastOpenRows : kOpenRowsWithoutBudget),
      bytes_(bytes),
      budget_(budget),
      loan_(budget) {
  find_room();
}

void AccessHistory::forget() {
  table_.forget();
  if (is_coarse_ || loan_.is_taken() || table_.first_id() >= kMostForgottenIds) {
    *this = {bytes_, budget_};
    return;
  }
  cells_.forget_below(first_cell(table_.first_id()));
  deferred_lane_count_ = 0;
  deferred_ranges_.clear();
  held_ = 0;
  weakest_ = Strength::system;
  width_ = 0;
  has_mixed_widths_ = has_conflicted_ = false;
  floor_ = table_.first_id();
}

void AccessHistory::set_assumptions(const Assumptions& assumptions) {
  if (deferred_lane_count_ != 0) record_deferred();
  // What was atomic with everything on one GPU is not with a second.
  if (assumptions.universal > weakest_) newest_exposed_ = std::max(newest_exposed_, next_id() - 1);
  assumptions_ = assumptions;
  floor_ = std::max(assumptions.ordered_below, table_.first_id());
}

bool AccessHistory::find_room() {
  const std::uint64_t lines = cells_.lines_touched();
  // Enough accesses between two compactions to pay for the second.
  access_room_ = std::clamp<std::uint64_t>(2 * held_ + lines, kLeastAccessRoom, kMostAccessRoom);

  const std::uint64_t share =
      kLeastShare + lines * ((kShareForEachLineOfBytes << cells_.shift()) - kFixedBytesForEachLine);
  const std::uint64_t used = bytes_in_use();
  const std::uint64_t wanted = used + used / 8;
  const std::uint64_t held = std::max(wanted, cells_.peak_row_bytes());
  const std::uint64_t room = share + loan_.resize(held - std::min(held, share));
  byte_room_ = std::max(room, wanted);
  return used <= room;
}

void AccessHistory::make_room(std::span<AccessId* const> ids, const IsRetired& is_retired) {
  const auto has_room = [&] { return find_room() && table_.size() < access_room_; };
  if (is_coarse_) settle(is_retired);
  if (has_room()) return;
  if (!is_coarse_) {
    cells_.close_rows();
    if (has_room()) return;
    compact(ids, nullptr);
    if (find_room() && table_.size() < kAccessIdLimit / 2) return;
  }
  compact(ids, &is_retired);
  settle(is_retired);
  find_room();
}

void AccessHistory::settle(const IsRetired& is_retired) {
  std::unordered_map<AccessId, Cell> stand_ins;
  cells_.settle([&](Cell cell) {
    const auto [entry, is_new] = stand_ins.try_emplace(id_of(cell));
    if (!is_new) return entry->second;
    const Access access = table_.at(cell);
    if (!access.in_kernel()) return entry->second = cell;
    if (!access.has_thread() || is_retired(access)) entry->second = table_.stand_in_for(cell);
    return entry->second;
  });
  waiting_room_ = kWaitingBatch + 2 * cells_.waiting();
}

void AccessHistory::compact(std::span<AccessId* const> ids, const IsRetired* is_retired) {
  record_deferred();
  is_coarse_ |= is_retired != nullptr;
  Renumbering renumbering(table_.first_id(), table_.size());
  cells_.mark_held(renumbering);
  table_.compact(renumbering, is_retired);
  cells_.renumber(renumbering, is_coarse_);
  for (AccessId* id : ids) *id = renumbering.boundary(*id);
  for (AccessId* id :
       {&newest_write_, &newest_exposed_, &newest_strong_read_, &newest_strong_write_, &floor_})
    *id = renumbering.boundary(*id);
  held_ = table_.size();
}

inline Entry AccessHistory::entry_for(const Access& access, Cell cell,
                                      const SyncTimes& syncs) const {
  // An access does not stand for an earlier one that is atomic with less, though it comes after it.
  const bool hides_some =
      access.is_strong() &&
      (has_mixed_widths_ || weakest_ < std::min(access.strength, assumptions_.universal));
  return {.cell = cell,
          .floor = hides_some ? table_.first_id() : floor_,
          .work = access.work,
          .syncs = syncs,
          .writes = access.writes(),
          .is_strong = access.is_strong(),
          .may_collide =
              access.writes() && (!access.is_strong() || access.strength == Strength::is_volatile),
          .grain = assumptions_.grain,
          .may_saturate = may_saturate(access),
          .works = assumptions_.works};
}

inline void AccessHistory::tidy_overflow(const Entry& entry) {
  Overflow& more = entry.track_in(cells_).more;
  if (!more.is_crowded()) return;
  const std::size_t most = (budget_ != nullptr ? *budget_ : MemoryBudget{}).most_spills +
                           kSpillsForEachLine * cells_.lines_touched();
  more.make_room(table_, {entry.works, table_.at(entry.cell)}, most);
}

void AccessHistory::record(const Entry& entry, const AccessPattern& pattern, Checking* checking) {
  if (pattern.size == 0) return;
  cells_.fit(pattern.alignment_bits);
  const unsigned shift = cells_.shift();
  Recording recording(cells_, table_, entry);
  const bool is_aligned = (pattern.alignment_bits & (pattern.size - 1)) == 0;
  const LaneMask starts = pattern.run_starts();
  if (!is_aligned || !has_few_runs(starts)) {
    record_lanes(entry, pattern, shift, recording, checking);
    return tidy_overflow(entry);
  }
  const unsigned spread = std::countr_zero(pattern.size) - shift;
  for (const unsigned lane : EachLane{starts}) {
    record_run(
        {pattern.offset(lane) >> shift, std::uint64_t{pattern.run_lanes(lane, starts)} << spread,
         entry.cell + lane, spread},
        recording, checking);
  }
  tidy_overflow(entry);
}

void AccessHistory::record(const Entry& entry, std::uint64_t offset, std::uint64_t length,
                           Checking* checking) {
  if (length == 0) return;
  const std::uint64_t end = offset + length;
  cells_.fit(offset | (end == bytes_ ? 0 : end));
  const std::uint64_t index = offset >> cells_.shift();
  const std::uint64_t last = (end - 1) >> cells_.shift();
  Recording recording(cells_, table_, entry);
  record_run({index, last - index + 1, entry.cell, Run::kOneLane}, recording, checking);
  tidy_overflow(entry);
}

void AccessHistory::record_deferred() {
  for (const DeferredRange& range : deferred_ranges_) {
    record(range.entry, range.offset, range.length, nullptr);
  }
  for (std::size_t index = 0; index < deferred_lane_count_; ++index) {
    DeferredLanes& lanes = deferred_lanes_[index];
    record(entry_for(table_.at(lanes.cell), lanes.cell, lanes.syncs), lanes.pattern.get(), nullptr);
  }
  deferred_ranges_.clear();
  deferred_lane_count_ = 0;
}

// Another thread's access since that write would have conflicted, as this one has not synchronised.
inline bool AccessHistory::owns_all(const ClockedAccess& clocked,
                                    const AccessPattern& pattern) const {
  const Access& access = clocked.access;
  const Cell least = first_cell(floor_);
  if (has_conflicted_ || pattern.is_consecutive || access.is_strong() ||
      access.actor != Actor::thread || access.via != Via::generic ||
      pattern.size != 1U << cells_.shift() || (pattern.alignment_bits & (pattern.size - 1)) != 0 ||
      !cells_.is_plain(least)) {
    return false;
  }
  const Cell last = cells_.common_to(cells_.writes.first, pattern, least);
  return last != 0 && clocked.continues(table_.at(last)) && table_.at(last).time == access.time;
}

void AccessHistory::add_harmless(const ClockedAccess& clocked, const AccessPattern& pattern) {
  const Cell cell = enter(clocked);
  if (is_whole_line(pattern) && record_line(clocked, cell, pattern.origin >> cells_.shift(), true))
    return;
  check_and_record(clocked, cell, pattern, nullptr);
}

void AccessHistory::check_and_record(const ClockedAccess& clocked, Cell cell,
                                     const AccessPattern& pattern,
                                     std::vector<Conflict>* conflicts) {
  const Entry entry = entry_for(clocked.access, cell, clocked.syncs);
  if (has_deferred() && (conflicts != nullptr || entry.writes)) {
    cells_.fit(pattern.alignment_bits);
    record_deferred();
  }
  if (conflicts == nullptr) return record(entry, pattern, nullptr);
  if (owns_all(clocked, pattern)) {
    Recording recording(cells_, table_, entry);
    entry.writes ? recording.replace_scattered(pattern) : recording.record_scattered(pattern);
    return tidy_overflow(entry);
  }
  Checking checking(cells_, table_, clocked, floor_, *conflicts);
  record(entry, pattern, &checking);
  if (conflicts->empty()) return;
  has_conflicted_ = true;
  mark_simultaneous(clocked.access, pattern, *conflicts);
}

void AccessHistory::add(const ClockedAccess& clocked, std::uint64_t offset, std::uint64_t length,
                        std::vector<Conflict>& conflicts) {
  const bool harmless = is_harmless(clocked.access);
  const Entry entry = entry_for(clocked.access, enter(clocked), clocked.syncs);
  if (!harmless) {
    record_deferred();
    Checking checking(cells_, table_, clocked, entry.floor, conflicts);
    record(entry, offset, length, &checking);
    has_conflicted_ |= !conflicts.empty();
    return;
  }
  // A copy that is repeated in a stream stands for its earlier turns.
  while (!deferred_ranges_.empty()) {
    const DeferredRange& last = deferred_ranges_.back();
    if (last.offset != offset || last.length != length || id_of(last.entry.cell) >= entry.floor ||
        last.entry.writes != entry.writes) {
      break;
    }
    deferred_ranges_.pop_back();
  }
  if (deferred_ranges_.size() == kMostDeferred) record_deferred();
  deferred_ranges_.push_back({entry, offset, length});
}

void AccessHistory::probe(const ClockedAccess& clocked, std::uint64_t offset,
                          std::vector<Conflict>& conflicts) {
  record_deferred();
  Checking(cells_, table_, clocked, table_.first_id(), conflicts)
      .check(offset >> cells_.shift(), 0);
}

}  // namespace warpstep::checks
