// Storage for the lines of cells that are no plain run. Equal rows can be stored once.
#pragma once

#include <vector>

#include "interpreter/checks/base/zeroed_array.hpp"
#include "interpreter/checks/history/cell.hpp"

namespace warpstep::checks {

class RowPool {
 public:
  /// Names a row or a narrow row, from 1.
  using Place = std::uint32_t;
  static constexpr unsigned kPlaceBits = 30;

  /// A row with any contents, for one owner.
  [[nodiscard]] Place take();
  /// The owner will not change the row again. Returns it, or an equal one in its stead.
  [[nodiscard]] Place share(Place place);
  /// For a row from take() or share().
  void release(Place place);
  Row& operator[](Place place) { return rows_[place]; }
  const Row& operator[](Place place) const { return rows_[place]; }

  /// A narrow row has one byte for each cell.
  [[nodiscard]] Place take_narrow();
  void release_narrow(Place place);
  [[nodiscard]] std::uint8_t* narrow(Place place) {
    return reinterpret_cast<std::uint8_t*>(&rows_[0]) + std::size_t{place} * kCellsInLine;
  }
  [[nodiscard]] const std::uint8_t* narrow(Place place) const {
    return const_cast<RowPool*>(this)->narrow(place);
  }

  [[nodiscard]] std::uint64_t bytes_in_use() const { return in_use_ * kBytesForEachRow; }
  [[nodiscard]] std::uint64_t peak_bytes() const { return last_ * kBytesForEachRow; }

 private:
  static constexpr std::uint64_t kBytesForEachRow = sizeof(Row) + sizeof(std::uint32_t);

  struct Known {
    std::uint32_t hash = 0;
    Place place = 0;
  };

  ZeroedArray<Row> rows_;
  /// For each row, the lines that share it; 0 unless it came from share().
  ZeroedArray<std::uint32_t> users_;
  Place last_ = 0;
  std::uint64_t in_use_ = 0;
  /// Each free row starts with the place of the next.
  Place free_ = 0;
  Place free_narrow_ = 0;
  /// The latest shared row for each hash. It may have gone since.
  std::vector<Known> known_;
};

}  // namespace warpstep::checks
