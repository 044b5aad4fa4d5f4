#include "runtime_shim/libraries/lt/epilogue.hpp"

#include <algorithm>
#include <cmath>

namespace warpstep::libraries {
namespace {

/// The bits of cublasLtEpilogue_t.
enum : unsigned {
  kRelu = 2,
  kBias = 4,
  kReluGradient = 8,
  kBiasGradient = 16,
  kGelu = 32,
  kGeluGradient = 64,
  kAux = 128,
  kSumsA = 256,
  kSumsB = 512,
  kUsesBias = kBias | kBiasGradient | kSumsA | kSumsB,
};

// cuBLASLt's GELU is the approximation by tanh.
constexpr double kGeluScale = 0.7978845608028654;
constexpr double kGeluCubic = 0.044715;

double gelu_tanh(double x) { return std::tanh(kGeluScale * (x + kGeluCubic * x * x * x)); }
double gelu(double x) { return x / 2 * (1 + gelu_tanh(x)); }

double gelu_slope(double x) {
  const double t = gelu_tanh(x);
  return (1 + t) / 2 + x / 2 * (1 - t * t) * kGeluScale * (1 + 3 * kGeluCubic * x * x);
}

/// Replaces each element with `function(value, row, column)`.
void change(Matrix& values, const auto& function) {
  for (Index j = 0; j < values.columns(); ++j) {
    for (Index i = 0; i < values.rows(); ++i) values.set(i, j, function(values.at(i, j).re, i, j));
  }
}

Matrix row_sums(const Matrix& values) {
  Matrix sums(Type::f64, values.rows());
  for (Index j = 0; j < values.columns(); ++j) {
    for (Index i = 0; i < values.rows(); ++i) sums.set(i, 0, sums.at(i) + values.at(i, j));
  }
  return sums;
}

/// Notes the largest magnitude, and then scales for a narrow type.
void prepare_output(const Run& run, Matrix& values, Address scale_address,
                    Address largest_address) {
  if (scale_address == 0 && largest_address == 0) return;
  const double scale = scale_at(run, "an output's scale", scale_address);
  double largest = 0;
  change(values, [&](double x, Index, Index) {
    return largest = std::max(largest, std::fabs(x)), x * scale;
  });
  if (largest_address != 0) run.store_value({"amax", largest_address}, largest);
}

void check_multiple(const char* what, Index value, Index of) {
  if (value % of == 0) return;
  mistake("Pad the mask's columns.",
          "is given %ld for the %s of ReLU's mask, which must be a multiple of %ld", value, what,
          of);
}

}  // namespace

double scale_at(const Run& run, const char* name, Address address) {
  return address == 0 ? 1 : run.value(Operand{name, address}).re;
}

Epilogue::Epilogue(const Matmul& matmul, Type inputs, Type c_type, const Operand& d)
    : matmul_(matmul) {
  require(!has(~1U) || (!is_complex(d.type) && d.type != Type::i32), statuses().not_supported);
  require(!has(kUsesBias | kGelu | kAux) || d.row_stride == 1, statuses().not_supported);
  if (has(kUsesBias)) {
    const Type narrow = c_type == Type::f32 ? Type::bf16 : c_type;
    const Type usual = is_fp8(inputs) ? narrow : d.type == Type::i8 ? Type::f32 : d.type;
    const Type type = matmul.bias_type == kDefaultType ? usual : matmul.bias_type;
    require(type == usual || is_fp8(inputs));
    bias_ = {vector("the bias", matmul.bias, type, has(kSumsB) ? d.columns : d.rows),
             matmul.bias_stride};
  }
  if (!has(kAux)) return;
  if (has(kRelu | kReluGradient)) {
    constexpr Index kAlignedBits = 128;
    check_leading_dimension("ReLU's mask", matmul.aux_leading, d.rows);
    check_multiple("leading dimension", matmul.aux_leading, kAlignedBits);
    check_multiple("batch stride", matmul.aux_stride, kAlignedBits);
    aux_ = {matrix("ReLU's mask", matmul.aux, Type::u8, (d.rows + 7) / 8, d.columns,
                   matmul.aux_leading / 8),
            matmul.aux_stride / 8};
  } else {
    const Type type = matmul.aux_type == kDefaultType ? d.type : matmul.aux_type;
    aux_ = {matrix("GELU's input", matmul.aux, type, d.rows, d.columns, matmul.aux_leading),
            matmul.aux_stride};
  }
}

void Epilogue::check_pointers() const {
  if (has(kUsesBias)) check_given("the bias", reinterpret_cast<void*>(matmul_.bias));
  if (has(kAux) && matmul_.aux == 0) {
    report_mistake("Set CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER.",
                   "has no auxiliary matrix for its epilogue");
    refuse(statuses().not_supported);
  }
}

void Epilogue::sum_inputs(const Run& run, Index item, const Matrix& a, const Matrix& b) const {
  if (!has(kSumsA | kSumsB)) return;
  Matrix lines = has(kSumsA) ? a : b;
  if (has(kSumsB)) lines.transpose();
  run.store(run.item(bias_, item), row_sums(lines));
}

void Epilogue::add_bias(const Run& run, Index item, Matrix& values) const {
  const Matrix bias = run.fetch(run.item(bias_, item), values.type());
  change(values, [&](double x, Index i, Index) { return x + bias.at(i).re; });
}

void Epilogue::rectify(const Run& run, Index item, Matrix& values) const {
  const Operand where = run.item(aux_, item);
  const Matrix mask =
      has(kReluGradient) ? run.fetch(where, Type::u8) : run.room_for(where, Type::u8);
  change(values, [&](double x, Index i, Index j) {
    const std::byte bit = std::byte{1} << i % 8;
    if (has(kReluGradient)) return (*mask.data(i / 8, j) & bit) == bit ? x : 0;
    if (has(kAux) && x >= 0) *mask.data(i / 8, j) |= bit;
    return x < 0 ? 0 : x;
  });
  if (has(kRelu) && has(kAux)) run.store(where, mask);
}

void Epilogue::apply_gelu(const Run& run, Index item, Matrix& values) const {
  if (has(kGeluGradient)) {
    const Matrix input = run.fetch(run.item(aux_, item), values.type());
    return change(values,
                  [&](double x, Index i, Index j) { return x * gelu_slope(input.at(i, j).re); });
  }
  if (has(kAux)) {
    Matrix input = values;
    prepare_output(run, input, matmul_.aux_scale, matmul_.aux_largest);
    run.store(run.item(aux_, item), input);
  }
  change(values, [](double x, Index, Index) { return gelu(x); });
}

void Epilogue::apply(const Run& run, Index item, Matrix& values) const {
  if (has(kBias)) add_bias(run, item, values);
  if (has(kRelu | kReluGradient)) rectify(run, item, values);
  if (has(kGelu | kGeluGradient)) apply_gelu(run, item, values);
  if (has(kBiasGradient)) run.store(run.item(bias_, item), row_sums(values));
  prepare_output(run, values, matmul_.d_scale, matmul_.d_largest);
}

}  // namespace warpstep::libraries
