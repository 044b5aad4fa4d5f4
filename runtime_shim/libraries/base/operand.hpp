// Where a call's arguments lie, and what the call does to them on the way in.
#pragma once

#include <array>
#include <optional>

#include "runtime_shim/libraries/base/driver.hpp"
#include "runtime_shim/libraries/base/types.hpp"

namespace warpstep::libraries {

enum class Operation : int { none, transpose, conjugate_transpose };

struct Operand {
  const char* name = "";
  Address address = 0;
  Type type = Type::f32;
  Index rows = 1;
  Index columns = 1;
  /// In elements, to the next row and to the next column.
  Index row_stride = 1;
  Index column_stride = 0;
  bool is_conjugated = false;
  /// Only for a few packed elements, in the pointer mode that takes them from the host.
  bool is_on_host = false;

  [[nodiscard]] bool is_empty() const { return rows == 0 || columns == 0; }
  [[nodiscard]] bool is_row_major() const;
  [[nodiscard]] Operand after(Operation operation) const;
  [[nodiscard]] Operand moved(Index elements) const;
  [[nodiscard]] Operand part(Index row, Index column, Index height, Index width) const;
};

/// A column-major argument that is `rows` by `columns` once `operation` is applied. Checks them
/// all.
[[nodiscard]] Operand matrix(const char* name, Address address, Type type, Index rows,
                             Index columns, Index leading, Operation operation = Operation::none);
/// As in BLAS, a negative increment starts at the far end.
[[nodiscard]] Operand vector(const char* name, Address address, Type type, Index length,
                             Index increment = 1);
/// A result or a factor, which lies where the pointer mode says.
[[nodiscard]] Operand scalar(const char* name, Address address, Type type, bool is_on_device,
                             Index count = 1);

/// `rows` and `columns` are what the other arguments call for.
void check_shape(const Operand& operand, Index rows, Index columns);

/// A scalar input. One on the host is copied, since the work may outlive it in a graph.
struct Factor {
  Operand operand;
  std::array<std::byte, 40> copy{};

  Factor(const Operand& given);
  /// A constant.
  Factor(Number value);
};

/// The operands of a batch: evenly spaced, or listed in device memory.
struct Batched {
  Operand first;
  Index stride = 0;
  /// With a list, the address of `first` counts from each of its pointers.
  std::optional<Address> list;
};

/// `first` was described as if it lay at address 0.
[[nodiscard]] Batched batched(Operand first, Address given, Index stride, bool is_listed);

}  // namespace warpstep::libraries
