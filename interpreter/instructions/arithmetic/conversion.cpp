// `cvt`. A conversion is a chain of steps that goes by way of f32, f64 or a 32- or 64-bit integer.
#include <array>
#include <limits>

#include "interpreter/instructions/arithmetic/families.hpp"
#include "interpreter/instructions/arithmetic/floating.hpp"
#include "interpreter/instructions/arithmetic/integer.hpp"
#include "interpreter/instructions/arithmetic/narrow_conversion.hpp"
#include "interpreter/instructions/arithmetic/small_floats.hpp"

namespace warpstep::arithmetic {
namespace {

using namespace numeric;

/// Between f32 and f64, the host too keeps a NaN's sign and payload and quiets it.
template <class To, class From>
To cast(From x) {
  return static_cast<To>(x);
}

template <class T>
T clamped(T x, Range range) {
  return range.clamp(x);
}

template <class F, Rounding kRounding>
F integral(F x) {
  return with_gpu_nan(rounded_to_integral(x, kRounding), x);
}

/// Toward zero, saturating.
template <class To, class F>
To truncated(F x) {
  using Limits = std::numeric_limits<To>;
  constexpr F kLeast = static_cast<F>(Limits::min());
  constexpr F kBeyond = power_of_two<F>(Limits::digits);
  constexpr bool kNanIsZero = sizeof(F) == 4 && sizeof(To) < 8;
  constexpr To kForNan = static_cast<To>(kNanIsZero ? 0 : u64{1} << (kBitsIn<To> - 1));
  const F raised = x > kLeast ? x : kLeast;
  const auto inside = static_cast<To>(raised < kBeyond ? raised : F{0});
  return std::isnan(x) ? kForNan : x >= kBeyond ? Limits::max() : inside;
}

/// x86's long double holds every 64-bit integer.
template <class F, class From>
F from_integer(From x, Rounding rounding) {
  return rounded<F>(static_cast<long double>(x), rounding);
}

template <class From>
float from_integer_to_odd(From x) {
  return rounded_to_odd<float>(static_cast<long double>(x));
}

float from_double(double x, FloatMode mode) {
  return flushed_result(rounded<float>(x, mode.rounding), rounded<float>(2 * x, mode.rounding),
                        mode.ftz ? std::numeric_limits<float>::min() : 0.0F);
}

float flushed_operand(float x) { return with_gpu_nan(flushed(x)); }

u32 pack(s32 a, s32 b, u32 c, Range range) {
  const auto field = [&](s32 x) { return Range{range.bits, false}.wrap(range.clamp(x)); };
  return static_cast<u32>((u64{c} << range.bits | field(a)) << range.bits | field(b));
}

Range range_of(Type type) {
  return {static_cast<u8>(8 * ptx::size_of(type)), ptx::is_signed(type)};
}

/// Like by_integer, with bytes too.
template <class Choose>
HandlerSet by_any_integer(Type type, Choose choose) {
  if (ptx::size_of(type) > 1) return by_integer(type, choose);
  return ptx::is_signed(type) ? choose(s8{}) : choose(u8{});
}

/// Extends an integer of `type` to fill `width`, unless it does already.
void extend(Computation& x, Type type, Width width) {
  if (ptx::size_of(type) >= (width == Width::wide ? 8U : 4U)) return;
  const auto choose = [&]<class T>(T) -> HandlerSet {
    if constexpr (sizeof(T) < 4) {
      if (width == Width::word) return vectorized<cast<s32, T>>;
    }
    if constexpr (sizeof(T) < 8) return vectorized<cast<s64, T>>;
    return {};
  };
  x.then(by_any_integer(type, choose), width).passing(UndefinedBits::moved);
  if (ptx::size_of(type) == 4) {
    x.known_as(ptx::is_signed(type) ? Idiom::widen_signed : Idiom::widen_unsigned);
  }
}

class Conversion {
 public:
  Conversion(Decoder& decoder, Type to, Type from)
      : decoder_(decoder), to_(to), from_(from), x_(decoder, decoder.source(1, from)) {
    decoder.expect_operands(2);
    mode_.ftz = (to == Type::f32 || from == Type::f32) && decoder.take("ftz");
    mode_.sat = decoder.take("sat");
  }

  void emit() {
    if (ptx::is_float(from_)) {
      ptx::is_float(to_) ? between_floats() : float_to_integer();
    } else {
      ptx::is_float(to_) ? integer_to_float() : between_integers();
    }
    x_.finish(to_);
  }

 private:
  void between_integers() {
    if (mode_.sat) {
      const auto choose = []<class T>(T) { return per_lane<clamped<T>>; };
      x_.then(by_any_integer(from_, choose), width_of(from_), range_of(to_));
    }
    if (ptx::size_of(to_) > ptx::size_of(from_)) {
      extend(x_, from_, width_of(to_));
    } else if (width_of(to_) != width_of(from_)) {
      x_.then(vectorized<cast<u32, u64>>, Width::word).passing(UndefinedBits::moved);
    }
    extend(x_, to_, Width::word);
  }

  void float_to_integer() {
    const std::optional<Rounding> rounding = take_integral_rounding();
    if (!rounding) decoder_.reject("it needs a rounding, such as .rzi");
    const Type full = widen_source();
    if (rounding != Rounding::toward_zero) round_to_integral(full, *rounding);
    const auto choose = [&]<class F>(F) {
      return by_any_integer(to_,
                            []<class T>(T) { return vectorized_for_words<T, truncated<T, F>>(); });
    };
    x_.then(by_float(full, choose), width_of(to_));
  }

