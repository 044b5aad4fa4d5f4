// cuSPARSE's generic products.
#include <algorithm>
#include <utility>

#include "runtime_shim/libraries/families.hpp"
#include "runtime_shim/libraries/sparse/entries.hpp"

namespace warpstep::libraries {
namespace {

/// Each product has three calls: one gives a buffer's size, one prepares, and one computes.
enum class Step : std::uint8_t { size, prepare, compute };

/// Whether to go on and compute. `last` is the call's last argument.
bool computes(Step step, void* last) {
  if (step == Step::size)
    Argument<std::size_t&>::from(static_cast<std::size_t*>(last)) = kBufferBytes;
  if (step == Step::compute) use_workspace(reinterpret_cast<Address>(last), kBufferBytes);
  return step == Step::compute;
}

void check_types(Type sparse, Type input, Type output, Type compute, bool with_vector) {
  const bool is_narrow = is_among(real_type(sparse), {Type::f16, Type::bf16, Type::i8});
  const bool widens =
      sparse == input && is_narrow &&
      (compute == host_type(sparse) || (sparse == Type::i8 && compute == Type::i32)) &&
      (output == compute || (output == sparse && sparse != Type::i8));
  const bool fits = sparse == compute || sparse == real_type(compute) ||
                    (with_vector && sparse == Type::f32 && compute == Type::f64);
  require(
      widens || (fits && input == compute && output == compute && compute == host_type(compute)),
      statuses().not_supported);
}

void check_operation(Operation operation, Type type) {
  require(operation != Operation::conjugate_transpose || is_complex(type));
}

void check_batch(int batch, int wanted) {
  if (batch == wanted) return;
  mistake("Give every matrix the same count; a stride of 0 repeats one.",
          "is given batch counts of %d and %d", batch, wanted);
}

/// The rows of `dense` that the entries name by `index`, which becomes a place among those.
Matrix fetch_named_rows(const Run& run, const Operand& dense, Type type, Entries& entries,
                        Index Entry::*index) {
  std::vector<Index> places(dense.rows);
  std::vector<Index> used;
  for (const Entry& entry : entries) places[entry.*index] = 1;
  for (Index row = 0; row < dense.rows; ++row) {
    if (std::exchange(places[row], std::ssize(used)) != 0) used.push_back(row);
  }
  for (Entry& entry : entries) entry.*index = places[entry.*index];
  Matrix rows = run.fetch(rows_of(dense, used), type);
  if (dense.is_conjugated) rows.conjugate();
  return rows;
}

/// c = alpha op(a) b + beta c.
void times_dense(Step step, const SparseHandle& handle, Operation on_a, Address alpha,
                 const SparseMatrix& a, const Batched& b, Address beta, const Batched& c,
                 Index count, Type compute, void* last) {
  const Operand shape = a.shape().after(on_a);
  check_operation(on_a, compute);
  check_shape(b.first, shape.columns, c.first.columns);
  check_shape(c.first, shape.rows, c.first.columns);
  const Factor given_alpha = handle.scalar("alpha", alpha, compute);
  const Factor given_beta = handle.scalar("beta", beta, compute);
  if (!computes(step, last) || c.first.is_empty()) return;
  enqueue(handle.stream, [=](const Run& run) {
    const Type type = host_type(compute);
    const Number by = run.value(given_alpha);
    const Number keep = run.value(given_beta);
    for (Index item = 0; item < count; ++item) {
      Matrix values = run.fetch(run.item(a.values, item), type);
      if (shape.is_conjugated) values.conjugate();
      Entries entries = fetch_entries(run, a, item);
      for (Entry& entry : entries) {
        if (on_a != Operation::none) std::swap(entry.row, entry.column);
      }
      const Matrix dense = fetch_named_rows(run, run.item(b, item), type, entries, &Entry::column);
      const Operand out = run.item(c, item);
      Matrix sums = run.room_for(out, type);
      for (const Entry& entry : entries) {
        const Number value = values.at(entry.place);
        for (Index j = 0; j < out.columns; ++j) {
          sums.set(entry.row, j, sums.at(entry.row, j) + value * dense.at(entry.column, j));
        }
      }
      run.store(out,
                weighted_sum(by, std::move(sums), keep, run.fetch_unless_zero(keep, out, type)));
    }
  });
}

void spmv(Step step, const SparseHandle& handle, Operation on_a, Address alpha,
          const SparseMatrix& a, const DenseVector& x, Address beta, const DenseVector& y,
          Type compute, int /*algorithm*/, void* last) {
  check_types(a.values.first.type, x.values.type, y.values.type, compute, true);
  times_dense(step, handle, on_a, alpha, a, {x.values}, beta, {y.values}, 1, compute, last);
}

void spmm(Step step, const SparseHandle& handle, Operation on_a, Operation on_b, Address alpha,
          const SparseMatrix& a, const DenseMatrix& b, Address beta, const DenseMatrix& c,
          Type compute, int /*algorithm*/, void* last) {
  check_types(a.values.first.type, b.values.first.type, c.values.first.type, compute, false);
  require(a.has_row_major_blocks, statuses().not_supported);
  check_batch(a.batch, c.batch), check_batch(b.batch, c.batch);
  times_dense(step, handle, on_a, alpha, a, {b.values.first.after(on_b), b.values.stride}, beta,
              c.values, c.batch, compute, last);
}

void sddmm(Step step, const SparseHandle& handle, Operation on_a, Operation on_b, Address alpha,
           const DenseMatrix& given_a, const DenseMatrix& given_b, Address beta,
           const SparseMatrix& c, Type compute, int /*algorithm*/, void* last) {
  const Batched a{given_a.values.first.after(on_a), given_a.values.stride};
  const Batched b{given_b.values.first.after(on_b), given_b.values.stride};
  check_types(a.first.type, b.first.type, c.values.first.type, compute, false);
  check_shape(a.first, c.rows, a.first.columns);
  check_shape(b.first, a.first.columns, c.columns);
  if (given_a.batch != 1) check_batch(given_a.batch, c.batch);
  if (given_b.batch != 1) check_batch(given_b.batch, c.batch);
  const Factor given_alpha = handle.scalar("alpha", alpha, compute);
  const Factor given_beta = handle.scalar("beta", beta, compute);
  if (!computes(step, last)) return;
  enqueue(handle.stream,
          [=, steps_a = given_a.batch > 1, steps_b = given_b.batch > 1](const Run& run) {
            const Type type = host_type(compute);
            const Number keep = run.value(given_beta);
            for (Index item = 0; item < c.batch; ++item) {
              Entries entries = fetch_entries(run, c, item);
              const Operand rows = run.item(a, steps_a ? item : 0);
              const Operand columns = run.item(b, steps_b ? item : 0).after(Operation::transpose);
              const Matrix left = fetch_named_rows(run, rows, type, entries, &Entry::row);
              const Matrix right = fetch_named_rows(run, columns, type, entries, &Entry::column);
              const Operand out = run.item(c.values, item);
              Matrix sums = run.room_for(out, type);
              for (const Entry& entry : entries) {
                Number sum;
                for (Index k = 0; k < left.columns(); ++k)
                  sum = sum + left.at(entry.row, k) * right.at(entry.column, k);
                sums.set(entry.place, 0, sum);
              }
              run.store(out, weighted_sum(run.value(given_alpha), sums, keep,
                                          run.fetch_unless_zero(keep, out, type)));
            }
          });
}

void spvv(Step step, const SparseHandle& handle, Operation on_x, const SparseVector& x,
          const DenseVector& y, Address result, Type compute, void* last) {
  check_shape(y.values, x.column.rows, 1);
  if (!computes(step, last)) return;
  const Operand out = handle.scalar("the result", result, compute);
  enqueue(handle.stream, out.is_on_host, [=](const Run& run) {
    Matrix values = run.fetch(x.column.values.first, Type::c64);
    if (on_x == Operation::conjugate_transpose) values.conjugate();
    const Matrix dense = run.fetch(elements_of(y.values, fetch_entries(run, x.column)), Type::c64);
    Number sum;
    for (Index i = 0; i < values.rows(); ++i) sum = sum + values.at(i) * dense.at(i);
    run.store_value(out, sum);
  });
}

void axpby(const SparseHandle& handle, Address alpha, const SparseVector& x, Address beta,
           const DenseVector& y) {
  check_shape(y.values, x.column.rows, 1);
  const Type type = host_type(y.values.type);
  enqueue(handle.stream, [=, by = Factor(handle.scalar("alpha", alpha, type)),
                          given_beta = Factor(handle.scalar("beta", beta, type))](const Run& run) {
    const Matrix values = run.fetch(x.column.values.first, type);
    const Number keep = run.value(given_beta);
    Matrix spread = run.room_for(y.values, type);
    for (const Entry& entry : fetch_entries(run, x.column))
      spread.set(entry.row, 0, values.at(entry.place));
    run.store(y.values, weighted_sum(run.value(by), spread, keep,
                                     run.fetch_unless_zero(keep, y.values, type)));
  });
}

struct SparseProduct {
  Entries entries;
  std::vector<Number> values;
};

/// Both are in CSR. Where the patterns meet there is an entry, even if its value is zero.
SparseProduct multiply_sparse(const Run& run, const SparseMatrix& a, const SparseMatrix& b) {
  const Entries left = fetch_entries(run, a);
  const Entries right = fetch_entries(run, b);
  const Matrix left_values = run.fetch(a.values.first, Type::c64);
  const Matrix right_values = run.fetch(b.values.first, Type::c64);
  SparseProduct product;
  std::vector<Index> latest(b.columns, -1);
  for (const Entry& first : left) {
    auto second = std::partition_point(
        right.begin(), right.end(), [&](const Entry& entry) { return entry.row < first.column; });
    for (; second != right.end() && second->row == first.column; ++second) {
      Index& place = latest[second->column];
      if (place < 0 || product.entries[place].row != first.row) {
        place = std::ssize(product.entries);
        product.entries.push_back({first.row, second->column, place});
        product.values.emplace_back();
      }
      product.values[place] =
          product.values[place] + left_values.at(first.place) * right_values.at(second->place);
    }
  }
  return product;
}

struct SpgemmState : Object {
  static constexpr char kKind[] = "SpGEMM descriptor";
};

void create_spgemm(SpgemmState*& made) { made = create(SpgemmState()); }

/// The steps are cusparseSpGEMM_workEstimation, _compute, which counts the entries, and _copy.
void spgemm(Step step, const SparseHandle& handle, Operation on_a, Operation on_b, Address alpha,
            const SparseMatrix& a, const SparseMatrix& b, Address beta, SparseMatrix& c,
            Type compute, int /*algorithm*/, const SpgemmState& /*state*/, std::size_t* size,
            Address buffer) {
  require(on_a == Operation::none && on_b == Operation::none && a.format == Format::csr &&
              b.format == Format::csr && c.format == Format::csr,
          statuses().not_supported);
  check_shape(a.shape(), c.rows, b.rows);
  check_shape(b.shape(), a.columns, c.columns);
  if (step != Step::compute) {
    require(size != nullptr);
    if (buffer == 0) *size = kBufferBytes;
    if (buffer == 0 || step == Step::size) return;
    use_workspace(buffer, kBufferBytes);
    return enqueue(handle.stream, true, [&](const Run& run) {
      const Index count = std::ssize(multiply_sparse(run, a, b).entries);
      run.give(count);
      if (!run.is_repetition()) c.set_nonzeros(count);
    });
  }
  enqueue(handle.stream,
          [=, given_alpha = Factor(handle.scalar("alpha", alpha, compute)),
           given_beta = Factor(handle.scalar("beta", beta, compute))](const Run& run) {
            SparseProduct product = multiply_sparse(run, a, b);
            store_pattern(run, c, product.entries);
            Matrix sums(Type::c64, c.nonzeros);
            for (Index i = 0; i < c.nonzeros; ++i)
              sums.set(i, 0, product.values[product.entries[i].place]);
            const Number keep = run.value(given_beta);
            const Matrix old = run.fetch_unless_zero(keep, c.values.first, Type::c64);
            run.store(c.values.first, weighted_sum(run.value(given_alpha), sums, keep, old));
          });
}

void estimate_spgemm(const SparseHandle& /*handle*/, int, int, Address, Address, Address, Address,
                     Address, int, int, const SpgemmState& /*state*/, float /*fraction*/,
                     std::size_t* own_size, Address /*buffer*/, std::size_t* next_size) {
  for (std::size_t* size : {own_size, next_size}) {
    if (size != nullptr) *size = kBufferBytes;
  }
}

}  // namespace

Calls sparse_product_calls() {
  using enum Step;
  return {
      call<spmv, size>("SpMV_bufferSize"),
      call<spmv, prepare>("SpMV_preprocess"),
      call<spmv, compute>("SpMV"),
      call<spmm, size>("SpMM_bufferSize"),
      call<spmm, prepare>("SpMM_preprocess"),
      call<spmm, compute>("SpMM"),
      call<sddmm, size>("SDDMM_bufferSize"),
      call<sddmm, prepare>("SDDMM_preprocess"),
      call<sddmm, compute>("SDDMM"),
      call<spvv, size>("SpVV_bufferSize"),
      call<spvv, compute>("SpVV"),
      call<axpby>("Axpby"),
      call<create_spgemm>("SpGEMM_createDescr"),
      call<destroy<SpgemmState>>("SpGEMM_destroyDescr"),
      call<spgemm, size>("SpGEMM_workEstimation"),
      call<estimate_spgemm>("SpGEMM_estimateMemory"),
      call<spgemm, prepare>("SpGEMM_compute"),
      call<spgemm, compute>("SpGEMM_copy"),
  };
}

}  // namespace warpstep::libraries
