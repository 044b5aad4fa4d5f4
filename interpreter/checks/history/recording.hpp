// Enters one access in the cells of a region, and chooses which earlier ones stay beside it.
#pragma once

#include "interpreter/checks/base/access_pattern.hpp"
#include "interpreter/checks/history/access_table.hpp"
#include "interpreter/checks/history/cells.hpp"

namespace warpstep::checks {

/// The finest synchronisation that a kernel's threads are capable of.
enum class Grain : std::uint8_t {
  groups,   // whole warps, blocks and grids
  lanes,    // also some lanes of a warp
  threads,  // any
};

/// What recording an access needs.
struct Entry {
  /// Of lane 0.
  Cell cell = 0;
  /// Accesses with lower ids come before this one.
  AccessId floor = 0;
  std::uint32_t work = 0;
  SyncTimes syncs;
  bool writes = false;
  bool is_strong = false;
  /// Its own lanes race where they touch the same bytes.
  bool may_collide = false;
  Grain grain = Grain::groups;
  bool may_saturate = false;
  /// Null where no access is ever retired, or by other work.
  const WorkOrder* works = nullptr;

  /// A weak write has been checked against all before it, so it can stand for them.
  [[nodiscard]] bool replaces() const { return writes && !is_strong; }
  [[nodiscard]] Track& track_in(Cells& cells) const {
    if (is_strong) return writes ? cells.strong_writes : cells.strong_reads;
    return writes ? cells.writes : cells.reads;
  }
};

class Recording {
 public:
  Recording(Cells& cells, const AccessTable& table, const Entry& entry)
      : cells_(cells),
        table_(table),
        entry_(entry),
        track_(entry.track_in(cells)),
        least_(first_cell(entry.floor)),
        replaces_(entry.replaces()),
        supplants_(replaces_ && !cells.is_plain(least_)) {
    if (entry.is_strong) cells.note_other(entry.cell);
    if (entry.may_saturate) track_.saturated.turn_to(entry.work);
  }

  /// The run lies in one line.
  [[gnu::always_inline]] void record(const Run& run) {
    if (supplants_) cells_.supplant(run, least_);
    if (replaces_ || Cells::is_stale(track_.first, run.index, least_)) {
      cells_.fill(track_.first, run);
    } else if (!entry_.may_saturate || !track_.saturated.has_all(run)) {
      record_among_others(run);
    }
  }

  [[gnu::always_inline]] void record(std::uint64_t index, unsigned lane) {
    const Cell cell = entry_.cell + lane;
    if (supplants_) cells_.supplant({index, 1}, least_);
    if (!replaces_) {
      if (entry_.may_saturate && track_.saturated.has(index)) return;
      const Cell latest = cells_.at(track_.first, index, least_);
      if (latest == cell) return;
      if (latest >= least_) displace(index, cell, latest);
    }
    cells_.set(track_.first, index, cell);
  }

  /// For lanes of one granule each.
  void record_scattered(const AccessPattern& pattern);
  /// The same for a weak write, whose lanes have different granules.
  void replace_scattered(const AccessPattern& pattern);

 private:
  /// Which of two earlier cells stay beside a new one.
  struct alignas(4) Choice {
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
  [[nodiscard]] bool supersedes(const Access& access, const Access& earlier,
                                bool is_same_lane) const;
  /// Whether something must be kept of `dropped`, where the three are alike.
  [[nodiscard]] bool matters(const Access& dropped, const Access& kept, const Access& access) const;
  [[nodiscard]] bool is_retired(const Access& earlier, const Access& access) const {
    return Retirement(entry_.works, access)(earlier);
  }
  [[nodiscard]] Choice weigh(Cell cell, Cell latest, Cell other) const;
  /// The same, remembered: neighbouring lanes mostly meet the same two warps' accesses.
  [[nodiscard]] Choice choose(Cell cell, Cell latest, Cell other);
  void displace(std::uint64_t index, Cell cell, Cell latest);
  void mark(const Run& run, const Choice& choice);
  void spill(const Run& run);
  /// For lanes that each share a granule with the next.
  void spill_repeats(const AccessPattern& pattern, LaneMask lanes);

  Cells& cells_;
  const AccessTable& table_;
  const Entry& entry_;
  Track& track_;
  Cell least_;
  bool replaces_;
  bool supplants_;
  std::uint64_t last_rivals_ = ~std::uint64_t{0};
  Choice last_choice_;
};

}  // namespace warpstep::checks
