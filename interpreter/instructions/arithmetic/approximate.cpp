// Approximate instructions: what ptxas wraps around the special function unit for each.
#include <array>
#include <limits>

#include "interpreter/instructions/arithmetic/families.hpp"
#include "interpreter/instructions/arithmetic/floating.hpp"
#include "interpreter/instructions/arithmetic/fusion.hpp"
#include "interpreter/numeric/special_functions.hpp"

namespace warpstep::arithmetic {
namespace {

using namespace numeric;

/// The factors that bring an operand into the unit's range.
struct Scaling {
  float for_denormal = 0x1p24F;
  /// For a number whose reciprocal would be denormal.
  float for_huge = 0.25F;

  [[nodiscard]] float of(float x) const {
    const float magnitude = std::fabs(x);
    const float factor = magnitude < std::numeric_limits<float>::min() ? for_denormal : 1.0F;
    return magnitude > 0x1p126F ? for_huge : factor;
  }
};

float lift(float x) { return Scaling{.for_huge = 1}.of(x); }

// A division scales both operands by what suits the divisor, and multiplies by the reciprocal.
float scaled_dividend(float a, float b, Scaling scaling) { return a * scaling.of(b); }
float scaled_reciprocal(float b, Scaling scaling) { return sfu::reciprocal(b * scaling.of(b)); }

float reciprocal(float x) { return with_gpu_nan(scaled_reciprocal(x, {}) * Scaling{}.of(x)); }

float root(float x) { return sfu::root(x * lift(x)) * (lift(x) == 1 ? 1.0F : 0x1p-12F); }

float reciprocal_root(float x) {
  return sfu::reciprocal_root(x * lift(x)) * (lift(x) == 1 ? 1.0F : 0x1p12F);
}

float binary_logarithm(float x) { return sfu::log2(x * lift(x)) - (lift(x) == 1 ? 0.0F : 24.0F); }

float binary_exponential(float x) {
  const bool tiny = x < -126;
  const float power = sfu::exp2(tiny ? x / 2 : x);
  return tiny ? power * power : power;
}

float turns_in(float radians) {
  constexpr double kTurnsPerRadian = 0x1.45f306p-3;
  return rounded<float>(radians * kTurnsPerRadian, Rounding::toward_zero);
}

float sine(float x) { return sfu::sine(turns_in(x)); }
float cosine(float x) { return sfu::cosine(turns_in(x)); }

/// One step of second order from the unit's estimate.
double refined_reciprocal_root(double x) {
  if (x == 0 || !std::isfinite(x) || x < 0) return with_gpu_nan(1 / std::sqrt(x), x);
  if (x < std::numeric_limits<double>::min()) return refined_reciprocal_root(x * 0x1p54) * 0x1p27;
  const double estimate = sfu::reciprocal_root(x);
  const double error = std::fma(x, -(estimate * estimate), 1.0);
  return std::fma(std::fma(error, 0.375, 0.5), estimate * error, estimate);
}

/// On halves the unit truncates its f32 result, though it does overflow to infinity.
template <float (*kFunction)(float)>
u32 on_halves(u32 a, Type type) {
  const Format format = half_format(type);
  const auto at = [&](int shift) {
    const float result = kFunction(widen(format, a >> shift));
    const bool overflows = result >= 0x1p16F && format == kF16;
    return narrow(format, result, overflows ? Rounding::up : Rounding::toward_zero);
  };
  return is_pair(type) ? at(16) << 16 | at(0) : at(0);
}

/// The statement's divisor, if ptxas knows it and so works out its exact reciprocal.
std::optional<float> constant_divisor(Decoder& decoder) {
  const auto& divisors = fusion_plan(decoder).divisors;
  const auto found = divisors.find(decoder.statement_index());
  if (found == divisors.end()) return std::nullopt;
  const ptx::Operand& literal = *found->second;
  return literal.kind == ptx::Operand::Kind::float64 ? static_cast<float>(float_of(literal.bits))
                                                     : float_of(static_cast<u32>(literal.bits));
}

template <float (*kFlushing)(float), float (*kKeeping)(float)>
void emit_f32(Decoder& decoder) {
  const Type type = decoder.take_type({Type::f32});
  decoder.emit_computation(decoder.take("ftz") ? vectorized<kFlushing> : vectorized<kKeeping>,
                           {type, type});
}

template <float (*kOfRadians)(float), float (*kOfTurns)(float)>
void decode_wave(Decoder& decoder) {
  decoder.take("2pi") ? emit_f32<kOfTurns, kOfTurns>(decoder)
                      : emit_f32<kOfRadians, kOfRadians>(decoder);
}

template <double (*kFunction)(double)>
void emit_f64(Decoder& decoder) {
  decoder.emit_computation(per_lane<kFunction>, {Type::f64, Type::f64});
}

template <float (*kFunction)(float)>
void emit_half(Decoder& decoder, Type type) {
  decoder.emit_computation(per_lane<on_halves<kFunction>>, {type, type}).with_mode(type);
}

void decode_rsqrt(Decoder& decoder) {
  decoder.statement_effects().has_pole = true;
  if (!decoder.take("f64")) return emit_f32<sfu::reciprocal_root, reciprocal_root>(decoder);
  if (decoder.take("ftz")) return emit_f64<sfu::reciprocal_root>(decoder);
  emit_f64<refined_reciprocal_root>(decoder);
}

void decode_lg2(Decoder& decoder) {
  decoder.statement_effects().has_pole = true;
  emit_f32<sfu::log2, binary_logarithm>(decoder);
}

void decode_ex2(Decoder& decoder) {
  const std::optional<Type> half = take_half_type(decoder);
  if (!half) return emit_f32<sfu::exp2, binary_exponential>(decoder);
  if (is_bf16(*half) && !decoder.take("ftz")) decoder.reject("on bf16 it needs .ftz");
  emit_half<sfu::exp2>(decoder, *half);
}

void decode_tanh(Decoder& decoder) {
  if (const std::optional<Type> half = take_half_type(decoder)) {
    return emit_half<sfu::tanh>(decoder, *half);
  }
  decoder.emit_computation(vectorized<sfu::tanh>, {decoder.take_type({Type::f32}), Type::f32});
}

constexpr std::array kInstructions = std::to_array<InstructionSpec>({
    {"rsqrt.approx", decode_rsqrt, "f32, f64, .ftz"},
    {"sin.approx", decode_wave<sine, sfu::sine>, "f32, .ftz .2pi"},
    {"cos.approx", decode_wave<cosine, sfu::cosine>, "f32, .ftz .2pi"},
    {"lg2.approx", decode_lg2, "f32, .ftz"},
    {"ex2.approx", decode_ex2, "f32, halves, .ftz"},
    {"tanh.approx", decode_tanh, "f32, halves"},
});

}  // namespace

void decode_approximate_division(Decoder& decoder, bool full_range) {
  const Type type = decoder.take_type({Type::f32});
  const FloatMode mode{.ftz = decoder.take("ftz")};
  Scaling scaling;
  if (mode.ftz) scaling.for_denormal = 1;
  if (!full_range) scaling.for_huge = 1;
  const Values operands = source_operands(decoder, type, 2);
  Value dividend = operands[0];
  const std::optional<float> divisor = constant_divisor(decoder);
  if (divisor ? scaling.of(*divisor) != 1 : full_range || !mode.ftz) {
    dividend =
        Computation(decoder, vectorized<scaled_dividend>, Width::word, operands, scaling).value();
  }
  Computation inverse(decoder, vectorized<scaled_reciprocal>, Width::word, {operands[1]}, scaling);
  if (divisor) {
    const float exact = flushed(1 / flushed(*divisor * scaling.of(*divisor)));
    inverse = {decoder, decoder.constant(bits_of(exact), Width::word)};
  }
  emit_product(decoder, type, mode, dividend, inverse.value());
}

void decode_approximate_reciprocal(Decoder& decoder) {
  if (!decoder.take("f64")) return emit_f32<sfu::reciprocal, reciprocal>(decoder);
  if (!decoder.take("ftz")) decoder.reject("on f64 it needs .ftz");
  emit_f64<sfu::reciprocal>(decoder);
}

void decode_approximate_root(Decoder& decoder) { emit_f32<sfu::root, root>(decoder); }

Instructions approximate_instructions() { return kInstructions; }

}  // namespace warpstep::arithmetic
