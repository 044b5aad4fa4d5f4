#include "runtime_shim/libraries/base/operand.hpp"

#include <cstring>
#include <utility>

namespace warpstep::libraries {

bool Operand::is_row_major() const {
  return rows > 1 && columns > 1 && column_stride == 1 && row_stride != 1;
}

Operand Operand::after(Operation operation) const {
  check_enumerator("an operation", static_cast<int>(operation), 0, 2);
  Operand result = *this;
  if (operation == Operation::none) return result;
  std::swap(result.rows, result.columns);
  std::swap(result.row_stride, result.column_stride);
  result.is_conjugated ^= operation == Operation::conjugate_transpose;
  return result;
}

Operand Operand::moved(Index elements) const {
  Operand result = *this;
  result.address += static_cast<Address>(elements) * size_of(type);
  return result;
}

Operand Operand::part(Index row, Index column, Index height, Index width) const {
  Operand result = moved(row * row_stride + column * column_stride);
  result.rows = height;
  result.columns = width;
  return result;
}

Operand matrix(const char* name, Address address, Type type, Index rows, Index columns,
               Index leading, Operation operation) {
  if (operation != Operation::none) std::swap(rows, columns);
  const Operand stored{
      name, address, type, checked_size("a size", rows), checked_size("a size", columns),
      1,    leading};
  const Operand result = stored.after(operation);
  check_leading_dimension(name, leading, rows);
  return result;
}

Operand vector(const char* name, Address address, Type type, Index length, Index increment) {
  const Operand result{name, address, type, checked_size("a length", length), 1, increment};
  return increment < 0 && length > 0 ? result.moved((1 - length) * increment) : result;
}

Operand scalar(const char* name, Address address, Type type, bool is_on_device, Index count) {
  check_given(name, reinterpret_cast<const void*>(address));
  if (reach_of(address) == (is_on_device ? Reach::host_only : Reach::device_only)) {
    mistake("Set the pointer mode to match where the scalars lie.",
            "is given %s memory for %s, but the pointer mode is %s",
            is_on_device ? "host" : "device", name, is_on_device ? "DEVICE" : "HOST");
  }
  return {
      .name = name, .address = address, .type = type, .rows = count, .is_on_host = !is_on_device};
}

void check_shape(const Operand& operand, Index rows, Index columns) {
  if (operand.rows == rows && operand.columns == columns) return;
  mistake("A descriptor gives the sizes of a matrix as it is stored, before any transposition.",
          "is given %s, of %ld by %ld, where its other arguments call for %ld by %ld", operand.name,
          operand.rows, operand.columns, rows, columns);
}

Batched batched(Operand first, Address given, Index stride, bool is_listed) {
  if (is_listed) return {first, 0, given};
  first.address += given;
  return {first, stride};
}

Factor::Factor(const Operand& given) : operand(given) {
  if (!given.is_on_host) return;
  std::memcpy(copy.data(), reinterpret_cast<const void*>(given.address),
              given.rows * size_of(given.type));
}

Factor::Factor(Number value) : operand{.type = Type::c64, .is_on_host = true} {
  std::memcpy(copy.data(), &value, sizeof value);
}

}  // namespace warpstep::libraries
