// The rows of a matrix in shared memory, and the lines of 16 bytes that they are read in.
#pragma once

#include <vector>

#include "interpreter/instructions/tensor_memory/descriptors.hpp"

namespace warpstep::tmem {

inline constexpr unsigned kLineBytes = 16;
using Line = std::array<std::uint8_t, kLineBytes>;
/// A row of A or a column of B, in the order of k. What it does not fill is zero.
using Row = std::array<Line, matrix::kMaxDepth>;

struct SharedRows {
  unsigned first = 0;
  unsigned count = 0;
  /// The lines of a Row.
  unsigned depth = 0;
  /// With 4 or 6, a line starts with 16 elements that each get a byte, and the rest is padding.
  unsigned element_bits = 8;
  bool is_transposed = false;
  std::uint64_t descriptor = 0;
  /// Where its lines start among those of its task.
  std::size_t first_line = 0;

  /// Adds its lines' addresses to a task's.
  void locate(std::vector<std::uint32_t>& addresses);
  /// Adds the rows, given what lies at those addresses.
  void read(std::span<const Line> lines, std::vector<Row>& rows) const;
};

}  // namespace warpstep::tmem
