// A packed matrix on the host. A vector is a matrix of one column.
#pragma once

#include "runtime_shim/libraries/base/types.hpp"

namespace warpstep::libraries {

class Matrix {
 public:
  /// Of zeros.
  Matrix(Type type, Index rows, Index columns = 1, bool is_row_major = false);
  Matrix(const Matrix& other);
  Matrix(Matrix&& other) noexcept;
  Matrix& operator=(Matrix other) noexcept;
  ~Matrix();

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index columns() const { return columns_; }
  [[nodiscard]] Index size() const { return rows_ * columns_; }
  [[nodiscard]] bool is_row_major() const { return is_row_major_; }
  [[nodiscard]] std::byte* data(Index row = 0, Index column = 0) const {
    return bytes_ + (is_row_major_ ? row * columns_ + column : column * rows_ + row) * element_;
  }

  /// These two are for the types that `host_type` gives.
  [[nodiscard]] Number at(Index row, Index column = 0) const;
  void set(Index row, Index column, Number value);

  [[nodiscard]] Matrix converted(Type type) const;
  [[nodiscard]] Matrix in_order(bool is_row_major) const;
  /// Moves no element, but changes the order.
  void transpose();
  void conjugate();

 private:
  Type type_;
  Index element_;
  Index rows_;
  Index columns_;
  bool is_row_major_;
  std::byte* bytes_ = nullptr;
};

/// alpha a + beta b, in the type and order of `a`.
[[nodiscard]] Matrix weighted_sum(Number alpha, Matrix a, Number beta, const Matrix& b);

}  // namespace warpstep::libraries
