// OpenBLAS, on matrices of the types that `host_type` gives.
#pragma once

#include "runtime_shim/libraries/base/matrix.hpp"
#include "runtime_shim/libraries/base/operand.hpp"

namespace warpstep::libraries {

enum class Fill : int { lower, upper };
enum class Side : int { left, right };
enum class Diagonal : int { stored, unit };

struct Triangle {
  Fill fill = Fill::lower;
  Operation operation = Operation::none;
  Diagonal diagonal = Diagonal::stored;
};

/// c = alpha a b + beta c. Only this function takes matrices in either order.
void multiply(Number alpha, const Matrix& a, const Matrix& b, Number beta, Matrix& c);

enum class Action : std::uint8_t { multiply, solve };

/// b = alpha op(a) b, or the same with the inverse, or on the other side.
void apply_triangle(Action action, Side side, Triangle shape, Number alpha, const Matrix& a,
                    Matrix& b);

// Each row of a `band` is a diagonal, and the highest comes first.

/// y = alpha op(band) x + beta y, where the matrix has `rows` rows and `above` upper diagonals.
void multiply_band(Operation operation, Index rows, Index above, Number alpha, const Matrix& band,
                   const Matrix& x, Number beta, Matrix& y);
void multiply_hermitian_band(Fill fill, Number alpha, const Matrix& band, const Matrix& x,
                             Number beta, Matrix& y);
void apply_triangular_band(Action action, Triangle shape, const Matrix& band, Matrix& x);

/// LU decomposition in place. Returns the pivots, which count from 1.
std::vector<Index> decompose(Matrix& a, bool pivots);
void solve_decomposed(Operation operation, const Matrix& a, const std::vector<Index>& pivots,
                      Matrix& b);

// These are for f64 and c64.

[[nodiscard]] double norm(const Matrix& x);
void make_rotation(Matrix& a, Matrix& b, Matrix& cosine, Matrix& sine);
void make_modified_rotation(Matrix& d1, Matrix& d2, Matrix& x, const Matrix& y, Matrix& parameters);
void apply_modified_rotation(Matrix& x, Matrix& y, const Matrix& parameters);

}  // namespace warpstep::libraries
