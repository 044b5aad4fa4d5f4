// The meanings of arithmetic on f16, bf16 and their pairs.
#include <array>

#include "interpreter/instructions/arithmetic/floating.hpp"
#include "interpreter/numeric/arithmetic.hpp"
#include "interpreter/numeric/vectors.hpp"

namespace warpstep::arithmetic {
namespace {

using namespace numeric;

/// An f32 that rounds to `format` as the exact result would.
float unrounded(FloatOp op, Format format, FloatMode mode, float a, float b = 0, float c = 0) {
  switch (op) {
    case FloatOp::add:
      return a + b;
    case FloatOp::sub:
      return a - b;
    case FloatOp::mul:
      return a * b;
    case FloatOp::fma:
      // A product of two bf16 values can leave the range of f32.
      return format == kF16 ? sum_to_odd(a * b, c)
                            : rounded_to_odd<float>(sum_to_odd<double>(double{a} * b, c));
    case FloatOp::abs:
      return std::fabs(a);
    case FloatOp::neg:
      return -a;
    case FloatOp::min:
      return modified_extreme<minimum>(a, b, mode);
    default:
      return modified_extreme<maximum>(a, b, mode);
  }
}

/// Without modifiers, on the low halves of the operands or on both.
template <FloatOp kOp, Type kType, class... Words>
u32 plain(Words... operands) {
  constexpr Format kFormat = half_format(kType);
  const auto at = [&](int shift) {
    return narrow(kFormat, unrounded(kOp, kFormat, {}, widen(kFormat, operands >> shift)...));
  };
  return is_pair(kType) ? at(16) << 16 | at(0) : at(0);
}

/// plain() for f16, with the conversions of whole rows left to the CPU.
template <FloatOp kOp, bool kIsPair, unsigned kSources>
struct HalfRows {
  template <class Rows>
  static const Instruction* run(WarpContext& warp, const Instruction& in) {
    using Halves =
        std::conditional_t<std::is_same_v<Rows, PortableRows>, PortableHalves, Avx2Halves>;
    constexpr unsigned kCount = 2 * kWarpSize;
    alignas(64) std::array<std::array<float, kCount>, kSources> values;
    for (unsigned source = 0; source < kSources; ++source) {
      const auto* halves = warp.row<u16>(in.slots[1 + source]);
      for (unsigned i = 0; i < kCount; i += 8) Halves::widen(halves + i, &values[source][i]);
    }
    for (unsigned i = 0; i < kCount; ++i) {
      values[0][i] = with_gpu_nan(
          unrounded(kOp, kF16, {}, values[0][i], values[1][i], values[kSources - 1][i]));
    }
    lanewise_detail::Result<u32, Rows> result(warp, in,
                                              (warp.active | in.spare_lanes) == kAllLanes);
    for (unsigned i = 0; i < kCount; i += 8) {
      Halves::narrow(&values[0][i], reinterpret_cast<u16*>(result.cells) + i);
    }
    for (unsigned lane = 0; !kIsPair && lane < kWarpSize; ++lane) result.cells[lane] &= 0xffff;
    result.finish(warp, in);
    return &in + 1;
  }
};

template <FloatOp kOp, Type kType, class... Words>
constexpr HandlerSet plain_handler() {
  if constexpr (is_bf16(kType) || sizeof...(Words) == 1) {
    return vectorized<plain<kOp, kType, Words...>>;
  } else {
    return up_to_avx2<HalfRows<kOp, is_pair(kType), sizeof...(Words)>>;
  }
}

struct HalfMode {
  FloatMode modifiers;
  Type type;
};

/// The NaN with which tensor copies fill what lies out of bounds.
constexpr bool is_out_of_bounds(u32 half) { return (half & 0x7fff) == 0x7ff7; }

u32 one_in_any_mode(FloatOp op, Format format, FloatMode mode, u32 a, u32 b, u32 c) {
  if (mode.oob && (is_out_of_bounds(a) || is_out_of_bounds(b))) return 0;
  const float least = mode.ftz ? format.least_normal() : 0.0F;
  const auto read = [&](u32 half) { return flushed(widen(format, half), least); };
  float result = unrounded(op, format, mode, read(a), read(b), read(c));
  result = flushed_result(result, widen(format, narrow(format, 2 * result)), least);
  return narrow(format, mode.sat ? saturated(result) : mode.relu ? rectified(result) : result);
}

u32 in_any_mode(u32 a, u32 b, u32 c, u32 op, HalfMode mode) {
  const auto at = [&](int shift) {
    return one_in_any_mode(static_cast<FloatOp>(op), half_format(mode.type), mode.modifiers,
                           a >> shift, b >> shift, c >> shift);
  };
  return is_pair(mode.type) ? at(16) << 16 | at(0) : at(0);
}

template <Type kType>
HandlerSet plain_handlers(FloatOp op) {
  switch (op) {
    case FloatOp::add:
      return plain_handler<FloatOp::add, kType, u32, u32>();
    case FloatOp::sub:
      return plain_handler<FloatOp::sub, kType, u32, u32>();
    case FloatOp::mul:
      return plain_handler<FloatOp::mul, kType, u32, u32>();
    case FloatOp::fma:
      return plain_handler<FloatOp::fma, kType, u32, u32, u32>();
    case FloatOp::neg:
      return plain_handler<FloatOp::neg, kType, u32>();
    case FloatOp::max:
      return plain_handler<FloatOp::max, kType, u32, u32>();
    default:
      return {};
  }
}

HandlerSet plain_handlers(FloatOp op, Type type) {
  if (is_bf16(type)) {
    return is_pair(type) ? plain_handlers<Type::bf16x2>(op) : plain_handlers<Type::bf16>(op);
  }
  return is_pair(type) ? plain_handlers<Type::f16x2>(op) : plain_handlers<Type::f16>(op);
}

}  // namespace

Computation half_computation(Decoder& decoder, FloatOp op, Type type, FloatMode mode,
                             Values sources) {
  const HandlerSet common = mode == FloatMode{} ? plain_handlers(op, type) : HandlerSet{};
  if (common != HandlerSet{}) return {decoder, common, Width::word, std::move(sources)};
  sources.resize(3, decoder.constant(0, Width::word));
  sources.push_back(decoder.constant(static_cast<u8>(op), Width::word));
  return {decoder, per_lane<in_any_mode>, Width::word, std::move(sources), HalfMode{mode, type}};
}

}  // namespace warpstep::arithmetic
