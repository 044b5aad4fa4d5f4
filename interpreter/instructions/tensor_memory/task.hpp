// What one thread has the tensor core do: a product, a copy or a shift, with its operands read.
#pragma once

#include <variant>

#include "interpreter/instructions/tensor_memory/product.hpp"

namespace warpstep::tmem {

/// From shared memory.
struct Copy {
  /// Where the rows go.
  enum class Spread : std::uint8_t {
    each_lane,
    each_quarter,   // 4 rows, one to the named lane of each quarter
    halves,         // 64 rows, to quarters 0 and 1, and again to 2 and 3
    pairs,          // 32 rows to quarters 0 and 1 alike, and 32 to quarters 2 and 3
    every_quarter,  // 32 rows, to all four
  };

  Spread spread = Spread::each_lane;
  SharedRows rows;
  Place to;

  [[nodiscard]] LaneSet lanes() const;
};

/// In each quarter, every lane but the last takes the next one's words.
struct Shift {
  static constexpr unsigned kWidth = 8;

  std::uint32_t column = 0;
};

struct Task {
  std::variant<Product, Copy, Shift> action;
  /// The blocks that it works on: one, or a pair.
  std::uint32_t first_rank = 0;
  std::uint32_t members = 1;
  /// The lines of shared memory that it reads in each of them.
  std::vector<std::uint32_t> lines;

  [[nodiscard]] std::vector<Area> areas() const;
  void perform(std::span<const Member> blocks) const;
  /// The same where each bit of the memories tells whether the real one is undefined.
  void spread_undefined(std::span<const Member> blocks) const;
};

}  // namespace warpstep::tmem
