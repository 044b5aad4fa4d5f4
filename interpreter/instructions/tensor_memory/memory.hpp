// A block's tensor memory: 128 lanes of 512 words, allocated by columns.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "interpreter/execution/party.hpp"
#include "interpreter/execution/warp_context.hpp"

namespace warpstep::tmem {

inline constexpr unsigned kLanes = 128;
inline constexpr unsigned kColumns = 512;
/// A warp reaches only the quarter of the lanes that its place in its warpgroup gives it.
inline constexpr unsigned kQuarters = kLanes / kWarpSize;
/// Columns are allocated in units of this many.
inline constexpr unsigned kUnitColumns = 32;

struct Place {
  std::uint32_t lane = 0;
  std::uint32_t column = 0;

  /// CUTLASS keeps a byte's place within its word in the top two bits, which a GPU ignores.
  [[nodiscard]] static Place of(std::uint64_t address) {
    return {static_cast<std::uint32_t>(address >> 16 & 0x3fff),
            static_cast<std::uint32_t>(address & 0xffff)};
  }
  [[nodiscard]] std::uint32_t address() const { return lane << 16 | column; }
};

/// "lane 3, column 64".
[[nodiscard]] std::string to_string(Place place);

/// One value for each word of a tensor memory.
template <class T>
class CellsOf {
 public:
  explicit CellsOf(T initial = {}) : cells_(kLanes * kPitch, initial) {}

  /// A lane's columns follow each other.
  [[nodiscard]] T& at(unsigned lane, unsigned column) { return cells_[lane * kPitch + column]; }
  [[nodiscard]] const T& at(unsigned lane, unsigned column) const {
    return cells_[lane * kPitch + column];
  }

 private:
  /// No power of two, so that a column's cells do not compete for one set of the CPU's cache.
  static constexpr std::size_t kPitch = kColumns + 16;

  std::vector<T> cells_;
};
using Cells = CellsOf<std::uint32_t>;

using LaneSet = std::array<LaneMask, kQuarters>;
inline constexpr LaneSet kEveryLane = {kAllLanes, kAllLanes, kAllLanes, kAllLanes};

/// Words that an instruction touches, in the block with this rank.
struct Area {
  std::uint32_t rank = 0;
  LaneSet lanes{};
  std::uint32_t column = 0;
  std::uint32_t columns = 0;
  bool writes = false;

  template <class Visit>
  void for_each_lane(Visit visit) const {
    for (unsigned quarter = 0; quarter < kQuarters; ++quarter) {
      for (const unsigned lane : EachLane{lanes[quarter]}) visit(quarter * kWarpSize + lane);
    }
  }
};

/// An attachment of a block that has used its tensor memory.
struct TensorMemory {
  struct Unit {
    enum class Status : std::uint8_t { unused, allocated, freed };

    Status status = Status::unused;
    /// Who gave it that status, and the first column of those that they named.
    Party setter;
    std::uint32_t first_column = 0;
  };
  /// What a warp waits for in tcgen05.alloc or tcgen05.dealloc; 0 for nothing.
  struct Wait {
    std::uint32_t columns = 0;
    std::uint32_t pair_step = 0;
  };

  Cells cells;
  std::array<Unit, kColumns / kUnitColumns> units;
  bool may_allocate = true;
  /// Whether the newest allocation tolerates no other.
  bool is_exclusive = false;
  /// The allocations and deallocations that it has made as one of a pair.
  std::uint32_t pair_steps = 0;
  std::array<Wait, kWarpSize> waits{};

  [[nodiscard]] std::uint32_t allocated_columns() const;
};

[[nodiscard]] inline TensorMemory& memory_of(Block& block) {
  return block.attachments.get<TensorMemory>();
}

/// Faults if an area lies outside tensor memory, and reports one that is not allocated.
void check_areas(WarpContext& warp, const Instruction& in, unsigned lane,
                 std::span<const Area> areas);

}  // namespace warpstep::tmem
