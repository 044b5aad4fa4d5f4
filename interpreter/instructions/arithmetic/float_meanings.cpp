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

Computation unsaturated(Decoder& decoder, FloatOp op, Type type, FloatMode mode, Values sources) {
  const Width width = width_of(type);
  if (mode.keeps_nan || mode.xorsign_abs) {
    const HandlerSet run = op == FloatOp::min ? per_lane<extreme_in_any_mode<minimum>>
                                              : per_lane<extreme_in_any_mode<maximum>>;
    return {decoder, run, width, std::move(sources), mode};
  }
  const auto plain = [&]<class F>(F) { return plain_handlers<F>(op); };
  const HandlerSet run = mode.ftz ? flushing_handlers(op) : by_float(type, plain);
  if (mode.rounding == Rounding::nearest_even) return {decoder, run, width, std::move(sources)};
  return {decoder, directed_handlers(mode.rounding), width, std::move(sources),
          run[static_cast<u8>(decoder.isa())]};
}

template <class Operator, class... Floats>
float on_host(Floats... operands) {
  return Operator()(operands...);
}

float fused_on_host(float a, float b, float c) { return std::fma(a, b, c); }

template <float (*kMultiplyAdd)(float, float, float)>
float negating_product(float a, float b, float c) {
  return kMultiplyAdd(-a, b, c);
}

constexpr HandlerSet kNegatedProduct = vectorized<negating_product<multiply_add<float>>>;

/// If `run` is one of `from`, the one of `to` for the same ISA; else null.
Handler counterpart(Handler run, const HandlerSet& from, const HandlerSet& to) {
  for (std::size_t isa = 0; isa < from.size(); ++isa) {
    if (from[isa] == run) return to[isa];
  }
  return nullptr;
}

}  // namespace

Handler with_any_nan(Handler run) {
  static constexpr std::array<std::pair<HandlerSet, HandlerSet>, 6> kOnHost = {{
      {vectorized<add<float>>, vectorized<on_host<std::plus<>, float, float>>},
      {vectorized<subtract<float>>, vectorized<on_host<std::minus<>, float, float>>},
      {vectorized<multiply<float>>, vectorized<on_host<std::multiplies<>, float, float>>},
      {vectorized<negate<float>>, vectorized<on_host<std::negate<>, float>>},
      {vectorized<multiply_add<float>>, vectorized<fused_on_host>},
      {kNegatedProduct, vectorized<negating_product<fused_on_host>>},
  }};
  for (const auto& [as_on_gpu, as_on_host] : kOnHost) {
    if (const Handler found = counterpart(run, as_on_gpu, as_on_host)) return found;
  }
  return run;
}

bool is_f32_negation(Handler run) { return has_handler(vectorized<negate<float>>, run); }

Handler with_negated_product(Handler run) {
  return counterpart(run, vectorized<multiply_add<float>>, kNegatedProduct);
}

bool is_f32_arithmetic(Handler run) {
  for (u8 op = 0; op <= static_cast<u8>(FloatOp::neg); ++op) {
    if (has_handler(plain_handlers<float>(static_cast<FloatOp>(op)), run)) return true;
  }
  return has_handler(kNegatedProduct, run);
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
