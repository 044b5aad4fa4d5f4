// The accesses to one region that a later one could still race with.
#pragma once

#include <span>
#include <vector>

#include "interpreter/checks/history/conflict.hpp"
#include "interpreter/checks/history/memory_budget.hpp"
#include "interpreter/checks/history/recording.hpp"

namespace warpstep::checks {

class Checking;

/// What the caller knows about all accesses to the region by one piece of work.
struct Assumptions {
  /// Accesses with lower ids come before this one.
  AccessId ordered_below = 0;
  /// Accesses of this strength or more are atomic with each other, volatile ones apart.
  Strength universal = Strength::system;
  Grain grain = Grain::groups;
  /// No other work has unordered accesses here.
  bool alone = false;
  /// A barrier is likely to make this access obsolete before anything conflicts with it.
  bool short_lived = false;
  /// For global memory.
  const WorkOrder* works = nullptr;
};

class AccessHistory {
 public:
  /// With a budget, the history keeps within a few times the bytes that are touched. Where it
  /// must, it then forgets which thread made a retired access.
  AccessHistory(std::uint64_t bytes, MemoryBudget* budget);

  /// Everything so far comes before everything that follows.
  void forget();
  /// For the accesses that follow.
  void set_assumptions(const Assumptions& assumptions);

  [[nodiscard]] Grain grain() const { return assumptions_.grain; }
  [[nodiscard]] AccessId next_id() const { return table_.next_id(); }
  /// Whether it is over its share of memory. If so, call make_room() before the next access.
  [[nodiscard]] bool is_crowded() const {
    return table_.size() >= access_room_ || bytes_in_use() >= byte_room_ ||
           (is_coarse_ && cells_.waiting() >= waiting_room_);
  }
  /// It may renumber the accesses, and then the given ids too.
  void make_room(std::span<AccessId* const> ids, const IsRetired& is_retired);
  /// Drops the accesses that no cell holds; with `is_retired`, also those accesses' threads.
  void compact(std::span<AccessId* const> ids, const IsRetired* is_retired);
  [[nodiscard]] std::uint64_t bytes_in_use() const {
    return table_.bytes_in_use() + cells_.row_bytes();
  }
  /// The latest access by this work that is still known. It names no warp.
  [[nodiscard]] const Access* latest_by(WorkId work) const { return table_.latest_by(work); }

  /// These record an access, and add what it races with to `conflicts`.
  [[gnu::always_inline]] void add(const ClockedAccess& clocked, const AccessPattern& pattern,
                                  std::vector<Conflict>& conflicts) {
    if (clocked.access.width != 0) note_width(clocked.access.width);
    const bool harmless = is_harmless(clocked.access);
    const Cell cell = enter(clocked);
    if (is_whole_line(pattern) &&
        record_line(clocked, cell, pattern.origin >> cells_.shift(), harmless)) {
      return;
    }
    if (!harmless || !assumptions_.short_lived) {
      return check_and_record(clocked, cell, pattern, harmless ? nullptr : &conflicts);
    }
    if (deferred_lane_count_ == kMostDeferred) record_deferred();
    deferred_lanes_.reach(deferred_lane_count_);
    DeferredLanes& deferred = deferred_lanes_[deferred_lane_count_++];
    deferred.pattern.keep(pattern);
    deferred.cell = cell;
    deferred.syncs = clocked.syncs;
  }
  void add(const ClockedAccess& clocked, std::uint64_t offset, std::uint64_t length,
           std::vector<Conflict>& conflicts);
  /// For a read that is known to race with nothing that it does not come before.
  void add_harmless(const ClockedAccess& clocked, const AccessPattern& pattern);
  /// Compares an access to one byte, without recording it.
  void probe(const ClockedAccess& clocked, std::uint64_t offset, std::vector<Conflict>& conflicts);

 private:
  // An access that cannot conflict with any before it need not enter the cells until one comes that
  // could conflict with it. Most reads of shared memory, and most copies, never do.
  struct DeferredLanes {
    SavedPattern pattern;
    Cell cell = 0;
    SyncTimes syncs;
  };
  struct DeferredRange {
    Entry entry;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
  };

  static constexpr std::size_t kMostDeferred = 2048;

