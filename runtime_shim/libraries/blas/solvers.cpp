// Batched LU decomposition, and the solutions and inverses that it gives.
#include "runtime_shim/libraries/blas/blas.hpp"
#include "runtime_shim/libraries/families.hpp"

namespace warpstep::libraries {
namespace {

Batched listed(const char* name, Address list, Index rows, Index columns, Index leading) {
  return {matrix(name, 0, named_type(), rows, columns, leading), 0, list};
}

/// Without an address there are none, and no rows are exchanged.
Batched pivots_at(Address address, Index n) {
  return {vector("the pivots", address, Type::i32, address == 0 ? 0 : n), n};
}

std::vector<Index> fetch_pivots(const Run& run, const Operand& operand) {
  std::vector<Index> pivots = run.integers(operand);
  for (const Index pivot : pivots) {
    run.expect(pivot >= 1 && pivot <= operand.rows, "a pivot", "names no row");
  }
  return pivots;
}

/// The place of the first zero on the diagonal, counting from 1, or else 0.
void store_info(const Run& run, Address info, Index item, const Matrix& decomposed) {
  Index zero = 0;
  while (zero < decomposed.rows() && decomposed.at(zero, zero) != 0) ++zero;
  const Index place = zero == decomposed.rows() ? 0 : zero + 1;
  if (info != 0) run.store_integers(Operand{"info", info, Type::i32}.moved(item), {&place, 1});
}

/// Calls `work(run, item)` for each matrix.
void for_batch(const BlasHandle& handle, Index n, Index count, const auto& work) {
  if (checked_size("the batch", count) == 0 || n == 0) return;
  enqueue(handle.stream, [=](const Run& run) {
    for (Index i = 0; i < count; ++i) work(run, i);
  });
}

void getrf(const BlasHandle& handle, int n, Address a, int lda, Address pivots, Address info,
           int count) {
  for_batch(handle, n, count,
            [=, matrices = listed("A", a, n, n, lda), rows = pivots_at(pivots, n)](const Run& run,
                                                                                   Index i) {
              const Operand each = run.item(matrices, i);
              Matrix values = run.fetch(each, each.type);
              run.store_integers(run.item(rows, i), decompose(values, pivots != 0));
              run.store(each, values);
              store_info(run, info, i, values);
            });
}

void getrs(const BlasHandle& handle, Operation operation, int n, int width, Address a, int lda,
           Address pivots, Address b, int ldb, int& info, int count) {
  check_enumerator("trans", static_cast<int>(operation), 0, 2);
  const Batched matrices = listed("A", a, n, n, lda);
  const Batched sides = listed("B", b, n, width, ldb);
  info = 0;
  for_batch(handle, n, count, [=, rows = pivots_at(pivots, n)](const Run& run, Index i) {
    const Operand each = run.item(sides, i);
    Matrix values = run.fetch(each, each.type);
    solve_decomposed(operation, run.fetch(run.item(matrices, i), each.type),
                     fetch_pivots(run, run.item(rows, i)), values);
    run.store(each, values);
  });
}

/// Decomposes the matrices itself, unless it is given their `pivots`.
void invert(const BlasHandle& handle, Index n, const Batched& matrices,
            const std::optional<Batched>& pivots, const Batched& inverses, Address info,
            Index count) {
  for_batch(handle, n, count, [=](const Run& run, Index i) {
    Matrix values = run.fetch(run.item(matrices, i), matrices.first.type);
    const auto rows = pivots ? fetch_pivots(run, run.item(*pivots, i)) : decompose(values, true);
    Matrix inverse(values.type(), n, n);
    for (Index k = 0; k < n; ++k) inverse.set(k, k, 1);
    solve_decomposed(Operation::none, values, rows, inverse);
    run.store(run.item(inverses, i), inverse);
    store_info(run, info, i, values);
  });
}

void getri(const BlasHandle& handle, int n, Address a, int lda, Address pivots, Address c, int ldc,
           Address info, int count) {
  invert(handle, n, listed("A", a, n, n, lda), pivots_at(pivots, n), listed("C", c, n, n, ldc),
         info, count);
}

void matinv(const BlasHandle& handle, int n, Address a, int lda, Address c, int ldc, Address info,
            int count) {
  constexpr int kLargest = 32;
  if (n > kLargest)
    mistake("Use getrfBatched and getriBatched.", "is given an n of %d, above 32", n);
  invert(handle, n, listed("A", a, n, n, lda), std::nullopt, listed("Ainv", c, n, n, ldc), info,
         count);
}

}  // namespace

Calls solver_calls() {
  return {call<getrf>("?getrfBatched"), call<getrs>("?getrsBatched"), call<getri>("?getriBatched"),
          call<matinv>("?matinvBatched")};
}

}  // namespace warpstep::libraries
