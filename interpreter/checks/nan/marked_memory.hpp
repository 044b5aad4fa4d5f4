// The bytes of a step's pieces, and the marks on them. Global memory has none: what gets there has
// been reported.
#pragma once

#include "interpreter/checks/nan/step.hpp"
#include "interpreter/device/device.hpp"

namespace warpstep::checks {

/// As one warp sees it.
class MarkedMemory {
 public:
  MarkedMemory(const Device& device, std::vector<BlockMarks>& blocks, WarpRef warp)
      : device_(device), blocks_(blocks), ref_(warp) {}

  [[nodiscard]] const Warp& warp() const { return device_.blocks()[ref_.block].warps[ref_.warp]; }
  [[nodiscard]] WarpMarks& warp_marks() const { return blocks_[ref_.block].warps[ref_.warp]; }
  [[nodiscard]] Doer doer(std::uint32_t site, unsigned lane) const;

  /// Up to 8 bytes from an offset in the piece; zeros where there is no memory.
  [[nodiscard]] std::uint64_t bits(const Piece& piece, unsigned offset) const;
  [[nodiscard]] const Mark* mark(const Piece& piece, unsigned offset) const;
  /// Adds the piece's marks to a list.
  void gather(const Piece& piece, LaneMarks& marks) const;
  void clear(const Piece& piece) const;
  void set(const Piece& piece, unsigned offset, Mark mark) const;

 private:
  /// Null for a space that has no marks.
  [[nodiscard]] MemoryMarks* marks_of(const Piece& piece) const;

  const Device& device_;
  std::vector<BlockMarks>& blocks_;
  WarpRef ref_;
};

}  // namespace warpstep::checks
