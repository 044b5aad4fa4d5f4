#include "runtime_shim/libraries/sparse/entries.hpp"

#include <algorithm>
#include <cstring>

namespace warpstep::libraries {
namespace {

/// In sliced ELL, a slice holds the first entry of each of its rows, then the second, and so on.
void spread_over_slices(std::vector<Index>& lines, Index height) {
  Index slice = -1;
  Index within = 0;
  for (Index& line : lines) {
    within = line == slice ? within + 1 : 0;
    slice = line;
    line = slice * height + within % height;
  }
}

/// The row, or the column in CSC, of each stored element or block.
std::vector<Index> outer_indices(const Run& run, const SparseMatrix& matrix, Index item) {
  const Operand outer = run.item(matrix.outer, item);
  const Index count = matrix.inner.first.rows;
  std::vector<Index> lines;
  if (matrix.format == Format::coo) {
    for (const Index row : run.integers(outer)) lines.push_back(row - matrix.base);
  } else {
    lines = fetch_lines(run, outer, matrix.base, count);
    if (matrix.format == Format::sliced_ell) spread_over_slices(lines, matrix.block_rows);
  }
  return lines;
}

void add_block(Entries& entries, const SparseMatrix& matrix, const Entry& block) {
  const Index height = matrix.block_rows;
  const Index width = matrix.block_columns;
  for (Index i = 0; i < height; ++i) {
    for (Index j = 0; j < width; ++j) {
      const Index within = matrix.has_row_major_blocks ? i * width + j : j * height + i;
      entries.push_back({block.row * height + i, block.column * width + j,
                         block.place * height * width + within});
    }
  }
}

}  // namespace

std::vector<Index> fetch_lines(const Run& run, const Operand& offsets, Index base, Index count) {
  if (count == 0) return {};
  const std::vector<Index> starts = run.integers(offsets);
  run.expect(std::is_sorted(starts.begin(), starts.end()) && starts[0] == base &&
                 starts.back() - base <= count,
             "an array of offsets", "does not rise from the index base to the number of nonzeros");
  std::vector<Index> lines;
  for (Index line = 0; line + 1 < offsets.rows; ++line) lines.resize(starts[line + 1] - base, line);
  return lines;
}

Entries fetch_entries(const Run& run, const SparseMatrix& matrix, Index item) {
  const std::vector<Index> inner = run.integers(run.item(matrix.inner, item));
  const std::vector<Index> outer = outer_indices(run, matrix, item);
  const bool has_blocks = matrix.format == Format::bsr;
  const Index rows = matrix.rows / (has_blocks ? matrix.block_rows : 1);
  Entries entries;
  for (Index i = 0; i < std::ssize(outer); ++i) {
    if (matrix.format == Format::sliced_ell && inner[i] == -1) continue;
    Entry entry{outer[i], inner.empty() ? 0 : inner[i] - matrix.base, i};
    if (matrix.format == Format::csc) std::swap(entry.row, entry.column);
    run.expect(entry.row >= 0 && entry.row < rows && entry.column >= 0 &&
                   entry.column < matrix.columns / matrix.block_columns,
               "an index", "lies outside its matrix or vector");
    has_blocks ? add_block(entries, matrix, entry) : entries.push_back(entry);
  }
  return entries;
}

void store_offsets(const Run& run, const Operand& offsets, Index base,
                   const std::vector<Index>& lines) {
  std::vector<Index> starts(offsets.rows);
  for (const Index line : lines) {
    run.expect(line >= 0 && line + 1 < offsets.rows, "an index", "lies outside its matrix");
    ++starts[line + 1];
  }
  for (Index& start : starts) base = start += base;
  run.store_integers(offsets, starts);
}

Grid rows_of(const Operand& dense, const std::vector<Index>& rows) {
  Grid grid{dense.name,
            dense.address,
            dense.type,
            {std::ssize(rows), dense.columns},
            {0, dense.column_stride}};
  for (const Index row : rows) grid.offsets.push_back(row * dense.row_stride);
  return grid;
}

Grid elements_of(const Operand& dense, const Entries& entries) {
  std::vector<Index> rows;
  for (const Entry& entry : entries) rows.push_back(entry.row);
  return rows_of(dense, rows);
}

void sort_entries(Entries& entries, bool by_row) {
  const auto key = [=](const Entry& entry) {
    return by_row ? std::array{entry.row, entry.column, entry.place}
                  : std::array{entry.column, entry.row, entry.place};
  };
  std::sort(entries.begin(), entries.end(),
            [&](const Entry& a, const Entry& b) { return key(a) < key(b); });
}

void store_pattern(const Run& run, const SparseMatrix& matrix, Entries& entries) {
  const bool by_row = matrix.format != Format::csc;
  const bool is_compressed = matrix.format != Format::coo;
  run.expect(std::ssize(entries) == matrix.nonzeros, "a sparse matrix",
             "was sized for another number of nonzeros");
  sort_entries(entries, by_row);
  std::vector<Index> outer;
  std::vector<Index> inner;
  for (const Entry& entry : entries) {
    outer.push_back((by_row ? entry.row : entry.column) + (is_compressed ? 0 : matrix.base));
    inner.push_back((by_row ? entry.column : entry.row) + matrix.base);
  }
  is_compressed ? store_offsets(run, matrix.outer.first, matrix.base, outer)
                : run.store_integers(matrix.outer.first, outer);
  run.store_integers(matrix.inner.first, inner);
}

Matrix gather(const Matrix& values, const Entries& entries) {
  const Index size = size_of(values.type());
  Matrix result(values.type(), std::ssize(entries));
  for (Index i = 0; i < result.rows(); ++i) {
    std::memcpy(result.data(i), values.data() + entries[i].place * size, size);
  }
  return result;
}

}  // namespace warpstep::libraries
