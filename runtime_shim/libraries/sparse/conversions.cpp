// The conversions, sorts and gathers that programs need on the way to a sparse product.
#include <cstring>
#include <utility>

#include "runtime_shim/libraries/families.hpp"
#include "runtime_shim/libraries/sparse/entries.hpp"

namespace warpstep::libraries {
namespace {

/// For a call whose last argument, after `Skipped`, receives the size of a buffer.
template <class... Skipped>
void give_buffer_size(const SparseHandle& /*handle*/, Skipped..., std::size_t& size) {
  size = kBufferBytes;
}

template <std::size_t... i>
Call buffer_size_call(const char* names, std::index_sequence<i...> /*skipped*/) {
  return call<give_buffer_size<decltype(i)...>>(names);
}

void check_same_type(Type a, Type b) { require(a == b, statuses().not_supported); }

void gather_vector(const SparseHandle& handle, const DenseVector& y, const SparseVector& x) {
  check_shape(y.values, x.column.rows, 1);
  check_same_type(y.values.type, x.column.values.first.type);
  enqueue(handle.stream, [=](const Run& run) {
    const Grid named = elements_of(y.values, fetch_entries(run, x.column));
    run.store(x.column.values.first, run.fetch(named, named.type));
  });
}

void scatter_vector(const SparseHandle& handle, const SparseVector& x, const DenseVector& y) {
  check_shape(y.values, x.column.rows, 1);
  check_same_type(y.values.type, x.column.values.first.type);
  enqueue(handle.stream, [=](const Run& run) {
    const Grid named = elements_of(y.values, fetch_entries(run, x.column));
    run.store(named, run.fetch(x.column.values.first, named.type));
  });
}

void to_dense(const SparseHandle& handle, const SparseMatrix& a, const DenseMatrix& b) {
  const Operand out = b.values.first;
  check_shape(out, a.rows, a.columns);
  check_same_type(out.type, a.values.first.type);
  enqueue(handle.stream, [=](const Run& run) {
    const Matrix values = run.fetch(a.values.first, out.type);
    const Matrix dense = run.room_for(out, out.type);
    for (const Entry& entry : fetch_entries(run, a)) {
      std::memcpy(dense.data(entry.row, entry.column), values.data(entry.place), size_of(out.type));
    }
    run.store(out, dense);
  });
}

/// The analysis counts the nonzeros, and gives the offsets where the format has them.
void to_sparse(bool only_analyses, const SparseHandle& handle, const DenseMatrix& a,
               SparseMatrix& b) {
  const Operand in = a.values.first;
  check_shape(in, b.rows, b.columns);
  check_same_type(in.type, b.values.first.type);
  if (b.format > Format::coo) unsupported("a blocked or sliced format");
  enqueue(handle.stream, only_analyses, [=, counted = &b](const Run& run) {
    const Matrix dense = run.fetch(in, host_type(in.type));
    Entries entries;
    std::vector<Index> lines;
    for (Index place = 0; place < dense.size(); ++place) {
      const Index row = dense.is_row_major() ? place / in.columns : place % in.rows;
      const Index column = dense.is_row_major() ? place % in.columns : place / in.rows;
      if (dense.at(row, column) == 0) continue;
      entries.push_back({row, column, place});
      lines.push_back(b.format == Format::csc ? column : row);
    }
    if (!only_analyses) {
      store_pattern(run, b, entries);
      return run.store(b.values.first, gather(dense, entries));
    }
    if (b.format != Format::coo) store_offsets(run, b.outer.first, b.base, lines);
    run.give(std::ssize(entries));
    if (!run.is_repetition()) counted->set_nonzeros(std::ssize(entries));
  });
}

Operand ints(const char* name, Address address, Index length) {
  return vector(name, address, Type::i32, length);
}

void compress(const SparseHandle& handle, Address rows, int count, int m, Address offsets,
              int base) {
  enqueue(handle.stream,
          [=, in = ints("the row indices", rows, count),
           out = ints("the offsets", offsets, checked_size("m", m) + 1)](const Run& run) {
            std::vector<Index> lines = run.integers(in);
            for (Index& line : lines) line -= base;
            store_offsets(run, out, base, lines);
          });
}

void expand(const SparseHandle& handle, Address offsets, int count, int m, Address rows, int base) {
  enqueue(handle.stream, [=, in = ints("the offsets", offsets, checked_size("m", m) + 1),
                          out = ints("the row indices", rows, count)](const Run& run) {
    std::vector<Index> lines = fetch_lines(run, in, base, count);
    for (Index& line : lines) line += base;
    run.store_integers(out.part(0, 0, std::ssize(lines), 1), lines);
  });
}

void make_identity(const SparseHandle& handle, int n, Address permutation) {
  enqueue(handle.stream, [out = ints("the permutation", permutation, n)](const Run& run) {
    Matrix values = run.room_for(out, Type::f64);
    for (Index i = 0; i < out.rows; ++i) values.set(i, 0, static_cast<double>(i));
    run.store(out, values);
  });
}

/// Sorts by `outer` and then `inner`, and takes the permutation along.
void sort(const SparseHandle& handle, const Operand& outer, bool is_compressed,
          const Operand& inner, Address permutation) {
  if (inner.is_empty()) return;
  enqueue(handle.stream,
          [=, order = ints("P", permutation, permutation == 0 ? 0 : inner.rows)](const Run& run) {
            std::vector<Index> lines = run.integers(outer);
            if (is_compressed) lines = fetch_lines(run, outer, lines[0] == 1 ? 1 : 0, inner.rows);
            std::vector<Index> others = run.integers(inner);
            run.expect(lines.size() == others.size(), "an array of offsets",
                       "does not end at the number of nonzeros");
            Entries entries;
            for (Index i = 0; i < inner.rows; ++i) entries.push_back({lines[i], others[i], i});
            sort_entries(entries, true);
            for (Index i = 0; i < inner.rows; ++i)
              lines[i] = entries[i].row, others[i] = entries[i].column;
            if (!is_compressed) run.store_integers(outer, lines);
            run.store_integers(inner, others);
            if (!order.is_empty()) run.store(order, gather(run.fetch(order, Type::i32), entries));
          });
}

void sort_coo(bool by_row, const SparseHandle& handle, int /*m*/, int /*n*/, int count,
              Address rows, Address columns, Address permutation) {
  const Operand first = ints("the row indices", rows, count);
  const Operand second = ints("the column indices", columns, count);
  sort(handle, by_row ? first : second, false, by_row ? second : first, permutation);
}

void sort_compressed(Format format, const SparseHandle& handle, int m, int n, int count,
                     const void* /*description*/, Address offsets, Address inner,
                     Address permutation) {
  const Index lines = checked_size("a size", format == Format::csr ? m : n);
  sort(handle, ints("the offsets", offsets, lines + 1), true, ints("the indices", inner, count),
       permutation);
}

void csr_to_csc(const SparseHandle& handle, int m, int n, int count, Address csr_values,
                Address csr_offsets, Address csr_columns, Address csc_values, Address csc_offsets,
                Address csc_rows, Type type, int copies_values, int base) {
  const auto describe = [&](Format format, Address offsets, Address inner, Address values) {
    SparseMatrix result;
    result.format = format;
    result.rows = checked_size("m", m);
    result.columns = checked_size("n", n);
    result.base = base;
    result.outer = {
        ints("the offsets", offsets, (format == Format::csr ? result.rows : result.columns) + 1)};
    result.inner = {ints("the indices", inner, count)};
    result.values = {vector("the values", values, type, count)};
    result.nonzeros = count;
    return result;
  };
  enqueue(handle.stream,
          [=, from = describe(Format::csr, csr_offsets, csr_columns, csr_values),
           to = describe(Format::csc, csc_offsets, csc_rows, csc_values)](const Run& run) {
            Entries entries = fetch_entries(run, from);
            store_pattern(run, to, entries);
            if (copies_values != 0)
              run.store(to.values.first, gather(run.fetch(from.values.first, type), entries));
          });
}

}  // namespace

Calls sparse_conversion_calls() {
  return {
      call<gather_vector>("Gather"),
      call<scatter_vector>("Scatter"),
      call<to_dense>("SparseToDense"),
      call<to_sparse, true>("DenseToSparse_analysis"),
      call<to_sparse, false>("DenseToSparse_convert"),
      call<compress>("Xcoo2csr"),
      call<expand>("Xcsr2coo"),
      call<make_identity>("CreateIdentityPermutation"),
      call<sort_coo, true>("XcoosortByRow"),
      call<sort_coo, false>("XcoosortByColumn"),
      call<sort_compressed, Format::csr>("Xcsrsort"),
      call<sort_compressed, Format::csc>("Xcscsort"),
      call<csr_to_csc>("Csr2cscEx2"),
      buffer_size_call("SparseToDense_bufferSize DenseToSparse_bufferSize",
                       std::make_index_sequence<3>()),
      buffer_size_call("Xc??sort_bufferSizeExt", std::make_index_sequence<5>()),
      buffer_size_call("Csr2cscEx2_bufferSize", std::make_index_sequence<13>()),
  };
}

}  // namespace warpstep::libraries
