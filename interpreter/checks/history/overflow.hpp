// The concurrent accesses to a granule beyond the two that its cells hold.
//
// They are listed exactly, by line. Where the lists would outgrow their share of memory, they are
// folded into summaries, which keep who accessed and where, but not who accessed where. A later
// access that comes after all of a summary is still cleared exactly. One that does not is in doubt.
#pragma once

#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "interpreter/checks/history/access_table.hpp"

namespace warpstep::checks {

/// Some lanes of one warp's access, in some columns of one line.
struct Spill {
  /// Of lane 0.
  Cell cell = 0;
  std::uint32_t columns = 0;
  LaneMask lanes = 0;
  /// As in Run, with the lane that column 0 would have. With kOneLane, all lanes share each column.
  std::int8_t origin = 0;
  std::uint8_t spread = Run::kOneLane;

  [[nodiscard]] LaneMask lanes_at(unsigned column) const {
    return spread == Run::kOneLane ? lanes : lane_bit(origin + (column >> spread));
  }
};

struct SpillList {
  /// Lists up to this length are not worth remembering anything about.
  static constexpr std::size_t kShort = 64;

  /// Roughly from the oldest on.
  std::vector<Spill> spills;
  /// An access that is atomic with this one is so with them all, volatile ones in its warp apart.
  Access weakest;
  bool has_several_works = false;

  /// The first `count` spills are known to come before all weak accesses that are like this.
  struct Cleared {
    VectorClock common;
    Access access;
    std::size_t count = 0;
  };
  mutable Cleared cleared;
  /// Empty, or for each column a count of spills at the front that are not in it. A lock's word
  /// has a spill for each block, and the words that it guards often lie beside it.
  mutable std::vector<std::size_t> outside_column;

  /// The end of the list, with all spills that are in any of these columns.
  [[nodiscard]] std::span<const Spill> tail_with(std::uint32_t columns) const;
};

struct Summary {
  /// By line.
  std::unordered_map<std::uint64_t, std::uint32_t> columns;
  SpillList threads;
  /// Its accesses are retired, so it does not matter who made which.
  bool is_exact = false;
};

/// Tells which accesses are retired while one is being recorded.
class Retirement {
 public:
  /// Without `works`, none is.
  Retirement(const WorkOrder* works, const Access& current) : works_(works), current_(current) {}

  [[nodiscard]] bool operator()(const Access& access) const {
    if (works_ == nullptr || access.is_uncertain || access.in_block_of(current_)) return false;
    return !access.in_kernel() || !access.has_thread() ||
           works_->is_retired(access.work, access.block);
  }
  [[nodiscard]] const WorkOrder* works() const { return works_; }

 private:
  const WorkOrder* works_;
  Access current_;
};

class Overflow {
 public:
  /// By work, site and Summary::is_exact.
  using Summaries = std::map<std::tuple<std::uint32_t, std::uint32_t, bool>, Summary>;

  /// No cell here is greater; 0 while it is empty.
  [[nodiscard]] Cell newest() const { return newest_; }
  [[nodiscard]] const SpillList* list_of(std::uint64_t line) const {
    const auto found = lists_.find(line);
    return found != lists_.end() ? &found->second : nullptr;
  }
  [[nodiscard]] const Summaries& summaries() const { return summaries_; }

  /// Runs lie in one line.
  void add(const Run& run, const Access& access);
  /// For lanes that share one granule. `cell` is that of lane 0.
  void add(std::uint64_t index, Cell cell, LaneMask lanes, const Access& access);
  void erase(const Run& run);

  [[nodiscard]] bool is_crowded() const { return size_ >= room_; }
  /// Drops what others stand for, and folds the rest if more than `most` spills are left.
  void make_room(const AccessTable& table, const Retirement& is_retired, std::size_t most);

  /// Each granule becomes 2^steps.
  void refine(unsigned steps);
  void mark_held(Renumbering& renumbering) const;
  void renumber(const Renumbering& renumbering);

 private:
  static constexpr std::size_t kLeastRoom = std::size_t{1} << 14;
  /// A list takes as much memory as this many spills.
  static constexpr std::size_t kSizeOfList = 13;

  void add(std::uint64_t line, const Spill& spill, const Access& access);
  void fold(const AccessTable& table, const Retirement& is_retired);
  void count();

  std::unordered_map<std::uint64_t, SpillList> lists_;
  Summaries summaries_;
  Cell newest_ = 0;
  /// In spills.
  std::size_t size_ = 0;
  std::size_t room_ = kLeastRoom;
};

}  // namespace warpstep::checks
