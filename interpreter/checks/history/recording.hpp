// Enters one access in the cells of a region, and chooses which earlier ones stay beside it.
#pragma once

#include "interpreter/checks/base/access_pattern.hpp"
#include "interpreter/checks/history/access_table.hpp"
#include "interpreter/checks/history/cells.hpp"

namespace warpstep::checks {

/// What recording an access needs.
struct Entry {
  /// Of lane 0.
  Cell cell = 0;
  /// Accesses with lower ids come before this one.
  AccessId floor = 0;
  std::uint32_t work = 0;
  SyncTimes syncs;
  bool writes = false;
  /// It has been checked against all before it, so it can stand for them.
  bool replaces = false;
  bool keeps_more = false;
  bool may_saturate = false;
};

class Recording {
 public:
  Recording(Cells& cells, const AccessTable& table, const Entry& entry)
      : cells_(cells),
        table_(table),
        entry_(entry),
        track_(entry.writes ? cells.writes : cells.reads),
        least_(first_cell(entry.floor)) {
    if (entry.may_saturate) track_.saturated.turn_to(entry.work);
  }

  /// The run lies in one line.
  [[gnu::always_inline]] void record(const Run& run) {
    if (entry_.replaces || Cells::is_stale(track_.first, run.index, least_)) {
      cells_.fill(track_.first, run);
    } else if (!entry_.may_saturate || !track_.saturated.has_all(run)) {
      record_among_others(run);
    }
  }

  [[gnu::always_inline]] void record(std::uint64_t index, unsigned lane) {
    const Cell cell = entry_.cell + lane;
    if (!entry_.replaces) {
      if (entry_.may_saturate && track_.saturated.has(index)) return;
      const Cell latest = cells_.at(track_.first, index, least_);
      if (latest == cell) return;
      if (latest >= least_) displace(index, cell, latest);
    }
    cells_.set(track_.first, index, cell);
  }

  /// For lanes of one granule each.
  void record_scattered(const AccessPattern& pattern);

 private:
  /// Which of two earlier cells stay beside a new one.
  struct Choice {
    enum Which : std::uint8_t { neither, latest, other };
    /// In the second plane, and in Track::more.
    Which kept = neither;
    Which spilt = neither;
    bool saturates = false;
  };

  void record_one_by_one(const Run& run);
  void record_among_others(Run run);
  /// Returns how many of the run's granules it has dealt with.
  std::uint64_t record_head(Run run);
  [[nodiscard]] bool supersedes(const Access& access, unsigned lane, Cell old) const;
  [[nodiscard]] Choice choose(Cell cell, Cell latest, Cell other) const;
  void displace(std::uint64_t index, Cell cell, Cell latest);
  void mark(const Run& run, const Choice& choice);
  void spill(std::uint64_t index, Cell cell);

  Cells& cells_;
  const AccessTable& table_;
  const Entry& entry_;
  Track& track_;
  Cell least_;
};

}  // namespace warpstep::checks
