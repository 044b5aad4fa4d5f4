// One warp instruction, kept until it has run and its results can be looked at.
#pragma once

#include "interpreter/checks/nan/marks.hpp"

namespace warpstep::checks {

/// One lane's bytes in one access.
struct Piece {
  ptx::Space space = ptx::Space::global;
  /// The slot of the block whose shared memory it is.
  std::uint32_t block = 0;
  unsigned lane = 0;
  Address address = 0;
  unsigned size = 0;
};

struct Step {
  /// Null while there is none.
  const Instruction* in = nullptr;
  WarpRef warp;
  WorkId work = 0;
  std::uint32_t site = 0;
  LaneMask lanes = 0;
  /// It computes floats. If not, it can only move them.
  bool computes = false;
  /// If it does: the rows of its results, as they were.
  std::vector<Lanes<std::uint64_t>> old_results;
  /// If not: the marks on its data.
  LaneMarks carried;
  std::vector<Piece> reads;
  std::vector<Piece> writes;
  /// For a float atomic: what each of `writes` held.
  std::vector<std::array<std::byte, 16>> old_bytes;
};

}  // namespace warpstep::checks
