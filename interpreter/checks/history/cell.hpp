// A cell names the thread and the access that touched one granule of memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "interpreter/base/lanes.hpp"

namespace warpstep::checks {

/// Numbers a region's accesses in the order that they were first made, from 1. One number serves
/// eight neighbouring warps, and every turn of a loop that does not synchronise.
using AccessId = std::uint32_t;

/// An AccessId, a warp among the eight and a lane; or 0.
using Cell = std::uint32_t;
inline constexpr unsigned kWarpsInAccess = 8;
inline constexpr unsigned kThreadsInAccess = kWarpsInAccess * kWarpSize;
/// Cells stay positive as signed numbers, which every vector unit can compare.
inline constexpr AccessId kAccessIdLimit = (1U << 31) / kThreadsInAccess;

constexpr Cell first_cell(AccessId id) { return id * kThreadsInAccess; }
constexpr AccessId id_of(Cell cell) { return cell / kThreadsInAccess; }
constexpr unsigned warp_of(Cell cell) { return cell / kWarpSize % kWarpsInAccess; }
constexpr unsigned lane_of(Cell cell) { return cell % kWarpSize; }
/// The same for all the lanes of one warp's access.
constexpr Cell without_lane(Cell cell) { return cell - lane_of(cell); }

/// Cells are stored a line at a time.
inline constexpr unsigned kCellsInLine = 32;
using Row = std::array<Cell, kCellsInLine>;

/// Neighbouring granules that neighbouring lanes of one access touched.
struct Run {
  /// The spread of a run that is all one lane's.
  static constexpr unsigned kOneLane = 63;

  std::uint64_t index = 0;
  std::uint64_t count = 0;
  /// The cell at `index`.
  Cell first = 0;
  /// The next lane begins at each multiple of 2^spread.
  unsigned spread = 0;

  [[nodiscard]] Cell cell_at(std::uint64_t at) const {
    return first + static_cast<Cell>((at >> spread) - (index >> spread));
  }
  [[nodiscard]] std::uint64_t end() const { return index + count; }
  /// For a run in one line, a bit for each of its cells.
  [[nodiscard]] std::uint32_t columns() const {
    return static_cast<std::uint32_t>(((std::uint64_t{1} << count) - 1) << index % kCellsInLine);
  }
  [[nodiscard]] Run head(std::uint64_t length) const { return {index, length, first, spread}; }
  [[nodiscard]] Run head_in_line() const {
    return head(std::min(count, kCellsInLine - index % kCellsInLine));
  }
  void drop(std::uint64_t length) {
    first = cell_at(index + length);
    index += length;
    count -= length;
  }
};

}  // namespace warpstep::checks
