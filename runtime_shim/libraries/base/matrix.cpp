#include "runtime_shim/libraries/base/matrix.hpp"

#include <cstdlib>
#include <cstring>
#include <utility>

namespace warpstep::libraries {

Matrix::Matrix(Type type, Index rows, Index columns, bool is_row_major)
    : type_(type),
      element_(size_of(type)),
      rows_(rows),
      columns_(columns),
      is_row_major_(is_row_major) {
  Index count = 0;
  // Unlike a vector's, these zeros cost nothing until they are touched.
  if (!__builtin_mul_overflow(rows, columns, &count)) {
    bytes_ = static_cast<std::byte*>(std::calloc(count == 0 ? 1 : count, element_));
  }
  require(bytes_ != nullptr, statuses().out_of_memory);
}

Matrix::Matrix(const Matrix& other)
    : Matrix(other.type_, other.rows_, other.columns_, other.is_row_major_) {
  std::memcpy(bytes_, other.bytes_, size() * element_);
}

Matrix::Matrix(Matrix&& other) noexcept
    : type_(other.type_),
      element_(other.element_),
      rows_(other.rows_),
      columns_(other.columns_),
      is_row_major_(other.is_row_major_),
      bytes_(std::exchange(other.bytes_, nullptr)) {}

Matrix& Matrix::operator=(Matrix other) noexcept {
  type_ = other.type_;
  element_ = other.element_;
  rows_ = other.rows_;
  columns_ = other.columns_;
  is_row_major_ = other.is_row_major_;
  std::swap(bytes_, other.bytes_);
  return *this;
}

Matrix::~Matrix() { std::free(bytes_); }

Number Matrix::at(Index row, Index column) const {
  const auto* narrow = reinterpret_cast<const float*>(data(row, column));
  const auto* wide = reinterpret_cast<const double*>(narrow);
  if (type_ == Type::f32) return narrow[0];
  if (type_ == Type::f64) return wide[0];
  return type_ == Type::c32 ? Number(narrow[0], narrow[1]) : Number(wide[0], wide[1]);
}

void Matrix::set(Index row, Index column, Number value) {
  if (type_ == Type::f32 || type_ == Type::c32) {
    auto* parts = reinterpret_cast<float*>(data(row, column));
    parts[0] = static_cast<float>(value.re);
    if (type_ == Type::c32) parts[1] = static_cast<float>(value.im);
  } else {
    auto* parts = reinterpret_cast<double*>(data(row, column));
    parts[0] = value.re;
    if (type_ == Type::c64) parts[1] = value.im;
  }
}

Matrix Matrix::converted(Type type) const {
  Matrix result(type, rows_, columns_, is_row_major_);
  convert(type_, bytes_, type, result.bytes_, size());
  return result;
}

Matrix Matrix::in_order(bool is_row_major) const {
  Matrix result(type_, rows_, columns_, is_row_major);
  for (Index column = 0; column < columns_; ++column) {
    for (Index row = 0; row < rows_; ++row) {
      std::memcpy(result.data(row, column), data(row, column), element_);
    }
  }
  return result;
}

void Matrix::transpose() {
  std::swap(rows_, columns_);
  is_row_major_ = !is_row_major_;
}

void Matrix::conjugate() {
  for (Index column = 0; is_complex(type_) && column < columns_; ++column) {
    for (Index row = 0; row < rows_; ++row) set(row, column, at(row, column).conjugate());
  }
}

Matrix weighted_sum(Number alpha, Matrix a, Number beta, const Matrix& b) {
  for (Index column = 0; column < a.columns(); ++column) {
    for (Index row = 0; row < a.rows(); ++row) {
      a.set(row, column, alpha * a.at(row, column) + beta * b.at(row, column));
    }
  }
  return a;
}

}  // namespace warpstep::libraries