  [[nodiscard]] bool is_universal(const Access& access) const {
    return access.strength >= assumptions_.universal && access.strength != Strength::is_volatile &&
           !has_mixed_widths_;
  }
  void note_width(std::uint8_t width) {
    has_mixed_widths_ |= width_ != 0 && width_ != width;
    width_ = width;
  }
  [[nodiscard]] bool may_saturate(const Access& access) const {
    if (!access.writes()) return !access.is_strong() && assumptions_.alone;
    // It takes the latest atomic to tell what a thread has observed.
    return access.kind == AccessKind::atomic && is_universal(access) && assumptions_.alone &&
           !access.observes && newest_strong_read_ < floor_;
  }
  /// Whether the access is known to conflict with nothing, wherever it lies.
  [[nodiscard, gnu::always_inline]] bool is_harmless(const Access& access) const {
    if (!access.writes() && newest_write_ < floor_) return true;
    if (newest_exposed_ < floor_ && is_universal(access)) return true;
    // A kernel's plain store can race with itself.
    return !access.in_kernel() && next_id() <= floor_;
  }
  [[gnu::always_inline]] Cell enter(const ClockedAccess& clocked) {
    const Access& access = clocked.access;
    const Cell cell = access.is_strong() ? enter_strong(clocked) : table_.enter(clocked);
    if (access.writes()) newest_write_ = std::max(newest_write_, id_of(cell));
    if (!is_universal(access)) newest_exposed_ = std::max(newest_exposed_, id_of(cell));
    return cell;
  }
  /// Of a strong read and a strong write, the later has the greater id.
  [[gnu::always_inline]] Cell enter_strong(const ClockedAccess& clocked) {
    const bool writes = clocked.access.writes();
    const Cell cell = table_.enter(clocked, writes ? newest_strong_read_ : newest_strong_write_);
    AccessId& newest = writes ? newest_strong_write_ : newest_strong_read_;
    newest = std::max(newest, id_of(cell));
    weakest_ = std::min(weakest_, clocked.access.strength);
    return cell;
  }
  [[nodiscard]] bool has_deferred() const {
    return deferred_lane_count_ != 0 || !deferred_ranges_.empty();
  }

  [[nodiscard, gnu::always_inline]] bool is_whole_line(const AccessPattern& pattern) const {
    const std::uint32_t granule = 1U << cells_.shift();
    return pattern.is_consecutive && pattern.lanes == kAllLanes && pattern.size == granule &&
           (pattern.origin & (granule * kCellsInLine - 1)) == 0;
  }
  /// A short cut for the commonest access of all: a coalesced one, to a line that holds nothing but
  /// what the same lanes did, or is saturated. False if that is not so.
  [[nodiscard, gnu::always_inline]] bool record_line(const ClockedAccess& clocked, Cell cell,
                                                     std::uint64_t index, bool harmless) {
    const Access& access = clocked.access;
    const Cell least = first_cell(floor_);
    const auto is_clear = [&](const Track& track) __attribute__((always_inline)) {
      if (!Cells::is_stale(track.second, index, least)) return false;
      if (Cells::is_stale(track.first, index, least)) return true;
      const Line line = track.first.lines[index / kCellsInLine];
      return line.form == Line::run && line.place == 0 && clocked.continues(table_.at(line.base));
    };
    const Run run{index, kCellsInLine, cell};
    const auto is_saturated = [&](const Track& track) {
      return harmless && may_saturate(access) && track.saturated.is_about(access.work) &&
             track.saturated.has_all(run);
    };
    if (access.is_strong()) return is_saturated(cells_.strong_writes);
    const auto is_plain = [&]() __attribute__((always_inline)) {
      return !has_deferred() && (cells_.is_plain(least) || cells_.is_plain_at(index, least));
    };
    if (access.writes()) {
      if (!is_plain() || !is_clear(cells_.writes) || !is_clear(cells_.reads)) return false;
      cells_.fill(cells_.writes.first, run);
      return true;
    }
    if (!Cells::is_stale(cells_.reads.first, index, least)) return is_saturated(cells_.reads);
    if (!harmless && (!is_plain() || !is_clear(cells_.writes))) return false;
    cells_.fill(cells_.reads.first, run);
    return true;
  }

  [[nodiscard]] Entry entry_for(const Access& access, Cell cell, const SyncTimes& syncs) const;
  /// Whether each lane made the last write to its granule, and nobody else has been there since.
  [[nodiscard]] bool owns_all(const ClockedAccess& clocked, const AccessPattern& pattern) const;
  /// Without `conflicts`, the access is harmless.
  void check_and_record(const ClockedAccess& clocked, Cell cell, const AccessPattern& pattern,
                        std::vector<Conflict>* conflicts);
  void record(const Entry& entry, const AccessPattern& pattern, Checking* checking);
  void record(const Entry& entry, std::uint64_t offset, std::uint64_t length, Checking* checking);
  void record_deferred();
  /// After an access has been recorded.
  void tidy_overflow(const Entry& entry);
  /// Sets the next limits. False if the history is over its share and cannot borrow the rest.
  bool find_room();
  void settle(const IsRetired& is_retired);

  AccessTable table_;
  Assumptions assumptions_;
  /// Accesses with lower ids come before the next, or have been forgotten.
  AccessId floor_ = 1;
  std::uint32_t access_room_ = 0;
  std::uint64_t byte_room_ = 0;
  /// It has had to forget threads.
  bool is_coarse_ = false;
  std::size_t waiting_room_ = 0;
  AccessId newest_write_ = 0;
  /// The newest access that is not atomic with all other strong ones.
  AccessId newest_exposed_ = 0;
  AccessId newest_strong_read_ = 0;
  AccessId newest_strong_write_ = 0;
  /// Of the strong accesses that it holds.
  Strength weakest_ = Strength::system;
  std::uint8_t width_ = 0;
  bool has_mixed_widths_ = false;
  bool has_conflicted_ = false;
  ZeroedArray<DeferredLanes> deferred_lanes_;
  std::size_t deferred_lane_count_ = 0;
  std::vector<DeferredRange> deferred_ranges_;
  Cells cells_;

  std::uint64_t bytes_;
  /// The accesses that the last compaction left.
  std::uint32_t held_ = 0;
  MemoryBudget* budget_;
  Loan loan_;
};

}  // namespace warpstep::checks
