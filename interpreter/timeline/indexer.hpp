// Cuts the run into stretches as it goes.
#pragma once

#include "interpreter/timeline/log.hpp"

namespace warpstep::timeline {

/// Its blocks have started in their turn, and all that have started have ended.
[[nodiscard]] bool is_at_gap(const Grid& grid);

class Indexer {
 public:
  Indexer(const Machine& machine, Log& log) : machine_(machine), log_(log) { restart(); }

  /// Ends the stretch, unless it is empty, and begins the next.
  void cut();
  /// Begins a stretch at this instant.
  void restart();
  /// After a move: cuts where work has begun or ended, or where a leap is long enough. Returns
  /// whether that has made a stretch.
  bool cut_if_due();
  /// Whether a leap should end once `more` blocks have.
  [[nodiscard]] bool is_long_enough(const Grid& grid, std::uint64_t more) const;

  /// Something has happened that a leap would miss.
  void forbid_leap() { grid_ = 0; }
  /// The stretch ends with this move.
  void end_soon() { must_cut_ = true; }
  /// The position has advanced by something that is no statement.
  void note_tick() { ++ticks_; }
  void note_access(Range range, AccessKind kind) {
    add_to_digest(range.begin, range.size() * 4 + static_cast<unsigned>(kind));
  }

  FootprintBuilder reads;
  FootprintBuilder writes;

 private:
  /// 0 if the stretch cannot be a leap.
  [[nodiscard]] std::uint64_t blocks_in_leap() const;
  void add_to_digest(std::uint64_t first, std::uint64_t second) {
    digest_ = mix_bits(digest_ + first + second * 0x9e37'79b9'7f4a'7c15);
  }

  const Machine& machine_;
  Log& log_;
  Instant begin_;
  std::uint64_t first_entry_ = 0;
  std::uint64_t ticks_ = 0;
  std::uint64_t digest_ = 0;
  bool must_cut_ = false;
  /// While the stretch may yet be a leap: its grid, and that one's blocks before and from then.
  WorkId grid_ = 0;
  std::uint64_t blocks_before_ = 0;
  std::uint64_t blocks_left_ = 0;
  /// A kernel that cancels clusters changes their order.
  std::uint64_t cluster_stride_ = 0;
};

}  // namespace warpstep::timeline
