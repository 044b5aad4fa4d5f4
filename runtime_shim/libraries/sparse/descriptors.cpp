#include "runtime_shim/libraries/sparse/descriptors.hpp"

#include <algorithm>

#include "runtime_shim/libraries/families.hpp"

namespace warpstep::libraries {
namespace {

constexpr Version kVersion{12, 7, 10};
constexpr int kColumnMajor = 1, kRowMajor = 2;
constexpr int kIndex32 = 2, kIndex64 = 3;

Batched indices(const char* name, Address address, int type, Index length = 0) {
  check_enumerator("an index type", type, kIndex32, kIndex64);
  return {vector(name, address, type == kIndex32 ? Type::i32 : Type::i64, length)};
}

int index_type(const Batched& array) { return array.first.type == Type::i32 ? kIndex32 : kIndex64; }

SparseMatrix sparse(Format format, Index rows, Index columns, const Batched& outer,
                    const Batched& inner, Address values, int base, Type type) {
  check_enumerator("the index base", base, 0, 1);
  SparseMatrix result;
  result.format = format;
  result.rows = checked_size("the rows", rows);
  result.columns = checked_size("the columns", columns);
  result.base = base;
  result.outer = outer;
  result.inner = inner;
  result.values = {vector("the sparse values", values, type, 0)};
  return result;
}

SparseMatrix* create_with(Index nonzeros, SparseMatrix matrix) {
  if (static_cast<double>(nonzeros) >
      static_cast<double>(matrix.rows) * static_cast<double>(matrix.columns)) {
    mistake("Check the order of the arguments.", "is given %ld nonzeros for a matrix of %ld by %ld",
            nonzeros, matrix.rows, matrix.columns);
  }
  matrix.set_nonzeros(checked_size("nnz", nonzeros));
  return create(matrix);
}

void create_compressed(Format format, SparseMatrix*& made, Index rows, Index columns,
                       Index nonzeros, Address offsets, Address inner, Address values,
                       int offset_type, int inner_type, int base, Type type) {
  const Index lines = format == Format::csr ? rows : columns;
  made =
      create_with(nonzeros, sparse(format, rows, columns,
                                   indices("the offsets", offsets, offset_type, lines + 1),
                                   indices("the indices", inner, inner_type), values, base, type));
}

void create_coo(SparseMatrix*& made, Index rows, Index columns, Index nonzeros, Address outer,
                Address inner, Address values, int both_types, int base, Type type) {
  made = create_with(
      nonzeros, sparse(Format::coo, rows, columns, indices("the row indices", outer, both_types),
                       indices("the column indices", inner, both_types), values, base, type));
}

void check_block(Index size) {
  if (size < 1) mistake("Check the order of the arguments.", "is given a block size of %ld", size);
}

void create_bsr(SparseMatrix*& made, Index rows, Index columns, Index blocks, Index height,
                Index width, Address offsets, Address inner, Address values, int offset_type,
                int inner_type, int base, Type type, int order) {
  check_block(height), check_block(width);
  check_enumerator("the order", order, kColumnMajor, kRowMajor);
  SparseMatrix matrix = sparse(Format::bsr, rows * height, columns * width,
                               indices("the offsets", offsets, offset_type, rows + 1),
                               indices("the indices", inner, inner_type), values, base, type);
  matrix.block_rows = height;
  matrix.block_columns = width;
  matrix.has_row_major_blocks = order == kRowMajor;
  made = create_with(blocks, matrix);
}

void create_sliced_ell(SparseMatrix*& made, Index rows, Index columns, Index nonzeros, Index stored,
                       Index height, Address offsets, Address inner, Address values,
                       int offset_type, int inner_type, int base, Type type) {
  check_block(height);
  SparseMatrix matrix =
      sparse(Format::sliced_ell, rows, columns,
             indices("the offsets", offsets, offset_type, (rows + height - 1) / height + 1),
             indices("the indices", inner, inner_type), values, base, type);
  matrix.set_nonzeros(checked_size("the size of the values", stored));
  matrix.nonzeros = nonzeros;
  matrix.block_rows = height;
  made = create(matrix);
}

void set_pointers(SparseMatrix& matrix, Address outer, Address inner, Address values) {
  matrix.outer.first.address = outer;
  matrix.inner.first.address = inner;
  matrix.values.first.address = values;
}

void set_strides(SparseMatrix& matrix, int batch, Index outer, Index inner, Index values) {
  require(batch > 0 && outer >= 0 && inner >= 0 && values >= 0);
  matrix.batch = batch;
  matrix.outer.stride = outer;
  matrix.inner.stride = inner;
  matrix.values.stride = values;
}

void set_csr_strides(SparseMatrix& matrix, int batch, Index offsets, Index others) {
  set_strides(matrix, batch, offsets, others, others);
}

void set_coo_strides(SparseMatrix& matrix, int batch, Index all) {
  set_strides(matrix, batch, all, all, all);
}

void get_size(const SparseMatrix& matrix, Index& rows, Index& columns, Index& nonzeros) {
  rows = matrix.rows;
  columns = matrix.columns;
  nonzeros = matrix.nonzeros;
}

void get_compressed(const SparseMatrix& matrix, Index& rows, Index& columns, Index& nonzeros,
                    Address& outer, Address& inner, Address& values, int& outer_type,
                    int& inner_type, int& base, Type& type) {
  get_size(matrix, rows, columns, nonzeros);
  outer = matrix.outer.first.address;
  inner = matrix.inner.first.address;
  values = matrix.values.first.address;
  outer_type = index_type(matrix.outer);
  inner_type = index_type(matrix.inner);
  base = matrix.base;
  type = matrix.values.first.type;
}

void get_coo(const SparseMatrix& matrix, Index& rows, Index& columns, Index& nonzeros,
             Address& outer, Address& inner, Address& values, int& both_types, int& base,
             Type& type) {
  get_compressed(matrix, rows, columns, nonzeros, outer, inner, values, both_types, both_types,
                 base, type);
}

void get_format(const SparseMatrix& matrix, Format& format) { format = matrix.format; }
void get_base(const SparseMatrix& matrix, int& base) { base = matrix.base; }
void get_batch(const SparseMatrix& matrix, int& batch) { batch = matrix.batch; }

void create_sparse_vector(SparseVector*& made, Index size, Index nonzeros, Address outer,
                          Address values, int outer_type, int base, Type type) {
  require(nonzeros <= size);
  SparseVector result;
  result.column = sparse(Format::coo, size, 1, indices("the indices", outer, outer_type), {},
                         values, base, type);
  result.column.set_nonzeros(checked_size("nnz", nonzeros));
  result.column.inner.first.rows = 0;
  made = create(result);
}

void get_sparse_vector(const SparseVector& given, Index& size, Index& nonzeros, Address& outer,
                       Address& values, int& outer_type, int& base, Type& type) {
  Index columns = 0;
  Address inner = 0;
  int inner_type = 0;
  get_compressed(given.column, size, columns, nonzeros, outer, inner, values, outer_type,
                 inner_type, base, type);
}

void get_vector_base(const SparseVector& given, int& base) { base = given.column.base; }

void create_dense_vector(DenseVector*& made, Index size, Address values, Type type) {
  DenseVector result;
  result.values = vector("the dense vector", values, type, size);
  made = create(result);
}

void get_dense_vector(const DenseVector& given, Index& size, Address& values, Type& type) {
  size = given.values.rows;
  values = given.values.address;
  type = given.values.type;
}

void create_dense_matrix(DenseMatrix*& made, Index rows, Index columns, Index leading,
                         Address values, Type type, int order) {
  check_enumerator("the order", order, kColumnMajor, kRowMajor);
  const bool is_empty = rows == 0 || columns == 0;
  DenseMatrix result;
  result.values = {matrix("the dense matrix", values, type, rows, columns,
                          is_empty ? std::max({rows, columns, Index{1}}) : leading,
                          order == kRowMajor ? Operation::transpose : Operation::none)};
  result.order = order;
  made = create(result);
}

void get_dense_matrix(const DenseMatrix& given, Index& rows, Index& columns, Index& leading,
                      Address& values, Type& type, int& order) {
  const Operand& first = given.values.first;
  rows = first.rows;
  columns = first.columns;
  leading = first.row_stride * first.column_stride;
  values = first.address;
  type = first.type;
  order = given.order;
}

void set_dense_batch(DenseMatrix& given, int batch, Index stride) {
  require(batch > 0 && stride >= 0);
  given.batch = batch;
  given.values.stride = stride;
}

void get_dense_batch(const DenseMatrix& given, int& batch, Index& stride) {
  batch = given.batch;
  stride = given.values.stride;
}

Address& values_of(SparseMatrix& given) { return given.values.first.address; }
Address& values_of(SparseVector& given) { return values_of(given.column); }
Address& values_of(DenseMatrix& given) { return given.values.first.address; }
Address& values_of(DenseVector& given) { return given.values.address; }

template <class T>
void get_values(T& given, Address& values) {
  values = values_of(given);
}

template <class T>
void set_values(T& given, Address values) {
  values_of(given) = values;
}

/// The older API's description of a matrix. No call here looks at it, but wrappers always make one.
struct Description : Object {
  static constexpr char kKind[] = "matrix description";
};

void create_description(Description*& made) { made = create(Description()); }
void describe(Description& /*description*/) {}

void get_version(const void* /*handle*/, int& number) { number = kVersion.number(); }
void get_property(int type, int& value) { value = kVersion.property(type); }

const char* status_name(unsigned status) {
  constexpr std::array kNames = {"CUSPARSE_STATUS_SUCCESS",
                                 "CUSPARSE_STATUS_NOT_INITIALIZED",
                                 "CUSPARSE_STATUS_ALLOC_FAILED",
                                 "CUSPARSE_STATUS_INVALID_VALUE",
                                 "CUSPARSE_STATUS_ARCH_MISMATCH",
                                 "CUSPARSE_STATUS_MAPPING_ERROR",
                                 "CUSPARSE_STATUS_EXECUTION_FAILED",
                                 "CUSPARSE_STATUS_INTERNAL_ERROR",
                                 "CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED",
                                 "CUSPARSE_STATUS_ZERO_PIVOT",
                                 "CUSPARSE_STATUS_NOT_SUPPORTED",
                                 "CUSPARSE_STATUS_INSUFFICIENT_RESOURCES"};
  return status < kNames.size() ? kNames[status] : "an unknown status";
}

}  // namespace

void SparseMatrix::set_nonzeros(Index count) {
  nonzeros = inner.first.rows = count;
  values.first.rows = count * block_rows * block_columns;
  if (format == Format::coo) outer.first.rows = count;
}

Calls sparse_descriptor_calls() {
  using Common = HandleCalls<SparseHandle>;
  return {
      call<Common::create>("Create"),
      call<destroy<SparseHandle>>("Destroy"),
      call<Common::set_stream>("SetStream"),
      call<Common::get_stream>("GetStream"),
      call<Common::set_pointer_mode>("SetPointerMode"),
      call<Common::get_pointer_mode>("GetPointerMode"),
      call<get_version>("GetVersion"),
      call<get_property>("GetProperty"),
      raw_call<status_name>("GetErrorName GetErrorString"),
      call<accept_hint>("Logger*"),
      call<create_compressed, Format::csr>("CreateCsr CreateConstCsr"),
      call<create_compressed, Format::csc>("CreateCsc CreateConstCsc"),
      call<create_coo>("CreateCoo CreateConstCoo"),
      call<create_bsr>("CreateBsr CreateConstBsr"),
      call<create_sliced_ell>("Create*SlicedEll"),
      call<create_sparse_vector>("Create*SpVec"),
      call<create_dense_vector>("Create*DnVec"),
      call<create_dense_matrix>("Create*DnMat"),
      call<create_description>("CreateMatDescr"),
      call<destroy<SparseMatrix>>("DestroySpMat"),
      call<destroy<SparseVector>>("DestroySpVec"),
      call<destroy<DenseMatrix>>("DestroyDnMat"),
      call<destroy<DenseVector>>("DestroyDnVec"),
      call<destroy<Description>>("DestroyMatDescr"),
      call<describe>("SetMatType SetMatFillMode SetMatDiagType SetMatIndexBase"),
      call<set_pointers>("C??SetPointers"),
      call<set_strides>("BsrSetStridedBatch"),
      call<set_csr_strides>("CsrSetStridedBatch"),
      call<set_coo_strides>("CooSetStridedBatch"),
      call<set_dense_batch>("DnMatSetStridedBatch"),
      call<get_size>("SpMatGetSize"),
      call<get_format>("SpMatGetFormat"),
      call<get_base>("SpMatGetIndexBase"),
      call<get_batch>("SpMatGetStridedBatch"),
      call<get_compressed>("*Cs[rc]Get"),
      call<get_coo>("*CooGet"),
      call<get_sparse_vector>("*SpVecGet"),
      call<get_vector_base>("SpVecGetIndexBase"),
      call<get_dense_vector>("*DnVecGet"),
      call<get_dense_matrix>("*DnMatGet"),
      call<get_dense_batch>("DnMatGetStridedBatch"),
      call<get_values<SparseMatrix>>("*SpMatGetValues"),
      call<get_values<SparseVector>>("*SpVecGetValues"),
      call<get_values<DenseMatrix>>("*DnMatGetValues"),
      call<get_values<DenseVector>>("*DnVecGetValues"),
      call<set_values<SparseMatrix>>("SpMatSetValues"),
      call<set_values<SparseVector>>("SpVecSetValues"),
      call<set_values<DenseMatrix>>("DnMatSetValues"),
      call<set_values<DenseVector>>("DnVecSetValues"),
  };
}

}  // namespace warpstep::libraries
