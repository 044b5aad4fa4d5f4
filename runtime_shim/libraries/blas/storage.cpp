#include "runtime_shim/libraries/blas/storage.hpp"

#include <algorithm>

namespace warpstep::libraries {
namespace {

struct Column {
  Index first_row;
  Operand elements;
};

Column column_of(const StoredTriangle& of, Index j) {
  const Index side = of.square.rows;
  const Index skipped = of.diagonal == Diagonal::unit ? 1 : 0;
  const bool is_lower = of.fill == Fill::lower;
  const Index first = is_lower ? j + skipped : 0;
  const Index packed_start = is_lower ? j * side - j * (j + 1) / 2 : j * (j + 1) / 2;
  const Operand elements = of.square.part(first, j, (is_lower ? side - j : j + 1) - skipped, 1);
  return {first, of.is_packed ? elements.moved(packed_start) : elements};
}

}  // namespace

Matrix StoredTriangle::fetch(const Run& run, Type type) const {
  Matrix values = run.room_for(square, square.type);
  for (Index j = 0; j < square.columns; ++j) {
    const Column column = column_of(*this, j);
    run.read(column.elements, values.data(column.first_row, j));
  }
  return type == square.type ? values : values.converted(type);
}

void StoredTriangle::store(const Run& run, const Matrix& values) const {
  for (Index j = 0; j < square.columns; ++j) {
    const Column column = column_of(*this, j);
    run.write(column.elements, values.data(column.first_row, j));
  }
}

StoredTriangle triangle(const char* name, Address address, Type type, Fill fill, Index side,
                        Index leading) {
  check_fill(fill);
  return {matrix(name, address, type, side, side, leading), fill};
}

StoredTriangle packed_triangle(Address address, Type type, Fill fill, Index side) {
  check_fill(fill);
  return {{"AP", address, type, checked_size("n", side), side, 1, 0}, fill, Diagonal::stored, true};
}

Matrix Band::fetch(const Run& run) const {
  Matrix values = run.room_for(diagonals, diagonals.type).in_order(true);
  for (Index i = 0; i < diagonals.rows; ++i) {
    const Index first = std::max<Index>(above - i, 0);
    const Index end = std::min(diagonals.columns, rows + above - i);
    if (end <= first || (i == above && diagonal == Diagonal::unit)) continue;
    run.read(diagonals.part(i, first, 1, end - first), values.data(i, first));
  }
  return values.in_order(false);
}

Band band(Address address, Type type, Index rows, Index columns, Index below, Index above,
          Index leading) {
  const Index height = checked_size("kl", below) + checked_size("ku", above) + 1;
  const Operand stored = matrix("A", address, type, height, columns, leading);
  below = std::min(below, checked_size("m", rows));
  const Index used = std::min(above, columns);
  return {stored.part(above - used, 0, used + below + 1, columns), rows, used};
}

Band half_band(Address address, Type type, Fill fill, Index side, Index width, Index leading) {
  check_fill(fill);
  const Index above = fill == Fill::upper ? width : 0;
  return band(address, type, side, side, width - above, above, leading);
}

}  // namespace warpstep::libraries
