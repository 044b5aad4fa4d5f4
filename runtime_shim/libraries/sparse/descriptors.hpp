// cuSPARSE's handle, and the descriptors of its generic API.
#pragma once

#include "runtime_shim/libraries/base/handle.hpp"

namespace warpstep::libraries {

struct SparseHandle : Handle {
  static constexpr char kKind[] = "cuSPARSE handle";
};

/// cusparseFormat_t.
enum class Format : int { csr = 1, csc, coo, bsr = 6, sliced_ell };

struct SparseMatrix : Object {
  static constexpr char kKind[] = "sparse matrix";
  Format format = Format::csr;
  Index rows = 0;
  Index columns = 0;
  /// As the format counts them: blocks in BSR.
  Index nonzeros = 0;
  int base = 0;
  /// Vectors. `outer` holds the offsets of the lines or slices, or the rows in COO.
  Batched outer, inner, values;
  int batch = 1;
  /// In sliced ELL, `block_rows` is the height of a slice.
  Index block_rows = 1;
  Index block_columns = 1;
  bool has_row_major_blocks = true;

  /// Only its sizes mean anything.
  [[nodiscard]] Operand shape() const { return {"the sparse matrix", 0, Type::f32, rows, columns}; }
  /// Also sets the lengths of the arrays that depend on it.
  void set_nonzeros(Index count);
};

struct SparseVector : Object {
  static constexpr char kKind[] = "sparse vector";
  /// One column, in COO but with no `inner`.
  SparseMatrix column;
};

struct DenseMatrix : Object {
  static constexpr char kKind[] = "dense matrix";
  Batched values;
  int batch = 1;
  int order = 0;
};

struct DenseVector : Object {
  static constexpr char kKind[] = "dense vector";
  Operand values;
};

}  // namespace warpstep::libraries
