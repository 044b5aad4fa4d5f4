// A sparse matrix of any format as a list of entries.
#pragma once

#include "runtime_shim/libraries/base/run.hpp"
#include "runtime_shim/libraries/sparse/descriptors.hpp"

namespace warpstep::libraries {

struct Entry {
  Index row;
  Index column;
  /// Where its value is in the matrix's array.
  Index place;
};
using Entries = std::vector<Entry>;

/// Counts from 0, in the order of storage. An index or an offset that is out of range is a finding.
[[nodiscard]] Entries fetch_entries(const Run& run, const SparseMatrix& matrix, Index item = 0);
/// The line of each of the elements that `offsets` divide, counting from 0.
[[nodiscard]] std::vector<Index> fetch_lines(const Run& run, const Operand& offsets, Index base,
                                             Index count);
/// The offsets for elements in these lines, which count from 0.
void store_offsets(const Run& run, const Operand& offsets, Index base,
                   const std::vector<Index>& lines);

/// Only these rows of a dense operand, so that the others may be in use elsewhere.
[[nodiscard]] Grid rows_of(const Operand& dense, const std::vector<Index>& rows);
/// The elements of a dense vector that a sparse one's entries name, in their order.
[[nodiscard]] Grid elements_of(const Operand& dense, const Entries& entries);

/// Stably, by row and then column, or the other way round.
void sort_entries(Entries& entries, bool by_row);
/// Sorts the entries for the format, which is CSR, CSC or COO, and stores their indices.
void store_pattern(const Run& run, const SparseMatrix& matrix, Entries& entries);
/// The entries' values, from a vector of any type.
[[nodiscard]] Matrix gather(const Matrix& values, const Entries& entries);

/// No call here needs a buffer, but programs tell its first call from its second by a null one.
inline constexpr std::size_t kBufferBytes = 16;

}  // namespace warpstep::libraries
