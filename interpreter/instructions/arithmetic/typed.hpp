// From a PTX type to the C++ type that a meaning is instantiated with, and other decoding helpers.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "interpreter/instructions/arithmetic/computation.hpp"
#include "interpreter/instructions/lanewise.hpp"
#include "ptx/types.hpp"

namespace warpstep::arithmetic {

using ptx::Type;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using s8 = std::int8_t;
using s16 = std::int16_t;
using s32 = std::int32_t;
using s64 = std::int64_t;
using u128 = __uint128_t;
using s128 = __int128_t;

template <class T>
constexpr u32 kBitsIn = 8 * sizeof(T);

/// Returns `choose(T{})` for the unsigned T of the size of `type` (2, 4 or 8 bytes).
template <class Choose>
HandlerSet by_size(Type type, Choose choose) {
  const unsigned size = ptx::size_of(type);
  return size == 2 ? choose(u16{}) : size == 4 ? choose(u32{}) : choose(u64{});
}

/// The same, with a signed T for a signed type.
template <class Choose>
HandlerSet by_integer(Type type, Choose choose) {
  return by_size(type, [&]<class T>(T) {
    return ptx::is_signed(type) ? choose(std::make_signed_t<T>{}) : choose(T{});
  });
}

/// The same, for 4 or 8 bytes only.
template <class Choose>
HandlerSet by_word(Type type, Choose choose) {
  if (ptx::size_of(type) == 8) return ptx::is_signed(type) ? choose(s64{}) : choose(u64{});
  return ptx::is_signed(type) ? choose(s32{}) : choose(u32{});
}

/// The same, for f32 or f64.
template <class Choose>
HandlerSet by_float(Type type, Choose choose) {
  return type == Type::f32 ? choose(float{}) : choose(double{});
}

/// The `.bN` type of the same size, for results that do not depend on signedness.
inline Type bits_type(Type type) {
  const unsigned size = ptx::size_of(type);
  return size == 2 ? Type::b16 : size == 4 ? Type::b32 : Type::b64;
}

inline Type take_integer_type(Decoder& decoder) {
  return decoder.take_type({Type::u16, Type::u32, Type::u64, Type::s16, Type::s32, Type::s64});
}

inline Type take_word_type(Decoder& decoder) {
  return decoder.take_type({Type::u32, Type::u64, Type::s32, Type::s64});
}

/// Takes `.u32` or `.s32`. True for the second.
inline bool take_signed(Decoder& decoder) {
  return decoder.take_type({Type::u32, Type::s32}) == Type::s32;
}

/// Takes one of two modifiers, of which the statement must have one. True for the first.
inline bool take_either(Decoder& decoder, std::string_view first, std::string_view second) {
  if (decoder.take(first)) return true;
  if (decoder.take(second)) return false;
  decoder.reject("it needs ." + std::string(first) + " or ." + std::string(second));
}

/// For meanings that are common, and have vector instructions, only at 32 bits.
template <class T, auto kMeaning>
constexpr HandlerSet vectorized_for_words() {
  if constexpr (sizeof(T) == 4) {
    return vectorized<kMeaning>;
  } else {
    return per_lane<kMeaning>;
  }
}

}  // namespace warpstep::arithmetic
