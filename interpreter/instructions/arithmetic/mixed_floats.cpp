// Each element is brought to f32, and computed by the operations that f32 has.
#include "interpreter/instructions/arithmetic/mixed_floats.hpp"

#include <algorithm>

#include "interpreter/instructions/arithmetic/narrow_conversion.hpp"
#include "interpreter/instructions/core/moves.hpp"

namespace warpstep::arithmetic {
namespace {

using namespace numeric;

/// ptx::Type has no f32x2, since only these instructions know it from b64.
constexpr Type kF32x2 = Type::b64;

u64 joined(u32 low, u32 high) { return u64{high} << 32 | low; }

struct Halving {
  Format format;
  bool ftz = false;
};

u32 truncated_to_halves(float low, float high, Halving mode) {
  const auto one = [&](float x) {
    return narrow(mode.format, mode.ftz ? flushed(x, mode.format.least_normal()) : x,
                  Rounding::toward_zero);
  };
  return one(high) << 16 | one(low);
}

u32 to_other_halves(u32 halves, Type to) {
  const Format from = is_bf16(to) ? kF16 : kBf16;
  return narrow(half_format(to), widen(from, halves >> 16)) << 16 |
         narrow(half_format(to), widen(from, halves));
}

std::optional<Type> float_type_named(std::string_view name) {
  const std::optional<Type> type = ptx::type_named(name);
  return name == "f32x2" ? kF32x2 : type && ptx::is_float(*type) ? type : std::nullopt;
}

/// The type of each operand, the result first; empty for a plain statement.
std::vector<Type> take_types(Decoder& decoder, std::size_t operands) {
  std::vector<Type> types;
  std::vector<std::string_view> names;
  for (const std::string_view modifier : decoder.modifiers()) {
    if (const std::optional<Type> type = float_type_named(modifier)) {
      types.push_back(*type);
      names.push_back(modifier);
    }
  }
  if (types.empty() || (types.size() == 1 && types[0] != kF32x2)) return {};
  for (const std::string_view name : names) decoder.take(name);
  // The last type that is named serves all factors, and what is added has the result's.
  if (types.size() < operands - 1) types.resize(operands - 1, types.back());
  if (types.size() < operands) types.push_back(types.front());
  const auto suits = [&](Type type) {
    return types[0] == Type::f32 ? type == Type::f32 || (is_half(type) && !is_pair(type))
                                 : type == kF32x2 || is_pair(type);
  };
  if (types.size() != operands || !std::ranges::all_of(types, suits)) {
    decoder.reject("its types do not go together");
  }
  return types;
}

Value element(Decoder& decoder, Value value, Type type, unsigned index) {
  if (type == kF32x2 || is_pair(type)) {
    const unsigned bytes = ptx::size_of(type) / 2;
    const Value whole = std::exchange(value, decoder.temporary(Width::word));
    emit_extract(decoder, value, whole, index * bytes, bytes);
  }
  if (!is_half(type)) return value;
  const Type half = is_bf16(type) ? Type::bf16 : Type::f16;
  return Computation(decoder, widening_handlers(half, false), Width::word, {value}).value();
}

}  // namespace

bool decode_mixed_floats(Decoder& decoder, FloatOp op) {
  const std::vector<Type> types = take_types(decoder, op == FloatOp::fma ? 4 : 3);
  if (types.empty()) return false;
  decoder.expect_operands(types.size());
  const Type to = types[0];
  Values operands;
  for (std::size_t i = 1; i < types.size(); ++i) operands.push_back(decoder.source(i, types[i]));
  const FloatMode mode{.rounding = take_rounding(decoder).value_or(Rounding::nearest_even),
                       .ftz = to != Type::f32 && decoder.take("ftz"),
                       .sat = to == Type::f32 && decoder.take("sat")};
  const auto at = [&](unsigned index) {
    Values sources;
    for (std::size_t i = 1; i < types.size(); ++i) {
      sources.push_back(element(decoder, operands[i - 1], types[i], index));
    }
    return float_computation(decoder, op, Type::f32, mode, std::move(sources));
  };
  if (to == Type::f32) {
    at(0).finish(to);
  } else if (to == kF32x2) {
    Computation(decoder, vectorized<joined>, Width::wide, {at(0).value(), at(1).value()})
        .passing(UndefinedBits::mixed)
        .finish(to);
  } else if (op == FloatOp::mul && types[1] == to && is_pair(types[2]) && types[2] != to) {
    operands[1] =
        Computation(decoder, per_lane<to_other_halves>, Width::word, {operands[1]}, to).value();
    float_computation(decoder, op, to, mode, operands).finish(to);
  } else if (mode.rounding == Rounding::toward_zero) {
    Computation(decoder, per_lane<truncated_to_halves>, Width::word, {at(0).value(), at(1).value()},
                Halving{half_format(to), mode.ftz})
        .finish(to);
  } else {
    decoder.reject("it needs .rz");
  }
  std::ranges::replace_copy(types, decoder.statement_effects().float_types.begin(), kF32x2,
                            Type::f32);
  return true;
}

}  // namespace warpstep::arithmetic
