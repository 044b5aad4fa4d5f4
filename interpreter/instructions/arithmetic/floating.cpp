// Decodes floating-point arithmetic of every type.
#include "interpreter/instructions/arithmetic/floating.hpp"

#include <array>
#include <limits>
#include <map>

#include "interpreter/instructions/arithmetic/families.hpp"
#include "interpreter/instructions/arithmetic/fusion.hpp"
#include "interpreter/instructions/arithmetic/mixed_floats.hpp"
#include "interpreter/instructions/arithmetic/small_floats.hpp"

namespace warpstep::arithmetic {
namespace {

using namespace numeric;

template <class F>
F copy_sign(F from, F to) {
  return std::copysign(to, from);
}

/// A set of classes of value.
enum Classes : u8 { kNormal = 1, kSubnormal = 2, kInfinite = 4, kNan = 8 };

/// Zero counts as normal.
template <class F>
bool is_among(F a, Classes classes) {
  const bool subnormal = a != 0 && std::fabs(a) < std::numeric_limits<F>::min();
  const Classes own = std::isnan(a)   ? kNan
                      : std::isinf(a) ? kInfinite
                      : subnormal     ? kSubnormal
                                      : kNormal;
  return (classes & own) != 0;
}

Type take_full_type(Decoder& decoder) { return decoder.take_type({Type::f32, Type::f64}); }

Type take_float_type(Decoder& decoder) {
  const std::optional<Type> half = take_half_type(decoder);
  return half ? *half : take_full_type(decoder);
}

/// The modifiers of add, sub, mul and fma.
FloatMode take_arithmetic_mode(Decoder& decoder, Type type) {
  FloatMode mode;
  if (is_half(type)) {
    decoder.take("rn");
  } else {
    mode.rounding = take_rounding(decoder).value_or(Rounding::nearest_even);
  }
  mode.ftz = take_ftz(decoder, type);
  mode.sat = type != Type::f64 && !is_bf16(type) && decoder.take("sat");
  return mode;
}

/// The modifiers of div, rcp and sqrt.
FloatMode take_division_mode(Decoder& decoder, Type type) {
  return {.rounding = take_required_rounding(decoder), .ftz = take_ftz(decoder, type)};
}

void emit(Decoder& decoder, FloatOp op, Type type, FloatMode mode, std::size_t operands) {
  float_computation(decoder, op, type, mode, source_operands(decoder, type, operands)).finish(type);
}

/// Copies of the factors of each fused product, as they were when it was computed.
struct SavedFactors {
  std::map<u32, std::pair<Value, Value>> by_statement;
};

std::pair<Value, Value> saved_factors(Decoder& decoder, u32 product, Width width) {
  auto [entry, is_new] =
      decoder.function_state().get<SavedFactors>().by_statement.try_emplace(product);
  if (is_new) entry->second = {decoder.temporary(width), decoder.temporary(width)};
  return entry->second;
}

/// Decodes an add, sub, mul or fma unless all its operands have one of the usual types.
bool decode_unusual_types(Decoder& decoder, FloatOp op) {
  if (!has_small_type(decoder)) return decode_mixed_floats(decoder, op);
  decode_small_arithmetic(decoder, op);
  return true;
}

void decode_sum(Decoder& decoder, FloatOp op) {
  if (decode_unusual_types(decoder, op)) return;
  const Type type = take_float_type(decoder);
  const FloatMode mode = take_arithmetic_mode(decoder, type);
  const std::map<u32, FusedSum>& sums = fusion_plan(decoder).sums;
  const auto found = sums.find(decoder.statement_index());
  if (found == sums.end()) return emit(decoder, op, type, mode, 2);

  const FusedSum& fused = found->second;
  const auto negated = [&](Value x) {
    return float_computation(decoder, FloatOp::neg, type, {}, {x}).value();
  };
  auto [a, b] = saved_factors(decoder, fused.product, width_of(type));
  Value c = decoder.source(3 - fused.operand, type);
  const bool subtracts = op == FloatOp::sub;
  if (fused.negated != (subtracts && fused.operand == 2)) a = negated(a);
  if (subtracts && fused.operand == 1) c = negated(c);
  float_computation(decoder, FloatOp::fma, type, mode, {a, b, c}).finish(type);
}

void decode_mul(Decoder& decoder) {
  if (decode_unusual_types(decoder, FloatOp::mul)) return;
  const Type type = take_float_type(decoder);
  const Values factors = source_operands(decoder, type, 2);
  emit_product(decoder, type, take_arithmetic_mode(decoder, type), factors[0], factors[1]);
}

void decode_fma(Decoder& decoder) {
  if (decode_unusual_types(decoder, FloatOp::fma)) return;
  const Type type = take_float_type(decoder);
  FloatMode mode = take_arithmetic_mode(decoder, type);
  mode.relu = is_half(type) && decoder.take("relu");
  mode.oob = is_half(type) && decoder.take("oob");
  emit(decoder, FloatOp::fma, type, mode, 3);
}

void decode_div(Decoder& decoder) {
  decoder.statement_effects().has_pole = true;
  if (decoder.take("approx")) return decode_approximate_division(decoder, false);
  if (decoder.take("full")) return decode_approximate_division(decoder, true);
  const Type type = take_full_type(decoder);
  emit(decoder, FloatOp::div, type, take_division_mode(decoder, type), 2);
}

void decode_rcp(Decoder& decoder) {
  decoder.statement_effects().has_pole = true;
  if (decoder.take("approx")) return decode_approximate_reciprocal(decoder);
  const Type type = take_full_type(decoder);
  const FloatMode mode = take_division_mode(decoder, type);
  decoder.take("ftz");  // ptxas allows it on f64, where it does nothing
  const Value one =
      decoder.constant(type == Type::f32 ? bits_of(1.0F) : bits_of(1.0), width_of(type));
  float_computation(decoder, FloatOp::div, type, mode, {one, source_operands(decoder, type, 1)[0]})
      .finish(type);
}

void decode_sqrt(Decoder& decoder) {
  if (decoder.take("approx")) return decode_approximate_root(decoder);
  const Type type = take_full_type(decoder);
  emit(decoder, FloatOp::sqrt, type, take_division_mode(decoder, type), 1);
}

void decode_sign_change(Decoder& decoder, FloatOp op) {
  const Type type = take_float_type(decoder);
  emit(decoder, op, type, {.ftz = take_ftz(decoder, type)}, 1);
}

void decode_extreme_of_three(Decoder& decoder, FloatOp op) {
  const FloatMode mode{.ftz = decoder.take("ftz"), .keeps_nan = decoder.take("NaN")};
  Values sources = source_operands(decoder, Type::f32, 3);
  if (decoder.take("abs")) {
    for (Value& x : sources)
      x = float_computation(decoder, FloatOp::abs, Type::f32, {}, {x}).value();
  }
  const Value first =
      float_computation(decoder, op, Type::f32, mode, {sources[0], sources[1]}).value();
  float_computation(decoder, op, Type::f32, mode, {first, sources[2]}).finish(Type::f32);
}

void decode_extreme(Decoder& decoder, FloatOp op) {
  const Type type = take_float_type(decoder);
  if (type == Type::f32 && decoder.operand_count() == 4)
    return decode_extreme_of_three(decoder, op);
  FloatMode mode{.ftz = take_ftz(decoder, type)};
  if (type != Type::f64) {
    mode.keeps_nan = decoder.take("NaN");
    mode.xorsign_abs = decoder.take("xorsign");
    if (mode.xorsign_abs && !decoder.take("abs")) decoder.reject(".xorsign needs .abs");
  }
  emit(decoder, op, type, mode, 2);
}

void decode_copysign(Decoder& decoder) {
  const Type type = take_full_type(decoder);
  const auto choose = []<class F>(F) { return vectorized<copy_sign<F>>; };
  decoder.emit_computation(by_float(type, choose), {type, type, type});
}

void decode_testp(Decoder& decoder) {
  const std::optional<int> classes = decoder.take<int>({
      {"finite", kNormal | kSubnormal},
      {"infinite", kInfinite},
      {"number", kNormal | kSubnormal | kInfinite},
      {"notanumber", kNan},
      {"normal", kNormal},
      {"subnormal", kSubnormal},
  });
  if (!classes) decoder.reject("it needs a property to test, such as .finite");
  const Type type = take_full_type(decoder);
  const auto choose = []<class F>(F) { return per_lane<is_among<F>>; };
  decoder.emit_computation(by_float(type, choose), {Type::pred, type})
      .with_mode(static_cast<Classes>(*classes));
}

constexpr std::array kInstructions = std::to_array<InstructionSpec>({
    {"fma", decode_fma, "floats, packed and mixed; roundings, .ftz .sat .relu .oob"},
    {"rcp", decode_rcp, "f32, f64, roundings, .ftz .approx"},
    {"sqrt", decode_sqrt, "f32, f64, roundings, .ftz .approx"},
    {"copysign", decode_copysign, "f32, f64"},
    {"testp", decode_testp, "f32, f64"},
});

}  // namespace

std::optional<Rounding> take_rounding(Decoder& decoder) {
  return decoder.take<Rounding>({{"rn", Rounding::nearest_even},
                                 {"rz", Rounding::toward_zero},
                                 {"rm", Rounding::down},
                                 {"rp", Rounding::up}});
}

Rounding take_required_rounding(Decoder& decoder) {
  const std::optional<Rounding> rounding = take_rounding(decoder);
  if (!rounding) decoder.reject("it needs a rounding, such as .rn");
  return *rounding;
}

std::optional<Type> take_half_type(Decoder& decoder) {
  return decoder.take<Type>(
      {{"f16", Type::f16}, {"f16x2", Type::f16x2}, {"bf16", Type::bf16}, {"bf16x2", Type::bf16x2}});
}

bool take_ftz(Decoder& decoder, Type type) {
  return (type == Type::f32 || type == Type::f16 || type == Type::f16x2) && decoder.take("ftz");
}

void emit_product(Decoder& decoder, Type type, FloatMode mode, Value a, Value b) {
  if (fusion_plan(decoder).products.contains(decoder.statement_index())) {
    const auto [first, second] = saved_factors(decoder, decoder.statement_index(), a.width);
    decoder.emit_copy(first, a);
    decoder.emit_copy(second, b);
  }
  // No instruction may read a fused product's rounded value, but a debugger can.
  float_computation(decoder, FloatOp::mul, type, mode, {a, b}).finish(type);
}

void decode_float(Decoder& decoder, Basic opcode) {
  switch (opcode) {
    case Basic::add:
      return decode_sum(decoder, FloatOp::add);
    case Basic::sub:
      return decode_sum(decoder, FloatOp::sub);
    case Basic::mul:
      return decode_mul(decoder);
    case Basic::mad:
      return decode_fma(decoder);
    case Basic::div:
      return decode_div(decoder);
    case Basic::abs:
      return decode_sign_change(decoder, FloatOp::abs);
    case Basic::neg:
      return decode_sign_change(decoder, FloatOp::neg);
    case Basic::min:
      return decode_extreme(decoder, FloatOp::min);
    case Basic::max:
      return decode_extreme(decoder, FloatOp::max);
  }
}

Instructions float_instructions() { return kInstructions; }

}  // namespace warpstep::arithmetic
