// The meanings of f32 and f64 arithmetic.
#include <functional>

#include "interpreter/instructions/arithmetic/f32_variants.hpp"
#include "interpreter/instructions/arithmetic/floating.hpp"
#include "interpreter/instructions/lanewise.hpp"
#include "interpreter/numeric/arithmetic.hpp"
#include "interpreter/numeric/host_rounding.hpp"

namespace warpstep::arithmetic {
namespace {

using namespace numeric;

template <class F>
F absolute(F a) {
  return with_gpu_nan(std::fabs(a), a);
}

template <class F>
F negate(F a) {
  return with_gpu_nan(-a, a);
}

/// `.ftz` on an operation whose tiny results need no rounding.
template <auto kMeaning, class... Floats>
float flushing(Floats... operands) {
  return flushed(kMeaning(flushed(operands)...));
}

float multiply_flushing(float a, float b) {
  return flushed_result(multiply(flushed(a), flushed(b)), 2 * flushed(a) * flushed(b));
}

float divide_flushing(float a, float b) {
  return flushed_result(divide(flushed(a), flushed(b)), 2 * flushed(a) / flushed(b));
}

float multiply_add_flushing(float a, float b, float c) {
  const float result = multiply_add(flushed(a), flushed(b), flushed(c));
  const float doubled = std::fma(2 * flushed(a), flushed(b), 2 * flushed(c));
  // In a directed rounding, doubled terms that overflow stay finite and may cancel.
  return std::fabs(result) < 1 ? flushed_result(result, doubled) : result;
}

template <float (*kExtreme)(float, float)>
float extreme_in_any_mode(float a, float b, FloatMode mode) {
  return modified_extreme<kExtreme>(mode.ftz ? flushed(a) : a, mode.ftz ? flushed(b) : b, mode);
}

/// Runs the handler in the instruction's mode with the host rounding in this direction.
template <Rounding kRounding>
const Instruction* in_direction(WarpContext& warp, const Instruction& in) {
  const HostRounding direction(kRounding);
  return in.mode<Handler>()(warp, in);
}

HandlerSet directed_handlers(Rounding rounding) {
  const Handler run = rounding == Rounding::toward_zero ? in_direction<Rounding::toward_zero>
                      : rounding == Rounding::down      ? in_direction<Rounding::down>
                                                        : in_direction<Rounding::up>;
  return {run, run, run};
}

template <class F>
HandlerSet plain_handlers(FloatOp op) {
  static constexpr std::array kByOp = {vectorized<add<F>>,      vectorized<subtract<F>>,
                                       vectorized<multiply<F>>, vectorized<multiply_add<F>>,
                                       vectorized<divide<F>>,   vectorized<square_root<F>>,
                                       vectorized<absolute<F>>, vectorized<negate<F>>,
                                       vectorized<minimum<F>>,  vectorized<maximum<F>>};
  return kByOp[static_cast<u8>(op)];
}

/// For f32 with `.ftz`, which is all of a -use_fast_math build.
HandlerSet flushing_handlers(FloatOp op) {
  static constexpr std::array kByOp = {vectorized<flushing<add<float>, float, float>>,
                                       vectorized<flushing<subtract<float>, float, float>>,
                                       vectorized<multiply_flushing>,
                                       vectorized<multiply_add_flushing>,
                                       vectorized<divide_flushing>,
                                       vectorized<flushing<square_root<float>, float>>,
                                       vectorized<flushing<absolute<float>, float>>,
                                       vectorized<flushing<negate<float>, float>>,
                                       vectorized<flushing<minimum<float>, float, float>>,
                                       vectorized<flushing<maximum<float>, float, float>>};
  return kByOp[static_cast<u8>(op)];
}

/// For f32 with no modifier. `min` and `max` are left out, since they may pass a NaN on.
Idiom idiom_of(FloatOp op) {
  using enum Idiom;
  constexpr std::array kByOp = {f32_add,   f32_subtract, f32_multiply, f32_multiply_add,
                                f32_other, f32_other,    f32_other,    f32_negate,
                                none,      none};
  return kByOp[static_cast<u8>(op)];
}

Computation unsaturated(Decoder& decoder, FloatOp op, Type type, FloatMode mode, Values sources) {
  const Width width = width_of(type);
  if (mode.keeps_nan || mode.xorsign_abs) {
    const HandlerSet run = op == FloatOp::min ? per_lane<extreme_in_any_mode<minimum>>
                                              : per_lane<extreme_in_any_mode<maximum>>;
    return {decoder, run, width, std::move(sources), mode};
  }
  const auto plain = [&]<class F>(F) { return plain_handlers<F>(op); };
  const HandlerSet run = mode.ftz ? flushing_handlers(op) : by_float(type, plain);
  if (mode.rounding == Rounding::nearest_even) {
    return Computation(decoder, run, width, std::move(sources))
        .known_as(type == Type::f32 && !mode.ftz ? idiom_of(op) : Idiom::none);
  }
  return {decoder, directed_handlers(mode.rounding), width, std::move(sources),
          run[static_cast<u8>(decoder.isa())]};
}

}  // namespace

Handler handler_with_any_nan(VectorIsa isa, Idiom idiom) {
  static constexpr std::array<std::pair<Idiom, HandlerSet>, 6> kOnHost = {{
      {Idiom::f32_add, vectorized<kAddOnHost>},
      {Idiom::f32_subtract, vectorized<kSubtractOnHost>},
      {Idiom::f32_multiply, vectorized<kMultiplyOnHost>},
      {Idiom::f32_negate, vectorized<on_host<std::negate<>, float>>},
      {Idiom::f32_multiply_add, vectorized<fused_on_host>},
      {Idiom::f32_negated_multiply_add, vectorized<negating_product<fused_on_host>>},
  }};
  for (const auto& [known, handlers] : kOnHost) {
    if (known == idiom) return handlers[static_cast<u8>(isa)];
  }
  return nullptr;
}

Handler negated_multiply_add_handler(VectorIsa isa) {
  return vectorized<negating_product<multiply_add<float>>>[static_cast<u8>(isa)];
}

HandlerSet saturation_handlers(Type type) {
  return by_float(type, []<class F>(F) { return vectorized_for_words<F, saturated<F>>(); });
}

Computation float_computation(Decoder& decoder, FloatOp op, Type type, FloatMode mode,
                              Values sources) {
  if (is_half(type)) return half_computation(decoder, op, type, mode, std::move(sources));
  Computation result = unsaturated(decoder, op, type, mode, std::move(sources));
  return mode.sat ? result.then(saturation_handlers(type), width_of(type)) : result;
}

}  // namespace warpstep::arithmetic
