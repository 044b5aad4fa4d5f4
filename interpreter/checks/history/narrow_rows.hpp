// Rows of one byte for each cell, for a history that has had to forget threads.
//
// A byte is an index in a palette of the few cells that name no thread. Any other cell waits in a
// table on the side until its block has ended.
#pragma once

#include <functional>
#include <optional>

#include "interpreter/checks/history/cell_map.hpp"
#include "interpreter/checks/history/renumbering.hpp"
#include "interpreter/checks/history/row_pool.hpp"

namespace warpstep::checks {

/// The cell without a thread that can stand for a given one; 0 if there is none yet.
using StandIn = std::function<Cell(Cell)>;

/// The bytes lie in a RowPool, whose rows they can thereby take over.
class NarrowRows {
 public:
  using Place = RowPool::Place;

  [[nodiscard]] Cell at(const RowPool& pool, Place place, unsigned column) const {
    const std::uint8_t index = pool.narrow(place)[column];
    return index != kWaiting ? palette_[index] : waiting_.at(key_of(place, column));
  }
  /// Nothing unless the cells name no thread, and the palette has room for them.
  [[nodiscard]] std::optional<Place> make(RowPool& pool, const Row& row);
  void set(RowPool& pool, Place place, unsigned column, Cell cell);
  void release(RowPool& pool, Place place);

  [[nodiscard]] std::size_t waiting() const { return waiting_.size(); }
  /// Replaces the waiting cells that have a stand-in by that.
  void settle(RowPool& pool, const StandIn& stand_in);

  [[nodiscard]] bool has_crowded_palette() const;
  /// Frees the entries of the palette that none of these rows uses.
  void weed(const RowPool& pool, const std::vector<Place>& places);
  void mark_held(Renumbering& renumbering);
  /// Returns the newest cell.
  Cell renumber(const Renumbering& renumbering);

 private:
  static constexpr std::uint8_t kWaiting = 255;

  static std::uint64_t key_of(Place place, unsigned column) {
    return std::uint64_t{place} * kCellsInLine + column;
  }
  [[nodiscard]] std::optional<std::uint8_t> index_of(Cell cell);

  /// The first is 0 for good; any other that is 0 is free.
  std::array<Cell, kWaiting> palette_{};
  /// By a cell's hash, where it was last found.
  std::array<std::uint8_t, 256> hints_{};
  CellMap waiting_;
};

}  // namespace warpstep::checks
