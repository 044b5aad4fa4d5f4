// The accesses to a region that have not entered its history, work by work.
#pragma once

#include <vector>

#include "interpreter/checks/history/first_reads.hpp"
#include "interpreter/checks/history/memory_budget.hpp"
#include "interpreter/checks/history/recording.hpp"

namespace warpstep::checks {

/// Each work comes after the one before, and after every read that is in the history. While any of
/// them writes, they come after all that is there.
class PendingAccesses {
 public:
  /// Of a copy or a fill.
  struct Row {
    Access access;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
  };
  struct Part {
    WorkId work = 0;
    Grain grain = Grain::groups;
    bool writes = false;
    /// A launch's, which come in this order.
    std::unique_ptr<FirstReads> folded;
    AccessLog log;
    std::vector<Row> rows;
  };

  PendingAccesses(std::uint64_t region_bytes, MemoryBudget& budget)
      : region_bytes_(region_bytes), budget_(budget), loan_(&budget) {}

  /// Begins the log of a launch, for accesses like its first. `written_bytes` are the region's, and
  /// decide the room for reads.
  void open(const Access& first, const AccessPattern& pattern, Grain grain,
            std::uint64_t written_bytes);
  /// The part that is open, if it has room for so many more bytes.
  [[nodiscard]] const Part* open_with_room(std::uint64_t bytes = 0) const {
    return open_ != nullptr && open_->log.bytes() + bytes < room_ ? open_ : nullptr;
  }
  [[nodiscard]] bool is_open() const { return open_ != nullptr; }
  [[nodiscard]] bool is_open_for(WorkId work) const { return is_open() && open_->work == work; }
  [[nodiscard]] bool has_own_accesses() const {
    return is_open() && (open_->log.bytes() != 0 || open_->folded);
  }
  [[nodiscard]] bool has_writes() const;

  /// False unless the open log takes it.
  [[nodiscard, gnu::always_inline]] bool add(const ClockedAccess& clocked,
                                             const AccessPattern& pattern) {
    if (open_with_room() == nullptr || !AccessLog::takes(clocked.access, open_->writes))
      return false;
    if (open_->writes && !claim(pattern)) return false;
    if (open_->folded) [[unlikely]] {
      add_new_lanes(clocked, pattern);
    } else {
      open_->log.add(clocked, pattern);
    }
    return true;
  }
  /// The same for one that only goes on from the last, at the same time.
  [[nodiscard, gnu::always_inline]] bool extend(const AccessLog::Row& row) {
    if (open_with_room() == nullptr || open_->folded || !open_->log.leads_to(row) ||
        (open_->writes && !claim(row.origin, row.bytes()))) {
      return false;
    }
    open_->log.extend();
    return true;
  }
  /// The same for a row by the last visitor.
  [[nodiscard]] bool add(const Row& row);

  /// For a batch's log: false unless the open one can take it as it would have in its turn.
  [[nodiscard]] bool has_room_for(const AccessLog& later) const;
  /// Then, for stores. After false the open log takes none of them again.
  [[nodiscard]] bool claim(const AccessLog& later);
  void take_over(AccessLog& later, const std::shared_ptr<const AccessLog::Sites>& sites) {
    open_->log.take_over(later, sites);
  }

  [[nodiscard]] bool is_fold_due() const {
    return open_ != nullptr && open_->log.bytes() > fold_at_;
  }
  /// If that is due. All blocks that have read must have ended.
  void fold();

  /// A launch that has repeated an earlier one's accesses stands for it from now on.
  void close();
  /// Drops the work that all later work comes after. No log may be open.
  void drop_settled(const WorkOrder& works);

  [[nodiscard]] std::vector<Part>& parts() { return parts_; }

 private:
  void add_new_lanes(const ClockedAccess& clocked, AccessPattern pattern);
  /// False if the launch has written any of those bytes before.
  [[nodiscard, gnu::always_inline]] bool claim(std::uint64_t offset, std::uint64_t length) {
    return written_.add(written_.index_of(offset), written_.index_of(length));
  }
  [[nodiscard, gnu::always_inline]] bool claim(const AccessPattern& pattern) {
    bool is_new = (pattern.alignment_bits & (written_.granule() - 1)) == 0;
    if (pattern.is_consecutive && pattern.lanes == kAllLanes)
      return is_new && claim(pattern.origin, kWarpSize * pattern.size);
    pattern.for_each_range([&](std::uint64_t offset, std::uint64_t length) {
      is_new = is_new && claim(offset, length);
    });
    return is_new;
  }
  /// Whether a log whose reads are all of this size could be folded.
  [[nodiscard]] bool can_fold(std::uint32_t element) const;
  [[nodiscard]] std::uint64_t bytes() const;

  std::uint64_t region_bytes_;
  std::vector<Part> parts_;
  Part* open_ = nullptr;
  // For the open log.
  std::uint64_t room_ = 0;
  std::uint64_t fold_at_ = 0;
  GranuleSet written_;
  /// What all logs may take without a loan.
  std::uint64_t share_ = 0;
  MemoryBudget& budget_;
  Loan loan_;
};

}  // namespace warpstep::checks
