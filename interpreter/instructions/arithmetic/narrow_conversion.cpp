#include "interpreter/instructions/arithmetic/narrow_conversion.hpp"

#include "interpreter/numeric/small_formats.hpp"

namespace warpstep::arithmetic {
namespace {

using namespace numeric;

struct Narrowing {
  Format format;
  Rounding rounding = Rounding::nearest_even;
  bool relu = false;
  bool satfinite = false;
  bool positive_zeros = false;

  [[nodiscard]] bool is_plain() const {
    return rounding == Rounding::nearest_even && !relu && !satfinite && !positive_zeros;
  }
};

float from_f16(u32 x) { return with_gpu_nan(widen(kF16, x)); }

template <Format kFormat>
float from_half_with_payload(u32 x) {
  return widen(kFormat, x);
}

u32 narrowed(float x, Narrowing mode) {
  const u32 bits = narrow(mode.format, mode.relu ? rectified(x) : x, mode.rounding, mode.satfinite);
  return mode.positive_zeros && bits == mode.format.sign_bit() ? 0 : bits;
}

u32 narrowed_pair(float high, float low, Narrowing mode) {
  return narrowed(high, mode) << 16 | narrowed(low, mode);
}

template <Format kFormat>
u32 to_half(float x) {
  return narrowed(x, {kFormat});
}

template <Format kFormat>
u32 to_halves(float high, float low) {
  return narrowed_pair(high, low, {kFormat});
}

/// Here a NaN keeps its sign and the top of its payload.
u32 double_to_half(double x, Narrowing mode) {
  const Format format = mode.format;
  if (!std::isnan(x)) return narrow(format, x, mode.rounding);
  const u64 bits = bits_of(quieted(x));
  const u32 sign = std::signbit(x) ? format.sign_bit() : 0;
  const u32 infinity = format.largest_finite() + 1;
  return sign | infinity | (static_cast<u32>(bits >> (52 - format.fraction_bits)) & format.nan());
}

constexpr int kTf32Gap = 13;

/// `.rna` only truncates a NaN, which can make it infinite; `.satfinite` then steps it down.
u32 to_tf32(float x, Narrowing mode) {
  if (mode.rounding == Rounding::nearest_away && std::isnan(x)) {
    return ((bits_of(x) >> kTf32Gap) - (mode.satfinite ? 1 : 0)) << kTf32Gap;
  }
  return narrowed(x, mode) << kTf32Gap;
}

/// The random bits lie in the halves of a word, and count from the lowest bit that is cut off.
u32 to_halves_with_noise(float high, float low, u32 random, Narrowing mode) {
  const int unused = mode.format.fraction_bits - kBf16.fraction_bits;
  return narrowed_pair(rounded_with_noise(mode.format, high, random >> 16 << unused),
                       rounded_with_noise(mode.format, low, random << unused), mode);
}

Narrowing take_narrowing(Decoder& decoder, Type to, Rounding rounding) {
  return {to == Type::tf32 ? kTf32 : half_format(to), rounding, decoder.take("relu"),
          decoder.take("satfinite"), decoder.take("pzo")};
}

HandlerSet packed_handlers(Type to, Narrowing mode) {
  if (to == Type::tf32) return per_lane<to_tf32>;
  if (!mode.is_plain()) return per_lane<narrowed_pair>;
  return is_bf16(to) ? vectorized<to_halves<kBf16>> : vectorized<to_halves<kF16>>;
}

}  // namespace

HandlerSet widening_handlers(Type half, bool keeps_payload) {
  if (half == Type::bf16) return vectorized<from_half_with_payload<kBf16>>;
  return keeps_payload ? per_lane<from_half_with_payload<kF16>> : vectorized<from_f16>;
}

void narrow_to_half(Decoder& decoder, Computation& x, Type full, Type half, Rounding rounding) {
  if (full == Type::f64) {
    x.then(per_lane<double_to_half>, Width::word, Narrowing{half_format(half), rounding});
    return;
  }
  const Narrowing mode = take_narrowing(decoder, half, rounding);
  const HandlerSet plain = is_bf16(half) ? vectorized<to_half<kBf16>> : vectorized<to_half<kF16>>;
  x.then(mode.is_plain() ? plain : per_lane<narrowed>, Width::word, mode);
}

void decode_packed_cvt(Decoder& decoder, Type to, Type from) {
  if (from != Type::f32) decoder.reject("there is no such conversion");
  if (is_pair(to) && decoder.take("rs")) {
    decoder.expect_operands(4);
    const Values sources = {decoder.source(1, from), decoder.source(2, from),
                            decoder.source(3, Type::b32)};
    return Computation(decoder, per_lane<to_halves_with_noise>, Width::word, sources,
                       take_narrowing(decoder, to, Rounding::nearest_even))
        .finish(to);
  }
  const bool away = to == Type::tf32 && decoder.take("rna");
  const Narrowing mode =
      take_narrowing(decoder, to, away ? Rounding::nearest_away : take_required_rounding(decoder));
  const Values sources = source_operands(decoder, from, is_pair(to) ? 2 : 1);
  Computation(decoder, packed_handlers(to, mode), Width::word, sources, mode).finish(to);
}

}  // namespace warpstep::arithmetic
