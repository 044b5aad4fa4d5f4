#include "runtime_shim/libraries/base/arithmetic.hpp"

#include <f77blas.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <mutex>

namespace warpstep::libraries {
namespace {

/// Fortran takes every argument by address, so one call serves a routine in all four types.
class Reference {
 public:
  Reference(const Matrix& matrix) : address_(matrix.data()) {}
  Reference(blasint* integers) : address_(integers) {}
  Reference(char flag) { hold(flag); }
  Reference(Index size) {
    if (size > std::numeric_limits<blasint>::max()) unsupported("a size of 2^31 or more");
    hold(static_cast<blasint>(size));
  }
  Reference(Number value, Type type) {
    convert(Type::c64, reinterpret_cast<const std::byte*>(&value), type, held_.data(), 1);
  }
  [[nodiscard]] const void* address() const {
    return address_ != nullptr ? address_ : held_.data();
  }

 private:
  void hold(auto value) { std::memcpy(held_.data(), &value, sizeof value); }

  const void* address_ = nullptr;
  alignas(double) std::array<std::byte, sizeof(Number)> held_{};
};

using Routine = void (*)();

Routine erased(auto routine) { return reinterpret_cast<Routine>(routine); }

Routine pick(Type type, auto f32, auto f64, auto c32, auto c64) {
  if (is_complex(type)) return type == Type::c32 ? erased(c32) : erased(c64);
  return type == Type::f32 ? erased(f32) : erased(f64);
}

#define ROUTINE(name, type) pick(type, s##name##_, d##name##_, c##name##_, z##name##_)

void invoke(Routine routine, std::initializer_list<Reference> arguments) {
  // Built without threads, OpenBLAS need not guard its buffers.
  static std::mutex mutex;
  std::array<const void*, 13> a{};
  std::ranges::transform(arguments, a.begin(), &Reference::address);
  const std::lock_guard lock(mutex);
  reinterpret_cast<void (*)(...)>(routine)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8],
                                           a[9], a[10], a[11], a[12]);
}

constexpr Index kPacked = 1;

Index leading(const Matrix& a) {
  return std::max<Index>(a.is_row_major() ? a.columns() : a.rows(), 1);
}
char flag(Fill fill) { return fill == Fill::lower ? 'L' : 'U'; }
char flag(Diagonal diagonal) { return diagonal == Diagonal::unit ? 'U' : 'N'; }
char flag(Operation operation) { return "NTC"[static_cast<int>(operation)]; }

/// OpenBLAS always pivots.
void eliminate(Matrix& a) {
  for (Index k = 0; k < a.rows(); ++k) {
    const Number pivot = a.at(k, k);
    if (pivot == 0) continue;
    const Number inverse =
        pivot.im == 0 ? 1 / pivot.re : pivot.conjugate() * (1 / (pivot * pivot.conjugate()).re);
    for (Index i = k + 1; i < a.rows(); ++i) a.set(i, k, a.at(i, k) * inverse);
    for (Index j = k + 1; j < a.rows(); ++j) {
      for (Index i = k + 1; i < a.rows(); ++i) a.set(i, j, a.at(i, j) - a.at(i, k) * a.at(k, j));
    }
  }
}

}  // namespace

void multiply(Number alpha, const Matrix& a, const Matrix& b, Number beta, Matrix& c) {
  // A row-major product is the column-major product of the transposes, in the other order.
  const bool flips = c.is_row_major();
  const Matrix& left = flips ? b : a;
  const Matrix& right = flips ? a : b;
  invoke(ROUTINE(gemm, c.type()), {left.is_row_major() == flips ? 'N' : 'T',
                                   right.is_row_major() == flips ? 'N' : 'T',
                                   flips ? c.columns() : c.rows(),
                                   flips ? c.rows() : c.columns(),
                                   a.columns(),
                                   {alpha, c.type()},
                                   left,
                                   leading(left),
                                   right,
                                   leading(right),
                                   {beta, c.type()},
                                   c,
                                   leading(c)});
}

