// Products of general matrices: gemm, gemv and ger, in all their forms.
#include <algorithm>
#include <string_view>

#include "runtime_shim/libraries/blas/blas.hpp"
#include "runtime_shim/libraries/families.hpp"

namespace warpstep::libraries {
namespace {

/// c = alpha a b + beta c.
struct Product {
  Factor alpha;
  Batched a;
  Batched b;
  Factor beta;
  Batched c;
  Index count = 1;

  void operator()(const Run& run) const {
    const Type type = host_type(c.first.type);
    const Number by = a.first.is_empty() ? 0 : run.value(alpha);
    const Number keep = run.value(beta);
    for (Index i = 0; i < count && !(by == 0 && keep == 1); ++i) {
      const Operand out = run.item(c, i);
      const Matrix left = by == 0 ? Matrix(type, out.rows, 0) : run.fetch(run.item(a, i), type);
      const Matrix right = by == 0 ? Matrix(type, 0, out.columns) : run.fetch(run.item(b, i), type);
      Matrix result = run.fetch_unless_zero(keep, out, type);
      multiply(by, left, right, keep, result);
      run.store(out, result);
    }
  }
};

void start(const BlasHandle& handle, const Product& product) {
  if (checked_size("the batch", product.count) != 0 && !product.c.first.is_empty()) {
    handle.use_workspace();
    enqueue(handle.stream, product);
  }
}

/// One of gemm's matrices, as the caller gives it.
struct Given {
  Address address;
  Type type;
  Index leading;
  Index stride = 0;
};

struct Shape {
  Operation on_a;
  Operation on_b;
  Index m;
  Index n;
  Index k;
  Index count = 1;
  bool is_listed = false;
};

void general(const BlasHandle& handle, const Shape& shape, Address alpha, Given a, Given b,
             Address beta, Given c, Type accumulator) {
  const Operand left = matrix("A", 0, a.type, shape.m, shape.k, a.leading, shape.on_a);
  const Operand right = matrix("B", 0, b.type, shape.k, shape.n, b.leading, shape.on_b);
  const Operand out = matrix("C", 0, c.type, shape.m, shape.n, c.leading);
  require(a.type == b.type && can_multiply(a.type, c.type, accumulator), statuses().not_supported);
  if (accumulator == Type::i32) check_alignment(left), check_alignment(right);
  if (out.is_empty()) return;
  start(handle, {handle.scalar("alpha", alpha, accumulator),
                 batched(left, a.address, a.stride, shape.is_listed),
                 batched(right, b.address, b.stride, shape.is_listed),
                 handle.scalar("beta", beta, accumulator),
                 batched(out, c.address, c.stride, shape.is_listed), shape.count});
}

Type accumulator_for(Compute compute, Type output, int algorithm) {
  constexpr int kLastPlain = 23, kFirstTensor = 99, kLastTensor = 115, kAutotune = 999;
  if (algorithm > kLastPlain && algorithm != kAutotune) {
    check_enumerator("the algorithm", algorithm, kFirstTensor, kLastTensor);
  }
  return accumulator_of(compute, is_complex(output));
}

void gemm(const BlasHandle& handle, Operation on_a, Operation on_b, Int m, Int n, Int k,
          Address alpha, Address a, Int lda, Address b, Int ldb, Address beta, Address c, Int ldc) {
  const Type type = named_type();
  general(handle, {on_a, on_b, m, n, k}, alpha, {a, type, lda}, {b, type, ldb}, beta,
          {c, type, ldc}, type);
}

void gemm_listed(const BlasHandle& handle, Operation on_a, Operation on_b, Int m, Int n, Int k,
                 Address alpha, Address a, Int lda, Address b, Int ldb, Address beta, Address c,
                 Int ldc, Int count) {
  const Type type = named_type();
  general(handle, {on_a, on_b, m, n, k, count, true}, alpha, {a, type, lda}, {b, type, ldb}, beta,
          {c, type, ldc}, type);
}

void gemm_strided(const BlasHandle& handle, Operation on_a, Operation on_b, Int m, Int n, Int k,
                  Address alpha, Address a, Int lda, Index a_stride, Address b, Int ldb,
                  Index b_stride, Address beta, Address c, Int ldc, Index c_stride, Int count) {
  const Type type = named_type();
  general(handle, {on_a, on_b, m, n, k, count}, alpha, {a, type, lda, a_stride},
          {b, type, ldb, b_stride}, beta, {c, type, ldc, c_stride}, type);
}

void gemm_mixed(const BlasHandle& handle, Operation on_a, Operation on_b, Int m, Int n, Int k,
                Address alpha, Address a, Type a_type, Int lda, Address b, Type b_type, Int ldb,
                Address beta, Address c, Type c_type, Int ldc) {
  general(handle, {on_a, on_b, m, n, k}, alpha, {a, a_type, lda}, {b, b_type, ldb}, beta,
          {c, c_type, ldc}, named_type());
}

void gemm_ex(const BlasHandle& handle, Operation on_a, Operation on_b, Int m, Int n, Int k,
             Address alpha, Address a, Type a_type, Int lda, Address b, Type b_type, Int ldb,
             Address beta, Address c, Type c_type, Int ldc, Compute compute, int algorithm) {
  general(handle, {on_a, on_b, m, n, k}, alpha, {a, a_type, lda}, {b, b_type, ldb}, beta,
          {c, c_type, ldc}, accumulator_for(compute, c_type, algorithm));
}

void gemm_listed_ex(const BlasHandle& handle, Operation on_a, Operation on_b, Int m, Int n, Int k,
                    Address alpha, Address a, Type a_type, Int lda, Address b, Type b_type, Int ldb,
                    Address beta, Address c, Type c_type, Int ldc, Int count, Compute compute,
                    int algorithm) {
  general(handle, {on_a, on_b, m, n, k, count, true}, alpha, {a, a_type, lda}, {b, b_type, ldb},
          beta, {c, c_type, ldc}, accumulator_for(compute, c_type, algorithm));
}

void gemm_strided_ex(const BlasHandle& handle, Operation on_a, Operation on_b, Int m, Int n, Int k,
                     Address alpha, Address a, Type a_type, Int lda, Index a_stride, Address b,
                     Type b_type, Int ldb, Index b_stride, Address beta, Address c, Type c_type,
                     Int ldc, Index c_stride, Int count, Compute compute, int algorithm) {
  general(handle, {on_a, on_b, m, n, k, count}, alpha, {a, a_type, lda, a_stride},
          {b, b_type, ldb, b_stride}, beta, {c, c_type, ldc, c_stride},
          accumulator_for(compute, c_type, algorithm));
}

void gemm_grouped_ex(const BlasHandle& handle, const Operation* on_a, const Operation* on_b, Ints m,
                     Ints n, Ints k, Address alpha, Address a, Type a_type, Ints lda, Address b,
                     Type b_type, Ints ldb, Address beta, Address c, Type c_type, Ints ldc,
                     Int groups, Ints counts, Compute compute) {
  if (checked_size("the number of groups", groups) == 0) return;
  check_given("the operations", on_a), check_given("the operations", on_b);
  for (const Ints sizes : {m, n, k, lda, ldb, ldc, counts})
    check_given("a list of sizes", sizes.data);
  require(!handle.has_device_scalars, statuses().not_supported);
  const Type accumulator = accumulator_of(compute, is_complex(c_type));
  Address skipped = 0;
  for (Index i = 0; i < groups; skipped += counts[i++] * sizeof(Address)) {
    const Index scalars = i * size_of(accumulator);
    general(handle, {on_a[i], on_b[i], m[i], n[i], k[i], counts[i], true}, alpha + scalars,
            {a + skipped, a_type, lda[i]}, {b + skipped, b_type, ldb[i]}, beta + scalars,
            {c + skipped, c_type, ldc[i]}, accumulator);
  }
}

void gemm_grouped(const BlasHandle& handle, const Operation* on_a, const Operation* on_b, Ints m,
                  Ints n, Ints k, Address alpha, Address a, Ints lda, Address b, Ints ldb,
                  Address beta, Address c, Ints ldc, Int groups, Ints counts) {
  const Type type = named_type();
  gemm_grouped_ex(handle, on_a, on_b, m, n, k, alpha, a, type, lda, b, type, ldb, beta, c, type,
                  ldc, groups, counts, static_cast<Compute>(type));
}

/// For x and y, `leading` is the increment. In cublasHSSgemvBatched and its like, the letters give
/// the types of the inputs, the scalars and the output.
void times_vector(const BlasHandle& handle, Operation operation, Index m, Index n, Address alpha,
                  Given a, Given x, Address beta, Given y, Index count, bool is_listed) {
  if (m <= 0 || n <= 0) return;
  if (std::string_view(this_call().name).find("SSgemv") != std::string_view::npos)
    y.type = Type::f32;
  const Operand left = matrix("A", 0, a.type, m, n, a.leading).after(operation);
  start(handle,
        {handle.scalar("alpha", alpha, host_type(a.type)),
         batched(left, a.address, a.stride, is_listed),
         batched(vector("x", 0, x.type, left.columns, x.leading), x.address, x.stride, is_listed),
         handle.scalar("beta", beta, host_type(a.type)),
         batched(vector("y", 0, y.type, left.rows, y.leading), y.address, y.stride, is_listed),
         count});
}

void gemv(const BlasHandle& handle, Operation operation, Int m, Int n, Address alpha, Address a,
          Int lda, Address x, Int incx, Address beta, Address y, Int incy) {
  const Type type = named_type();
  times_vector(handle, operation, m, n, alpha, {a, type, lda}, {x, type, incx}, beta,
               {y, type, incy}, 1, false);
}

void gemv_listed(const BlasHandle& handle, Operation operation, Int m, Int n, Address alpha,
                 Address a, Int lda, Address x, Int incx, Address beta, Address y, Int incy,
                 Int count) {
  const Type type = named_type();
  times_vector(handle, operation, m, n, alpha, {a, type, lda}, {x, type, incx}, beta,
               {y, type, incy}, count, true);
}

void gemv_strided(const BlasHandle& handle, Operation operation, Int m, Int n, Address alpha,
                  Address a, Int lda, Index a_stride, Address x, Int incx, Index x_stride,
                  Address beta, Address y, Int incy, Index y_stride, Int count) {
  const Type type = named_type();
  times_vector(handle, operation, m, n, alpha, {a, type, lda, a_stride}, {x, type, incx, x_stride},
               beta, {y, type, incy, y_stride}, count, false);
}

void ger(Operation on_y, const BlasHandle& handle, Int m, Int n, Address alpha, Address x, Int incx,
         Address y, Int incy, Address a, Int lda) {
  const Type type = named_type();
  check_increment("x", incx), check_increment("y", incy);
  start(handle, {handle.scalar("alpha", alpha, type),
                 {vector("x", x, type, m, incx)},
                 {vector("y", y, type, n, incy).after(on_y)},
                 Number(1),
                 {matrix("A", a, type, m, n, lda)}});
}

}  // namespace

Calls product_calls() {
  return {
      call<gemm>("?gemm_v2 Hgemm ?gemm3m"),
      call<gemm_listed>("?gemmBatched Cgemm3mBatched"),
      call<gemm_strided>("?gemmStridedBatched Cgemm3mStridedBatched"),
      call<gemm_grouped>("?gemmGroupedBatched"),
      call<gemm_mixed>("?gemmEx Cgemm3mEx"),
      call<gemm_ex>("GemmEx"),
      call<gemm_listed_ex>("GemmBatchedEx"),
      call<gemm_strided_ex>("GemmStridedBatchedEx"),
      call<gemm_grouped_ex>("GemmGroupedBatchedEx"),
      call<gemv>("?gemv_v2"),
      call<gemv_listed>("*gemvBatched"),
      call<gemv_strided>("*gemvStridedBatched"),
      call<ger, Operation::transpose>("?ger_v2 ?geru_v2"),
      call<ger, Operation::conjugate_transpose>("?gerc_v2"),
  };
}

}  // namespace warpstep::libraries
