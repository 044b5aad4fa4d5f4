// cuBLAS's routines that work element by element.
#include "runtime_shim/libraries/blas/storage.hpp"
#include "runtime_shim/libraries/families.hpp"

namespace warpstep::libraries {
namespace {

void geam(const BlasHandle& handle, Operation on_a, Operation on_b, Int m, Int n, Address alpha,
          Address a, Int lda, Address beta, Address b, Int ldb, Address c, Int ldc) {
  const Type type = named_type();
  const Operand first = matrix("A", a, type, m, n, lda, on_a);
  const Operand second = matrix("B", b, type, m, n, ldb, on_b);
  const Operand out = matrix("C", c, type, m, n, ldc);
  if (out.is_empty()) return;
  if ((a == c && (on_a != Operation::none || lda != ldc)) ||
      (b == c && (on_b != Operation::none || ldb != ldc))) {
    mistake("Give the result memory of its own.", "is asked to rearrange a matrix in place");
  }
  // A missing factor counts as zero.
  const auto factor = [&](const char* name, Address address) {
    return address == 0 ? Factor(Number(0)) : Factor(handle.scalar(name, address, type));
  };
  add_matrices(handle.stream, factor("alpha", alpha), {first}, factor("beta", beta), {second},
               {out}, 1);
}

void dgmm(const BlasHandle& handle, Side side, Int m, Int n, Address a, Int lda, Address x,
          Int incx, Address c, Int ldc) {
  const Type type = named_type();
  check_side(side);
  const Operand in = matrix("A", a, type, m, n, lda);
  const Operand diagonal = vector("x", x, type, side == Side::left ? m : n, incx);
  const Operand out = matrix("C", c, type, m, n, ldc);
  if (out.is_empty()) return;
  enqueue(handle.stream, [=](const Run& run) {
    Matrix values = run.fetch(in, type);
    const Matrix scales = run.fetch(diagonal, type);
    for (Index j = 0; j < out.columns; ++j) {
      for (Index i = 0; i < out.rows; ++i) {
        values.set(i, j, values.at(i, j) * scales.at(side == Side::left ? i : j));
      }
    }
    run.store(out, values);
  });
}

void copy_triangle(const BlasHandle& handle, const StoredTriangle& from, const StoredTriangle& to) {
  enqueue(handle.stream, [=](const Run& run) { to.store(run, from.fetch(run, to.square.type)); });
}

void unpack(const BlasHandle& handle, Fill fill, Int n, Address packed, Address a, Int lda) {
  const Type type = named_type();
  copy_triangle(handle, packed_triangle(packed, type, fill, n),
                triangle("A", a, type, fill, n, lda));
}

void pack(const BlasHandle& handle, Fill fill, Int n, Address a, Int lda, Address packed) {
  const Type type = named_type();
  copy_triangle(handle, triangle("A", a, type, fill, n, lda),
                packed_triangle(packed, type, fill, n));
}

}  // namespace

void add_matrices(Stream stream, const Factor& alpha, const Batched& a, const Factor& beta,
                  const Batched& b, const Batched& c, Index count) {
  enqueue(stream, [=](const Run& run) {
    const Type type = host_type(c.first.type);
    const Number first = run.value(alpha);
    const Number second = run.value(beta);
    for (Index i = 0; i < count; ++i) {
      const Operand out = run.item(c, i);
      const auto term = [&](Number factor, const Batched& batch) {
        return factor == 0 ? run.room_for(out, type) : run.fetch(run.item(batch, i), type);
      };
      run.store(out, weighted_sum(first, term(first, a), second, term(second, b)));
    }
  });
}

Calls rearranging_calls() {
  return {call<geam>("?geam"), call<dgmm>("?dgmm"), call<unpack>("?tpttr"), call<pack>("?trttp")};
}

}  // namespace warpstep::libraries