void apply_triangle(Action action, Side side, Triangle shape, Number alpha, const Matrix& a,
                    Matrix& b) {
  invoke(action == Action::solve ? ROUTINE(trsm, b.type()) : ROUTINE(trmm, b.type()),
         {side == Side::left ? 'L' : 'R',
          flag(shape.fill),
          flag(shape.operation),
          flag(shape.diagonal),
          b.rows(),
          b.columns(),
          {alpha, b.type()},
          a,
          leading(a),
          b,
          leading(b)});
}

void multiply_band(Operation operation, Index rows, Index above, Number alpha, const Matrix& band,
                   const Matrix& x, Number beta, Matrix& y) {
  invoke(ROUTINE(gbmv, y.type()), {flag(operation),
                                   rows,
                                   band.columns(),
                                   band.rows() - above - 1,
                                   above,
                                   {alpha, y.type()},
                                   band,
                                   band.rows(),
                                   x,
                                   kPacked,
                                   {beta, y.type()},
                                   y,
                                   kPacked});
}

void multiply_hermitian_band(Fill fill, Number alpha, const Matrix& band, const Matrix& x,
                             Number beta, Matrix& y) {
  invoke(pick(y.type(), ssbmv_, dsbmv_, chbmv_, zhbmv_), {flag(fill),
                                                          y.rows(),
                                                          band.rows() - 1,
                                                          {alpha, y.type()},
                                                          band,
                                                          band.rows(),
                                                          x,
                                                          kPacked,
                                                          {beta, y.type()},
                                                          y,
                                                          kPacked});
}

void apply_triangular_band(Action action, Triangle shape, const Matrix& band, Matrix& x) {
  invoke(action == Action::solve ? ROUTINE(tbsv, x.type()) : ROUTINE(tbmv, x.type()),
         {flag(shape.fill), flag(shape.operation), flag(shape.diagonal), x.rows(), band.rows() - 1,
          band, band.rows(), x, kPacked});
}

std::vector<Index> decompose(Matrix& a, bool pivots) {
  if (!pivots) return eliminate(a), std::vector<Index>();
  std::vector<blasint> chosen(a.rows());
  blasint status = 0;
  invoke(ROUTINE(getrf, a.type()), {a.rows(), a.rows(), a, leading(a), chosen.data(), &status});
  return {chosen.begin(), chosen.end()};
}

void solve_decomposed(Operation operation, const Matrix& a, const std::vector<Index>& pivots,
                      Matrix& b) {
  std::vector<blasint> chosen(pivots.begin(), pivots.end());
  while (std::ssize(chosen) < a.rows()) chosen.push_back(static_cast<blasint>(chosen.size()) + 1);
  blasint status = 0;
  invoke(ROUTINE(getrs, a.type()), {flag(operation), a.rows(), b.columns(), a, leading(a),
                                    chosen.data(), b, leading(b), &status});
}

double norm(const Matrix& x) {
  const Reference count = x.size() * (is_complex(x.type()) ? 2 : 1);
  blasint step = 1;
  return dnrm2_(static_cast<blasint*>(const_cast<void*>(count.address())),
                reinterpret_cast<double*>(x.data()), &step);
}

void make_rotation(Matrix& a, Matrix& b, Matrix& cosine, Matrix& sine) {
  invoke(is_complex(a.type()) ? erased(zrotg_) : erased(drotg_), {a, b, cosine, sine});
}

void make_modified_rotation(Matrix& d1, Matrix& d2, Matrix& x, const Matrix& y,
                            Matrix& parameters) {
  invoke(erased(drotmg_), {d1, d2, x, y, parameters});
}

void apply_modified_rotation(Matrix& x, Matrix& y, const Matrix& parameters) {
  invoke(erased(drotm_), {x.rows(), x, kPacked, y, kPacked, parameters});
}

}  // namespace warpstep::libraries
