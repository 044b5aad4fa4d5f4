// Cuts the run into stretches as it goes.
#pragma once

#include "interpreter/timeline/log.hpp"

namespace warpstep::timeline {

class Indexer {
 public:
  Indexer(const Machine& machine, Log& log) : machine_(machine), log_(log) { restart(); }

  /// Ends the stretch, unless it is empty, and begins the next.
  void cut();
  /// Begins a stretch at this instant.
  void restart();
  /// After a move: cuts where work has begun or ended, or where a leap is long enough.
  void cut_if_due();
  /// Whether a leap should end once `more` blocks have.
  [[nodiscard]] bool is_long_enough(const Grid& grid, std::uint64_t more) const;

  /// Something has happened that a leap would miss.
  void forbid_leap() { grid_ = 0; }
  /// The stretch ends with this move.
  void end_soon() { must_cut_ = true; }
  /// The position has advanced by something that is no statement.
  void note_tick() { ++ticks_; }

  FootprintBuilder reads;
  FootprintBuilder writes;

 private:
  [[nodiscard]] Leap leap() const;

  const Machine& machine_;
  Log& log_;
  Instant begin_;
  std::uint64_t first_entry_ = 0;
  std::uint64_t ticks_ = 0;
  bool must_cut_ = false;
  /// While the stretch may yet be a leap: its grid, and that one's blocks before and from then.
  WorkId grid_ = 0;
  std::uint64_t blocks_before_ = 0;
  std::uint64_t blocks_left_ = 0;
  /// A kernel that cancels clusters changes their order.
  std::uint64_t cluster_stride_ = 0;
};

}  // namespace warpstep::timeline
