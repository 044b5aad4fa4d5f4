// Matrices of which only a part is stored. Nothing outside that part is touched.
#pragma once

#include "runtime_shim/libraries/blas/blas.hpp"

namespace warpstep::libraries {

struct StoredTriangle {
  Operand square;
  Fill fill = Fill::lower;
  Diagonal diagonal = Diagonal::stored;
  /// The columns follow each other with no gaps.
  bool is_packed = false;

  /// With zeros elsewhere.
  [[nodiscard]] Matrix fetch(const Run& run, Type type) const;
  void store(const Run& run, const Matrix& values) const;
};

/// These check their arguments.
[[nodiscard]] StoredTriangle triangle(const char* name, Address address, Type type, Fill fill,
                                      Index side, Index leading);
[[nodiscard]] StoredTriangle packed_triangle(Address address, Type type, Fill fill, Index side);

struct Band {
  /// Each row is a diagonal, and the highest comes first.
  Operand diagonals;
  Index rows = 0;
  Index above = 0;
  Diagonal diagonal = Diagonal::stored;

  [[nodiscard]] Matrix fetch(const Run& run) const;
};

/// However many diagonals the caller claims, both keep about as many as the matrix can have.
[[nodiscard]] Band band(Address address, Type type, Index rows, Index columns, Index below,
                        Index above, Index leading);
[[nodiscard]] Band half_band(Address address, Type type, Fill fill, Index side, Index width,
                             Index leading);

}  // namespace warpstep::libraries
