// The few cells that the bytes of narrow rows stand for.
#pragma once

#include <optional>

#include "interpreter/checks/history/cell.hpp"

namespace warpstep::checks {

struct Palette {
  static constexpr unsigned kSize = 256;

  /// Adds the cell if it is new. Nothing if there is no room.
  [[nodiscard]] std::optional<std::uint8_t> index_of(Cell cell) {
    std::uint8_t& hint = hints[(cell * 0x9e3779b1) >> 24];
    if (cells[hint] == cell) return hint;
    auto* found = std::find(cells.begin(), cells.end(), cell);
    if (found == cells.end()) found = std::find(cells.begin() + 1, cells.end(), 0);
    if (found == cells.end()) return std::nullopt;
    *found = cell;
    return hint = static_cast<std::uint8_t>(found - cells.begin());
  }
  [[nodiscard]] bool is_crowded() const {
    return std::count(cells.begin(), cells.end(), 0) < kSize / 2;
  }

  /// The first is 0 for good; any other that is 0 is free.
  std::array<Cell, kSize> cells{};
  /// By a cell's hash, where it was last found.
  std::array<std::uint8_t, kSize> hints{};
};

}  // namespace warpstep::checks
