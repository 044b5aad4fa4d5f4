// Finds the parts of a shape, to the byte, while a replay runs it.
//
// Noting each block as the run goes would slow it, and most of what it noted would never be asked.
#pragma once

#include "interpreter/timeline/index.hpp"

namespace warpstep::timeline {

class Divider {
 public:
  /// The machine stands at the piece's beginning.
  Divider(const Machine& machine, const Piece& piece, WorkId grid);

  [[nodiscard]] static bool can_divide(const Shape& shape);

  void note(const MemoryAccess& access);
  void after_move();
  /// At the piece's end. There are none if they do not add up to it.
  [[nodiscard]] std::vector<Shape> parts() &&;

 private:
  const Machine& machine_;
  Piece whole_;
  WorkId grid_;
  /// The grid's finished blocks at the end of the whole, and at the beginning of this part.
  std::uint64_t last_block_;
  std::uint64_t first_block_;
  Instant begin_;
  FootprintBuilder reads_;
  FootprintBuilder writes_;
  std::vector<Shape> parts_;
};

}  // namespace warpstep::timeline
