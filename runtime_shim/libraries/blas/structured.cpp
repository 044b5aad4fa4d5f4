// Products with symmetric, Hermitian, triangular and banded matrices. A vector is a matrix of one
// column here, so levels 2 and 3 share their arithmetic.
#include "runtime_shim/libraries/blas/storage.hpp"
#include "runtime_shim/libraries/families.hpp"

namespace warpstep::libraries {
namespace {

enum class Symmetry : std::uint8_t { plain, hermitian };

Operand spaced(const char* name, Address address, Index length, Index increment) {
  check_increment(name, increment);
  return vector(name, address, named_type(), length, increment);
}

Factor factor(const BlasHandle& handle, const char* name, Address address, bool is_real = false) {
  return handle.scalar(name, address, is_real ? real_type(named_type()) : named_type());
}

void make_diagonal_real(Matrix& square) {
  for (Index i = 0; i < square.rows(); ++i) square.set(i, i, square.at(i, i).re);
}

Matrix whole(const Run& run, Symmetry symmetry, const StoredTriangle& half) {
  Matrix values = half.fetch(run, half.square.type);
  for (Index j = 0; j < values.rows(); ++j) {
    for (Index i = j + 1; i < values.rows(); ++i) {
      const Index row = half.fill == Fill::lower ? i : j;
      const Index column = i + j - row;
      const Number stored = values.at(row, column);
      values.set(column, row, symmetry == Symmetry::hermitian ? stored.conjugate() : stored);
    }
  }
  if (symmetry == Symmetry::hermitian) make_diagonal_real(values);
  return values;
}

void times_symmetric(Symmetry symmetry, const BlasHandle& handle, Side side, Address alpha,
                     const StoredTriangle& a, const Operand& b, Address beta, const Operand& c) {
  const Factor given_alpha = factor(handle, "alpha", alpha);
  const Factor given_beta = factor(handle, "beta", beta);
  if (c.is_empty()) return;
  enqueue(handle.stream, [=](const Run& run) {
    const Number by = run.value(given_alpha);
    const Number keep = run.value(given_beta);
    const Matrix square = by == 0 ? run.room_for(a.square, c.type) : whole(run, symmetry, a);
    const Matrix other = run.fetch_unless_zero(by, b, c.type);
    Matrix result = run.fetch_unless_zero(keep, c, c.type);
    multiply(by, side == Side::left ? square : other, side == Side::left ? other : square, keep,
             result);
    run.store(c, result);
  });
}

void symm(Symmetry symmetry, const BlasHandle& handle, Side side, Fill fill, Int m, Int n,
          Address alpha, Address a, Int lda, Address b, Int ldb, Address beta, Address c, Int ldc) {
  const Type type = named_type();
  check_side(side);
  times_symmetric(symmetry, handle, side, alpha,
                  triangle("A", a, type, fill, side == Side::left ? m : n, lda),
                  matrix("B", b, type, m, n, ldb), beta, matrix("C", c, type, m, n, ldc));
}

void symv(Symmetry symmetry, const BlasHandle& handle, Fill fill, Int n, Address alpha, Address a,
          Int lda, Address x, Int incx, Address beta, Address y, Int incy) {
  if (n == 0) return;
  times_symmetric(symmetry, handle, Side::left, alpha, triangle("A", a, named_type(), fill, n, lda),
                  spaced("x", x, n, incx), beta, spaced("y", y, n, incy));
}

void spmv(const BlasHandle& handle, Fill fill, Int n, Address alpha, Address a, Address x, Int incx,
          Address beta, Address y, Int incy) {
  times_symmetric(Symmetry::hermitian, handle, Side::left, alpha,
                  packed_triangle(a, named_type(), fill, n), spaced("x", x, n, incx), beta,
                  spaced("y", y, n, incy));
}

struct UpdateKind {
  Symmetry symmetry;
  /// Whether the product of the factors in the other order is added too.
  bool is_double;
};

/// c = alpha a b' + beta c, on one triangle.
void update(UpdateKind kind, const BlasHandle& handle, const Factor& alpha, const Operand& a,
            const Operand& b, const Factor& beta, const StoredTriangle& c) {
  if (c.square.is_empty()) return;
  enqueue(handle.stream, [=](const Run& run) {
    const bool is_hermitian = kind.symmetry == Symmetry::hermitian;
    const Operation flip = is_hermitian ? Operation::conjugate_transpose : Operation::transpose;
    const Type type = c.square.type;
    const Number by = a.is_empty() ? 0 : run.value(alpha);
    const Number keep = run.value(beta);
    if (by == 0 && keep == 1) return;
    Matrix result = keep == 0 ? run.room_for(c.square, type) : c.fetch(run, type);
    if (is_hermitian) make_diagonal_real(result);
    const auto add = [&](Number scale, const Operand& left, const Operand& right, Number rest) {
      multiply(scale, run.fetch_unless_zero(by, left, type),
               run.fetch_unless_zero(by, right.after(flip), type), rest, result);
    };
    add(by, a, b, keep);
    if (kind.is_double) add(is_hermitian ? by.conjugate() : by, b, a, 1);
    if (is_hermitian) make_diagonal_real(result);
    c.store(run, result);
  });
}

/// Whichever transposition is asked for, the symmetry decides whether it conjugates.
Operand tall(Symmetry symmetry, const char* name, Address address, Type type, Index n, Index k,
             Index leading, Operation operation) {
  Operand result = matrix(name, address, type, n, k, leading, operation);
  result.is_conjugated = operation != Operation::none && symmetry == Symmetry::hermitian;
  return result;
}

void syrk_ex(Symmetry symmetry, const BlasHandle& handle, Fill fill, Operation operation, Int n,
             Int k, Address alpha, Address a, Type a_type, Int lda, Address beta, Address c,
             Type c_type, Int ldc) {
  const bool is_real = symmetry == Symmetry::hermitian;
  require(c_type == named_type() && (a_type == c_type || a_type == Type::complex_i8),
          statuses().not_supported);
  const Operand left = tall(symmetry, "A", a, a_type, n, k, lda, operation);
  update({symmetry, false}, handle, factor(handle, "alpha", alpha, is_real), left, left,
         factor(handle, "beta", beta, is_real), triangle("C", c, c_type, fill, n, ldc));
}

void syrk(Symmetry symmetry, const BlasHandle& handle, Fill fill, Operation operation, Int n, Int k,
          Address alpha, Address a, Int lda, Address beta, Address c, Int ldc) {
  const Type type = named_type();
  syrk_ex(symmetry, handle, fill, operation, n, k, alpha, a, type, lda, beta, c, type, ldc);
}

void syr2k(UpdateKind kind, const BlasHandle& handle, Fill fill, Operation operation, Int n, Int k,
           Address alpha, Address a, Int lda, Address b, Int ldb, Address beta, Address c,
           Int ldc) {
  const Type type = named_type();
  update(kind, handle, factor(handle, "alpha", alpha),
         tall(kind.symmetry, "A", a, type, n, k, lda, operation),
         tall(kind.symmetry, "B", b, type, n, k, ldb, operation),
         factor(handle, "beta", beta, kind.symmetry == Symmetry::hermitian),
         triangle("C", c, type, fill, n, ldc));
}

void rank_1(Symmetry symmetry, const BlasHandle& handle, Address alpha, const Operand& x,
            const StoredTriangle& a) {
  const Factor scale = factor(handle, "alpha", alpha, symmetry == Symmetry::hermitian);
  update({symmetry, false}, handle, scale, x, x, Number(1), a);
}

void syr(Symmetry symmetry, const BlasHandle& handle, Fill fill, Int n, Address alpha, Address x,
         Int incx, Address a, Int lda) {
  rank_1(symmetry, handle, alpha, spaced("x", x, n, incx),
         triangle("A", a, named_type(), fill, n, lda));
}

void spr(const BlasHandle& handle, Fill fill, Int n, Address alpha, Address x, Int incx,
         Address a) {
  rank_1(Symmetry::hermitian, handle, alpha, spaced("x", x, n, incx),
         packed_triangle(a, named_type(), fill, n));
}

void syr2(Symmetry symmetry, const BlasHandle& handle, Fill fill, Int n, Address alpha, Address x,
          Int incx, Address y, Int incy, Address a, Int lda) {
  update({symmetry, true}, handle, factor(handle, "alpha", alpha), spaced("x", x, n, incx),
         spaced("y", y, n, incy), Number(1), triangle("A", a, named_type(), fill, n, lda));
}

void spr2(const BlasHandle& handle, Fill fill, Int n, Address alpha, Address x, Int incx, Address y,
          Int incy, Address a) {
  update({Symmetry::hermitian, true}, handle, factor(handle, "alpha", alpha),
         spaced("x", x, n, incx), spaced("y", y, n, incy), Number(1),
         packed_triangle(a, named_type(), fill, n));
}

void check(const Triangle& shape) {
  check_fill(shape.fill);
  check_enumerator("trans", static_cast<int>(shape.operation), 0, 2);
  check_enumerator("diag", static_cast<int>(shape.diagonal), 0, 1);
}

/// c = alpha op(a) b, or the same with the inverse, or on the other side.
struct TriangularWork {
  Action action;
  Side side;
  Triangle shape;
  Factor alpha;
  Batched a;
  Batched b;
  Batched c;
  Index count = 1;
  bool is_packed = false;

