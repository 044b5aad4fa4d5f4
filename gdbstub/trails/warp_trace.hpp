// What one warp has run, read from a moment backwards.
#pragma once

#include <deque>

#include "gdbstub/target/location.hpp"
#include "gdbstub/values/sources.hpp"

namespace warpstep::gdb {

/// It leaves the device at some other moment, and nothing else may move that meanwhile.
class WarpTrace {
 public:
  WarpTrace(Target& target, const LaneId& warp, std::uint64_t before);

  /// The step before the last one that it gave; null at the warp's start or the history's. It is
  /// good until the next call.
  [[nodiscard]] const Step* previous();
  /// All of that step's statement.
  [[nodiscard]] Step statement() const;
  /// Goes back to the first step of that statement.
  void skip_statement();

  [[nodiscard]] bool has_reached_start() const { return has_reached_start_; }
  [[nodiscard]] bool has_gone_astray() const { return has_gone_astray_; }
  [[nodiscard]] Surroundings surroundings() const {
    return {target_.device, grid_, warp_.thread / kWarpSize};
  }

 private:
  void read_earlier();
  [[nodiscard]] std::size_t start_of_statement() const;

  Target& target_;
  LaneId warp_;
  Grid grid_;
  /// What ran up to this position has yet to be read.
  std::uint64_t unread_;
  std::deque<Step> steps_;
  std::size_t index_ = 0;
  bool has_reached_start_ = false;
  bool has_gone_astray_ = false;
};

}  // namespace warpstep::gdb
