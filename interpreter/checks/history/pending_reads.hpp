// The reads of a region that have not entered its history, launch by launch.
#pragma once

#include <vector>

#include "interpreter/checks/history/memory_budget.hpp"
#include "interpreter/checks/history/read_log.hpp"
#include "interpreter/checks/history/recording.hpp"

namespace warpstep::checks {

/// Each launch comes after the one before, and after every read that is in the history.
class PendingReads {
 public:
  struct Launch {
    WorkId work = 0;
    Grain grain = Grain::groups;
    ReadLog reads;
  };

  explicit PendingReads(MemoryBudget& budget) : budget_(budget), loan_(&budget) {}

  /// Begins the log of a launch. `written_bytes` are the region's, and decide its room.
  void open(WorkId work, Grain grain, std::uint64_t written_bytes);
  /// The log that is open, if it has room for so many more bytes.
  [[nodiscard]] ReadLog* log_with_room(std::uint64_t bytes = 0) {
    return open_ != nullptr && open_->bytes() + bytes < room_ ? open_ : nullptr;
  }
  [[nodiscard]] bool is_open() const { return open_ != nullptr; }
  [[nodiscard]] bool is_open_for(WorkId work) const {
    return is_open() && launches_.back().work == work;
  }
  /// A launch that has repeated an earlier one's reads stands for it from now on.
  void close();
  /// Drops the launches that all later work comes after. No log may be open.
  void drop_settled(const WorkOrder& works);

  [[nodiscard]] std::vector<Launch>& launches() { return launches_; }

 private:
  [[nodiscard]] std::uint64_t bytes() const;

  std::vector<Launch> launches_;
  ReadLog* open_ = nullptr;
  /// For the open log.
  std::uint64_t room_ = 0;
  /// What all logs may take without a loan.
  std::uint64_t share_ = 0;
  MemoryBudget& budget_;
  Loan loan_;
};

}  // namespace warpstep::checks
