// The granules that need no more records of one grid's plain reads, or of its atomics.
//
// Such a granule already holds two of those from different blocks, in a kernel whose blocks cannot
// synchronise; or one that is retired. Whatever races with any of them races with one that is
// recorded.
#pragma once

#include "interpreter/checks/base/access_pattern.hpp"
#include "interpreter/checks/base/zeroed_array.hpp"
#include "interpreter/checks/history/cell.hpp"

namespace warpstep::checks {

/// Runs lie in one line.
class Saturation {
 public:
  [[nodiscard]] bool is_about(std::uint32_t work) const { return work == work_; }
  /// Starts again, unless it is about this work already.
  void turn_to(std::uint32_t work) {
    if (!is_about(work)) [[unlikely]] {
      *this = {};
      work_ = work;
    }
  }

  [[nodiscard]] bool has(std::uint64_t index) const {
    return !lines_.empty() && (lines_[index / kCellsInLine] >> index % kCellsInLine & 1) != 0;
  }
  [[nodiscard]] bool has_all(const Run& run) const {
    return !lines_.empty() && (~lines_[run.index / kCellsInLine] & run.columns()) == 0;
  }
  [[nodiscard]] bool has_any(const Run& run) const { return columns_in(run) != 0; }
  [[nodiscard]] std::uint32_t columns_in(const Run& run) const {
    return lines_.empty() ? 0 : lines_[run.index / kCellsInLine] & run.columns();
  }

  /// Those of the lanes whose granule of 2^shift bytes it does not have.
  [[nodiscard]] LaneMask lanes_outside(const AccessPattern& pattern, LaneMask lanes,
                                       unsigned shift) const {
    if (lines_.empty()) return lanes;
    LaneMask inside = 0;
    for (const unsigned lane : EachLane{lanes}) {
      const std::uint64_t index = pattern.offset(lane) >> shift;
      inside |= (lines_[index / kCellsInLine] >> index % kCellsInLine & 1) << lane;
    }
    return lanes & ~inside;
  }

  void add(const Run& run, std::uint64_t line_count) {
    if (lines_.empty()) lines_.resize(line_count);
    lines_[run.index / kCellsInLine] |= run.columns();
  }
  void remove(const Run& run) {
    if (has_any(run)) lines_[run.index / kCellsInLine] &= ~run.columns();
  }

 private:
  /// One bit for each granule.
  ZeroedArray<std::uint32_t> lines_;
  std::uint32_t work_ = 0;
};

}  // namespace warpstep::checks