  void integer_to_float() {
    mode_.rounding = take_required_rounding(decoder_);
    extend(x_, from_, Width::word);
    // What f32 cannot hold exactly is far too large for f16, however it is rounded.
    const Type full = to_ == Type::f64 ? to_ : Type::f32;
    const bool nearest = mode_.rounding == Rounding::nearest_even || to_ == Type::f16;
    const auto choose = [&]<class T>(T) {
      if (to_ == Type::bf16) return per_lane<from_integer_to_odd<T>>;
      return by_float(full, [&]<class F>(F) {
        return nearest ? vectorized<cast<F, T>> : per_lane<from_integer<F, T>>;
      });
    };
    x_.then(by_word(from_, choose), width_of(full), mode_.rounding);
    narrow_result(full);
  }

  void between_floats() {
    const std::optional<Rounding> integral = to_ == from_ ? take_integral_rounding() : std::nullopt;
    if (ptx::size_of(to_) < ptx::size_of(from_)) {
      mode_.rounding = take_required_rounding(decoder_);
    } else if (to_ == Type::bf16 || from_ == Type::bf16) {
      mode_.rounding = take_rounding(decoder_).value_or(Rounding::nearest_even);
    }
    // Toward f16 the hardware ignores .ftz, which shows when rounding up or down.
    if (to_ == Type::f16) mode_.ftz = false;
    const Type full = widen_source();
    if (integral) round_to_integral(full, *integral);
    narrow_result(full);
  }

  /// Brings the source into f32, or leaves it in f64. Returns which.
  Type widen_source() {
    if (is_half(from_)) x_.then(widening_handlers(from_, to_ == Type::f64), Width::word);
    if (mode_.ftz && from_ != Type::f64) x_.then(vectorized<flushed_operand>, Width::word);
    return from_ == Type::f64 ? from_ : Type::f32;
  }

  /// Takes the value from `full`, f32 or f64, to the result's type.
  void narrow_result(Type full) {
    if (mode_.sat) x_.then(saturation_handlers(full), width_of(full));
    if (is_half(to_)) {
      narrow_to_half(decoder_, x_, full, to_, mode_.rounding);
    } else if (to_ == Type::f64 && full == Type::f32) {
      x_.then(vectorized<cast<double, float>>, Width::wide);
    } else if (to_ != full) {
      const bool plain = mode_.rounding == Rounding::nearest_even && !mode_.ftz;
      x_.then(plain ? vectorized<cast<float, double>> : per_lane<from_double>, Width::word, mode_);
    }
  }

  void round_to_integral(Type full, Rounding rounding) {
    const auto choose = [&]<class F>(F) {
      static constexpr std::array kByRounding = {vectorized<integral<F, Rounding::nearest_even>>,
                                                 vectorized<integral<F, Rounding::toward_zero>>,
                                                 vectorized<integral<F, Rounding::down>>,
                                                 vectorized<integral<F, Rounding::up>>};
      return kByRounding.at(static_cast<u8>(rounding));
    };
    x_.then(by_float(full, choose), width_of(full));
  }

  std::optional<Rounding> take_integral_rounding() {
    return decoder_.take<Rounding>({{"rni", Rounding::nearest_even},
                                    {"rzi", Rounding::toward_zero},
                                    {"rmi", Rounding::down},
                                    {"rpi", Rounding::up}});
  }

  Decoder& decoder_;
  Type to_;
  Type from_;
  Computation x_;
  FloatMode mode_;
};

void decode_cvt(Decoder& decoder) {
  if (has_small_type(decoder)) return decode_small_conversion(decoder);
  decoder.passes_pointers(PointerFlow::converted);
  const auto take_type = [&] {
    return decoder.take_type({Type::u8, Type::u16, Type::u32, Type::u64, Type::s8, Type::s16,
                              Type::s32, Type::s64, Type::f16, Type::bf16, Type::f32, Type::f64,
                              Type::f16x2, Type::bf16x2, Type::tf32});
  };
  const Type to = take_type();
  const Type from = take_type();
  if (is_packed_or_tf32(to) || is_packed_or_tf32(from)) return decode_packed_cvt(decoder, to, from);
  Conversion(decoder, to, from).emit();
}

void decode_cvt_pack(Decoder& decoder) {
  const std::optional<Range> range = decoder.take<Range>({{"u2", {2, false}},
                                                          {"s2", {2, true}},
                                                          {"u4", {4, false}},
                                                          {"s4", {4, true}},
                                                          {"u8", {8, false}},
                                                          {"s8", {8, true}},
                                                          {"u16", {16, false}},
                                                          {"s16", {16, true}}});
  if (!range || !decoder.take("sat"))
    decoder.reject("it needs .sat and a type to pack, such as .u8");
  const Type type = decoder.take_type({Type::s32});
  Values sources = source_operands(decoder, type, range->bits < 16 && decoder.take("b32") ? 3 : 2);
  sources.resize(3, decoder.constant(0, Width::word));
  Computation(decoder, per_lane<pack>, Width::word, sources, *range).finish(Type::b32);
}

constexpr std::array kInstructions = std::to_array<InstructionSpec>({
    {"cvt", decode_cvt,
     "integers, floats, tf32, 8-, 6- and 4-bit floats, scales, s2f6; every rounding and modifier"},
    {"cvt.pack", decode_cvt_pack, "to 2, 4, 8 and 16 bits"},
});

}  // namespace

Instructions conversion_instructions() { return kInstructions; }

}  // namespace warpstep::arithmetic
