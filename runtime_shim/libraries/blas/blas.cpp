#include "runtime_shim/libraries/blas/blas.hpp"

#include <string_view>

namespace warpstep::libraries {

Type named_type() {
  const std::string_view name = this_call().name + std::string_view("cublas").size();
  const bool is_second = name[0] == 'I' || name.starts_with("Dz") || name.starts_with("Scasum") ||
                         name.starts_with("Scnrm2");
  switch (is_second ? name[1] - 'a' + 'A' : name[0]) {
    case 'S':
      return Type::f32;
    case 'D':
      return Type::f64;
    case 'C':
      return Type::c32;
    case 'Z':
      return Type::c64;
    case 'H':
      return Type::f16;
    default:
      return Type::bf16;
  }
}

void check_increment(const char* name, Index increment) {
  if (increment == 0)
    mistake("Pass 1 for a packed vector.", "is given an increment of 0 for %s", name);
}

void check_fill(Fill fill) { check_enumerator("uplo", static_cast<int>(fill), 0, 1); }
void check_side(Side side) { check_enumerator("side", static_cast<int>(side), 0, 1); }

Type accumulator_of(Compute compute, bool is_complex) {
  switch (static_cast<int>(compute)) {
    case 64:  // 16F, and its pedantic form
    case 65:
      return Type::f16;
    case 68:  // 32F, and its pedantic, fast and emulated forms
    case 69:
    case 74:
    case 75:
    case 77:
    case 78:
      return is_complex ? Type::c32 : Type::f32;
    case 70:
    case 71:
    case 79:
      return is_complex ? Type::c64 : Type::f64;
    case 72:
    case 73:
      return Type::i32;
    default:
      break;
  }
  // Before CUDA 11 the argument was a cudaDataType, and C programs may still pass one.
  const auto type = static_cast<Type>(compute);
  require(type == Type::f16 || type == Type::i32 || type == host_type(type),
          statuses().not_supported);
  return type;
}

bool can_multiply(Type inputs, Type output, Type accumulator) {
  switch (accumulator) {
    case Type::f32:
      return is_among(inputs, {Type::f16, Type::bf16})
                 ? is_among(output, {inputs, Type::f32})
                 : is_among(inputs, {Type::f32, Type::i8}) && output == Type::f32;
    case Type::c32:
      return is_among(inputs, {Type::c32, Type::complex_i8}) && output == Type::c32;
    case Type::i32:
      return inputs == Type::i8 && output == Type::i32;
    default:
      return inputs == accumulator && output == accumulator;
  }
}

void check_alignment(const Operand& input) {
  constexpr Index kBytes = 4;
  require(input.row_stride * input.column_stride % kBytes == 0, statuses().not_supported);
}

}  // namespace warpstep::libraries
