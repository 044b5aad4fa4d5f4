// Integer arithmetic. Meanings that ignore signedness exist for the unsigned types only.
#include "interpreter/instructions/arithmetic/integer.hpp"

#include <array>

#include "interpreter/instructions/arithmetic/families.hpp"
#include "interpreter/instructions/arithmetic/integer_variants.hpp"
#include "interpreter/instructions/lanewise.hpp"

namespace warpstep::arithmetic {
namespace {

template <class T>
using Unsigned = std::make_unsigned_t<T>;

template <class T>
T add(T a, T b) {
  return static_cast<T>(static_cast<Unsigned<T>>(a) + b);
}

template <class T>
T subtract(T a, T b) {
  return static_cast<T>(static_cast<Unsigned<T>>(a) - b);
}

template <class T>
T negate(T a) {
  return subtract(T{0}, a);
}

template <class T>
T absolute(T a) {
  return a < 0 ? negate(a) : a;
}

template <class T>
T minimum(T a, T b) {
  return a < b ? a : b;
}

template <class T>
T maximum(T a, T b) {
  return a > b ? a : b;
}

template <class T, T (*kMultiply)(T, T)>
T multiply_add(T a, T b, T c) {
  return add(kMultiply(a, b), c);
}

template <class T>
Doubled<T> multiply_add_wide(T a, T b, Doubled<T> c) {
  return add(multiply_wide(a, b), c);
}

s32 add_saturating(s32 a, s32 b) { return static_cast<s32>(kS32.clamp(s64{a} + b)); }
s32 subtract_saturating(s32 a, s32 b) { return static_cast<s32>(kS32.clamp(s64{a} - b)); }

template <s32 (*kMultiply)(s32, s32)>
s32 multiply_add_saturating(s32 a, s32 b, s32 c) {
  return add_saturating(kMultiply(a, b), c);
}

/// Bits `kFirst` and up of the product of the low 24 bits of each factor.
template <class T, int kFirst>
T multiply_24(T a, T b) {
  constexpr Range kFactor{24, std::is_signed_v<T>};
  return static_cast<T>(kFactor.wrap(a) * kFactor.wrap(b) >> kFirst);
}

template <class T>
T add_absolute_difference(T a, T b, T c) {
  return add(c, a < b ? subtract(b, a) : subtract(a, b));
}

/// Dividing by zero gives all ones, and the least value over -1 wraps.
template <class T>
T divide(T a, T b) {
  const bool negates = std::is_signed_v<T> & (b == static_cast<T>(-1));
  const T divisor = ((b == 0) | negates) ? T{1} : b;
  // A double holds a 32-bit quotient well enough to truncate it, and has vector instructions.
  using Number = std::conditional_t<sizeof(T) == 8, T, double>;
  const auto quotient = static_cast<T>(static_cast<Number>(a) / static_cast<Number>(divisor));
  return b == 0 ? static_cast<T>(-1) : negates ? negate(a) : quotient;
}

template <class T>
T remainder(T a, T b) {
  const T rest = subtract(a, multiply_low(divide(a, b), b));
  return b == 0 ? static_cast<T>(-1) : rest;
}

/// An operation on 16-bit integers, applied to both halves of a word.
template <class T, T (*kOperation)(T, T)>
u32 on_halves(u32 a, u32 b) {
  const u16 low = kOperation(static_cast<T>(a), static_cast<T>(b));
  const u16 high = kOperation(static_cast<T>(a >> 16), static_cast<T>(b >> 16));
  return u32{high} << 16 | low;
}

/// The As of `a` times as many Bs of `b`, starting from its byte `kFirst`.
template <class A, class B, u32 kFirst>
u32 dot_product(u32 a, u32 b, u32 c) {
#pragma GCC unroll 4
  for (u32 i = 0; i < 4 / sizeof(A); ++i) {
    c += static_cast<A>(a >> kBitsIn<A> * i) * static_cast<B>(b >> 8 * (kFirst + i));
  }
  return c;
}

/// Multiplies and adds without carries, and keeps bits `kFirst` and up.
template <int kFirst>
u64 carryless_multiply_add(u64 a, u64 b, u64 c) {
  u128 product = 0;
  for (; a != 0; a &= a - 1) product ^= u128{b} << std::countr_zero(a);
  return static_cast<u64>(product >> kFirst) ^ c;
}

void emit_binary(Decoder& decoder, const HandlerSet& run, Type type) {
  decoder.emit_computation(run, {type, type, type});
}

void emit_ternary(Decoder& decoder, const HandlerSet& run, Type type) {
  decoder.emit_computation(run, {type, type, type, type});
}

void decode_sum(Decoder& decoder, bool subtracts) {
  if (decoder.take("sat")) {
    emit_binary(decoder, subtracts ? per_lane<subtract_saturating> : per_lane<add_saturating>,
                decoder.take_type({Type::s32}));
  } else if (!subtracts && (decoder.take("u16x2") || decoder.take("s16x2"))) {
    emit_binary(decoder, vectorized<on_halves<u16, add>>, Type::b32);
  } else {
    const Type type = bits_type(take_integer_type(decoder));
    const auto choose = [&]<class T>(T) {
      return subtracts ? vectorized<subtract<T>> : vectorized<add<T>>;
    };
    Operation& sum = decoder.emit_computation(by_size(type, choose), {type, type, type});
    if (!subtracts && type != Type::b16)
      sum.idiom = type == Type::b32 ? Idiom::add32 : Idiom::add64;
  }
}

template <class T>
void emit_wide_product(Decoder& decoder, Type type, Type wide, bool adds) {
  if (adds) {
    decoder.emit_computation(vectorized<multiply_add_wide<T>>, {wide, type, type, wide});
  } else {
    Operation& product = decoder.emit_computation(vectorized<multiply_wide<T>>, {wide, type, type});
    if (type == Type::s32) product.idiom = Idiom::multiply_wide_signed;
    if (type == Type::u32) product.idiom = Idiom::multiply_wide_unsigned;
  }
}

void decode_wide_product(Decoder& decoder, bool adds) {
  switch (const Type type = decoder.take_type({Type::u16, Type::s16, Type::u32, Type::s32})) {
    case Type::u16:
      return emit_wide_product<u16>(decoder, type, Type::u32, adds);
    case Type::s16:
      return emit_wide_product<s16>(decoder, type, Type::s32, adds);
    case Type::u32:
      return emit_wide_product<u32>(decoder, type, Type::u64, adds);
    default:
      return emit_wide_product<s32>(decoder, type, Type::s64, adds);
  }
}

void decode_product(Decoder& decoder, bool adds) {
  if (decoder.take("wide")) return decode_wide_product(decoder, adds);
  const bool high = take_either(decoder, "hi", "lo");
  if (adds && high && decoder.take("sat")) {
    return emit_ternary(decoder, per_lane<multiply_add_saturating<multiply_high<s32>>>,
                        decoder.take_type({Type::s32}));
  }
  const auto high_half = [&]<class T>(T) {
    return adds ? per_lane<multiply_add<T, multiply_high>>
                : vectorized_for_words<T, multiply_high<T>>();
  };
  const auto low_half = [&]<class T>(T) {
    return adds ? vectorized<multiply_add<T, multiply_low>> : vectorized<multiply_low<T>>;
  };
  const Type type = take_integer_type(decoder);
  const HandlerSet run = high ? by_integer(type, high_half) : by_size(type, low_half);
  if (adds && !high && bits_type(type) == Type::b32) {
    decoder.emit_computation(run, {Type::b32, Type::b32, Type::b32, Type::b32}).idiom =
        Idiom::multiply_add32;
    return;
  }
  (adds ? emit_ternary : emit_binary)(decoder, run, high ? type : bits_type(type));
}

template <class T, int kFirst>
HandlerSet product_24(bool adds) {
  return adds ? per_lane<multiply_add<T, multiply_24<T, kFirst>>>
              : per_lane<multiply_24<T, kFirst>>;
}

template <bool kAdds>
void decode_product_24(Decoder& decoder) {
  const bool high = take_either(decoder, "hi", "lo");
  const Type type = decoder.take_type({Type::u32, Type::s32});
  HandlerSet run = high ? product_24<u32, 16>(kAdds) : product_24<u32, 0>(kAdds);
  if (type == Type::s32) {
    run = high ? product_24<s32, 16>(kAdds) : product_24<s32, 0>(kAdds);
    if (kAdds && high && decoder.take("sat")) {
      run = per_lane<multiply_add_saturating<multiply_24<s32, 16>>>;
    }
  }
  (kAdds ? emit_ternary : emit_binary)(decoder, run, type);
}

template <bool kRemainder>
void decode_division(Decoder& decoder) {
  decoder.passes_pointers(PointerFlow::scaled);
  const Type type = take_integer_type(decoder);
  const auto choose = []<class T>(T) {
    return vectorized_for_words < T, kRemainder ? remainder<T> : divide < T >> ();
  };
  emit_binary(decoder, by_integer(type, choose), type);
}

void decode_sign_change(Decoder& decoder, bool negates) {
  const Type type = decoder.take_type({Type::s16, Type::s32, Type::s64});
  const auto choose = [&]<class T>(T) {
    using Signed = std::make_signed_t<T>;
    return negates ? vectorized<negate<Signed>> : vectorized<absolute<Signed>>;
  };
  decoder.emit_computation(by_size(type, choose), {type, type});
}

HandlerSet extreme(Type type, bool least) {
  if (type == Type::u16x2) {
    return least ? vectorized<on_halves<u16, minimum>> : vectorized<on_halves<u16, maximum>>;
  }
  if (type == Type::s16x2) {
    return least ? vectorized<on_halves<s16, minimum>> : vectorized<on_halves<s16, maximum>>;
  }
  return by_integer(
      type, [&]<class T>(T) { return least ? vectorized<minimum<T>> : vectorized<maximum<T>>; });
}

void decode_extreme(Decoder& decoder, bool least) {
  if (!decoder.take("relu")) {
    const Type type = decoder.take_type({Type::u16, Type::u32, Type::u64, Type::u16x2, Type::s16,
                                         Type::s32, Type::s64, Type::s16x2});
    return emit_binary(decoder, extreme(type, least), type);
  }
  const Type type = decoder.take_type({Type::s32, Type::s16x2});
  const Computation plain(decoder, extreme(type, least), Width::word,
                          source_operands(decoder, type, 2));
  decoder.emit(extreme(type, false), Effects::pure(UndefinedBits::spread),
               {decoder.destination(0, type)}, {plain.value(), decoder.constant(0, Width::word)});
}

void decode_sad(Decoder& decoder) {
  const Type type = take_integer_type(decoder);
  const auto choose = []<class T>(T) { return per_lane<add_absolute_difference<T>>; };
  emit_ternary(decoder, by_integer(type, choose), type);
}

void decode_clmad(Decoder& decoder) {
  const HandlerSet run = take_either(decoder, "hi", "lo") ? per_lane<carryless_multiply_add<64>>
                                                          : per_lane<carryless_multiply_add<0>>;
  emit_ternary(decoder, run, decoder.take_type({Type::u64}));
}

/// `Element` is the unsigned type of the elements of a.
template <class Element>
void decode_dot_product(Decoder& decoder) {
  const auto choose = [&]<class A, class B>(A, B) {
    if constexpr (sizeof(A) == 1) {
      return vectorized<dot_product<A, B, 0>>;
    } else {
      return take_either(decoder, "hi", "lo") ? per_lane<dot_product<A, B, 2>>
                                              : per_lane<dot_product<A, B, 0>>;
    }
  };
  const auto with_a = [&](auto a) {
    return take_signed(decoder) ? choose(a, s8{}) : choose(a, u8{});
  };
  emit_ternary(decoder,
               take_signed(decoder) ? with_a(std::make_signed_t<Element>{}) : with_a(Element{}),
               Type::b32);
}

constexpr std::array kInstructions = std::to_array<InstructionSpec>({
    {"rem", decode_division<true>, "integers"},
    {"sad", decode_sad, "integers"},
    {"mul24", decode_product_24<false>, "u32, s32, .lo .hi"},
    {"mad24", decode_product_24<true>, "u32, s32, .lo .hi .sat"},
    {"clmad", decode_clmad, "u64, .lo .hi"},
    {"dp4a", decode_dot_product<u8>, "u32, s32"},
    {"dp2a", decode_dot_product<u16>, "u32, s32, .lo .hi"},
});

}  // namespace

void decode_integer(Decoder& decoder, Basic opcode) {
  switch (opcode) {
    case Basic::add:
    case Basic::sub:
      return decode_sum(decoder, opcode == Basic::sub);
    case Basic::mul:
    case Basic::mad:
      return decode_product(decoder, opcode == Basic::mad);
    case Basic::div:
      return decode_division<false>(decoder);
    case Basic::abs:
    case Basic::neg:
      return decode_sign_change(decoder, opcode == Basic::neg);
    case Basic::min:
    case Basic::max:
      return decode_extreme(decoder, opcode == Basic::min);
  }
}

Instructions integer_instructions() { return kInstructions; }

Handler product32_handler(VectorIsa isa) {
  return vectorized<multiply_low<u32>>[static_cast<u8>(isa)];
}

Handler sum32_handler(VectorIsa isa) { return vectorized<add<u32>>[static_cast<u8>(isa)]; }

}  // namespace warpstep::arithmetic