  void operator()(const Run& run) const {
    const Type type = c.first.type;
    const Number by = run.value(alpha);
    for (Index i = 0; i < count; ++i) {
      Matrix values = run.fetch_unless_zero(by, run.item(b, i), type);
      const StoredTriangle stored{run.item(a, i), shape.fill, shape.diagonal, is_packed};
      if (by != 0) apply_triangle(action, side, shape, by, stored.fetch(run, type), values);
      run.store(run.item(c, i), values);
    }
  }

  void start(const BlasHandle& handle) const {
    check_side(side), check(shape);
    if (checked_size("the batch", count) != 0 && !c.first.is_empty()) enqueue(handle.stream, *this);
  }
};

Operand square(Address address, Side side, Index m, Index n, Index leading) {
  const Index size = side == Side::left ? m : n;
  return matrix("A", address, named_type(), size, size, leading);
}

void trmm(const BlasHandle& handle, Side side, Fill fill, Operation operation, Diagonal diagonal,
          Int m, Int n, Address alpha, Address a, Int lda, Address b, Int ldb, Address c, Int ldc) {
  TriangularWork{Action::multiply,
                 side,
                 {fill, operation, diagonal},
                 factor(handle, "alpha", alpha),
                 {square(a, side, m, n, lda)},
                 {matrix("B", b, named_type(), m, n, ldb)},
                 {matrix("C", c, named_type(), m, n, ldc)}}
      .start(handle);
}

void trsm(const BlasHandle& handle, Side side, Fill fill, Operation operation, Diagonal diagonal,
          Int m, Int n, Address alpha, Address a, Int lda, Address b, Int ldb) {
  const Batched values{matrix("B", b, named_type(), m, n, ldb)};
  TriangularWork{Action::solve,
                 side,
                 {fill, operation, diagonal},
                 factor(handle, "alpha", alpha),
                 {square(a, side, m, n, lda)},
                 values,
                 values}
      .start(handle);
}

void trsm_listed(const BlasHandle& handle, Side side, Fill fill, Operation operation,
                 Diagonal diagonal, Int m, Int n, Address alpha, Address a, Int lda, Address b,
                 Int ldb, Int count) {
  const Batched values{matrix("B", 0, named_type(), m, n, ldb), 0, b};
  TriangularWork{Action::solve,
                 side,
                 {fill, operation, diagonal},
                 factor(handle, "alpha", alpha),
                 {square(0, side, m, n, lda), 0, a},
                 values,
                 values,
                 count}
      .start(handle);
}

void on_vector(Action action, const BlasHandle& handle, Triangle shape, const StoredTriangle& a,
               const Operand& x) {
  TriangularWork{action, Side::left, shape, Number(1), {a.square}, {x}, {x}, 1, a.is_packed}.start(
      handle);
}

void trmv(Action action, const BlasHandle& handle, Fill fill, Operation operation,
          Diagonal diagonal, Int n, Address a, Int lda, Address x, Int incx) {
  on_vector(action, handle, {fill, operation, diagonal},
            triangle("A", a, named_type(), fill, n, lda), spaced("x", x, n, incx));
}

void tpmv(Action action, const BlasHandle& handle, Fill fill, Operation operation,
          Diagonal diagonal, Int n, Address a, Address x, Int incx) {
  on_vector(action, handle, {fill, operation, diagonal}, packed_triangle(a, named_type(), fill, n),
            spaced("x", x, n, incx));
}

void tbmv(Action action, const BlasHandle& handle, Fill fill, Operation operation,
          Diagonal diagonal, Int n, Int k, Address a, Int lda, Address x, Int incx) {
  const Triangle shape{fill, operation, diagonal};
  check(shape);
  Band stored = half_band(a, named_type(), fill, n, k, lda);
  stored.diagonal = diagonal;
  enqueue(handle.stream, [=, target = spaced("x", x, n, incx)](const Run& run) {
    Matrix values = run.fetch(target, target.type);
    apply_triangular_band(action, shape, stored.fetch(run), values);
    run.store(target, values);
  });
}

/// With a `fill` the band is half of a Hermitian matrix.
void times_band(const BlasHandle& handle, Operation operation, std::optional<Fill> fill,
                Address alpha, const Band& a, const Operand& x, Address beta, const Operand& y) {
  const Factor given_alpha = factor(handle, "alpha", alpha);
  const Factor given_beta = factor(handle, "beta", beta);
  if (x.is_empty() || y.is_empty()) return;
  enqueue(handle.stream, [=](const Run& run) {
    const Number by = run.value(given_alpha);
    const Number keep = run.value(given_beta);
    const Matrix diagonals = by == 0 ? run.room_for(a.diagonals, y.type) : a.fetch(run);
    const Matrix other = run.fetch_unless_zero(by, x, y.type);
    Matrix result = run.fetch_unless_zero(keep, y, y.type);
    if (fill) {
      multiply_hermitian_band(*fill, by, diagonals, other, keep, result);
    } else {
      multiply_band(operation, a.rows, a.above, by, diagonals, other, keep, result);
    }
    run.store(y, result);
  });
}

void gbmv(const BlasHandle& handle, Operation operation, Int m, Int n, Int below, Int above,
          Address alpha, Address a, Int lda, Address x, Int incx, Address beta, Address y,
          Int incy) {
  const Operand shape = Operand{.rows = m, .columns = n}.after(operation);
  times_band(handle, operation, std::nullopt, alpha, band(a, named_type(), m, n, below, above, lda),
             spaced("x", x, shape.columns, incx), beta, spaced("y", y, shape.rows, incy));
}

void sbmv(const BlasHandle& handle, Fill fill, Int n, Int k, Address alpha, Address a, Int lda,
          Address x, Int incx, Address beta, Address y, Int incy) {
  times_band(handle, Operation::none, fill, alpha, half_band(a, named_type(), fill, n, k, lda),
             spaced("x", x, n, incx), beta, spaced("y", y, n, incy));
}

}  // namespace

Calls structured_calls() {
  using enum Symmetry;
  return {
      call<symm, plain>("?symm_v2"),
      call<symm, hermitian>("?hemm_v2"),
      call<symv, plain>("?symv_v2"),
      call<symv, hermitian>("?hemv_v2"),
      call<spmv>("?[sh]pmv_v2"),
      call<syrk, plain>("?syrk_v2"),
      call<syrk, hermitian>("?herk_v2"),
      call<syrk_ex, plain>("CsyrkEx Csyrk3mEx"),
      call<syrk_ex, hermitian>("CherkEx Cherk3mEx"),
      call<syr2k, UpdateKind{plain, true}>("?syr2k_v2"),
      call<syr2k, UpdateKind{hermitian, true}>("?her2k_v2"),
      call<syr2k, UpdateKind{plain, false}>("?syrkx"),
      call<syr2k, UpdateKind{hermitian, false}>("?herkx"),
      call<syr, plain>("?syr_v2"),
      call<syr, hermitian>("?her_v2"),
      call<spr>("?[sh]pr_v2"),
      call<syr2, plain>("?syr2_v2"),
      call<syr2, hermitian>("?her2_v2"),
      call<spr2>("?[sh]pr2_v2"),
      call<trmm>("?trmm_v2"),
      call<trsm>("?trsm_v2"),
      call<trsm_listed>("?trsmBatched"),
      call<trmv, Action::multiply>("?trmv_v2"),
      call<trmv, Action::solve>("?trsv_v2"),
      call<tpmv, Action::multiply>("?tpmv_v2"),
      call<tpmv, Action::solve>("?tpsv_v2"),
      call<tbmv, Action::multiply>("?tbmv_v2"),
      call<tbmv, Action::solve>("?tbsv_v2"),
      call<gbmv>("?gbmv_v2"),
      call<sbmv>("?[sh]bmv_v2"),
  };
}

}  // namespace warpstep::libraries
