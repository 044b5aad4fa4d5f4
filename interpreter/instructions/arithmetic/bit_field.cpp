// Counting, finding and moving bits and bytes.
#include <array>
#include <bit>
#include <cstdlib>

#include "interpreter/instructions/arithmetic/families.hpp"
#include "interpreter/instructions/arithmetic/integer.hpp"
#include "interpreter/instructions/lanewise.hpp"

namespace warpstep::arithmetic {
namespace {

constexpr u32 kNotFound = ~u32{0};

template <class T>
T low_bits(u32 count) {
  const T mask = (T{1} << (count & (kBitsIn<T> - 1))) - 1;
  return count < kBitsIn<T> ? mask : ~T{0};
}

template <class T>
u32 population(T a) {
  if constexpr (sizeof(T) == 4) {
    // Few CPUs count the bits of a vector, but all can add its bit fields.
    a -= a >> 1 & 0x55555555;
    a = (a & 0x33333333) + (a >> 2 & 0x33333333);
    a = (a + (a >> 4)) & 0x0f0f0f0f;
    a += a >> 8;
    return (a + (a >> 16)) & 63;
  }
  return std::popcount(a);
}

template <class T>
u32 leading_zeros(T a) {
  if constexpr (sizeof(T) == 4) {
    // By the exponent of a float, which every vector unit has. With the bit below the highest
    // clear, rounding cannot carry into it.
    const auto half = static_cast<s32>((a & ~(a >> 1)) >> 1);
    const u32 exponent = std::bit_cast<u32>(static_cast<float>(half)) >> 23;
    return a < 2 ? 32 - a : 157 - exponent;
  }
  return std::countl_zero(a);
}

template <class T>
T reverse(T a) {
#pragma GCC unroll 6
  for (int step = std::countr_zero(kBitsIn<T>) - 1; step >= 0; --step) {
    const u32 run = 1U << step;
    const T low_runs = ~T{0} / ((T{1} << run) + 1);
    a = (a >> run & low_runs) | (a & low_runs) << run;
  }
  return a;
}

/// The highest bit that differs from the sign, or how far it is from the top.
template <class T, bool kShiftAmount>
u32 find_highest(T a) {
  const u32 above = leading_zeros<std::make_unsigned_t<T>>(a < T{0} ? ~a : a);
  const u32 position = kShiftAmount ? above : kBitsIn<T> - 1 - above;
  return above == kBitsIn<T> ? kNotFound : position;
}

u32 find_nth_set(u32 mask, u32 base, s32 offset) {
  if (offset == 0) return base < 32 && (mask >> base & 1) != 0 ? base : kNotFound;
  s64 left = std::abs(s64{offset});
  for (u32 position = base; position<32; position += offset> 0 ? 1 : -1) {
    if ((mask >> position & 1) != 0 && --left == 0) return position;
  }
  return kNotFound;
}

/// The 32-bit instructions read 8 bits of a position or length, and the 64-bit ones all 32.
template <class T>
u32 field_operand(u32 operand) {
  return std::min(sizeof(T) == 4 ? operand & 0xff : operand, kBitsIn<T>);
}

template <class T>
T extract_field(T a, u32 position, u32 length) {
  using Bits = std::make_unsigned_t<T>;
  const u32 first = field_operand<T>(position);
  const Bits mask = low_bits<Bits>(field_operand<T>(length));
  // Beyond its top, a signed value goes on with its sign and an unsigned one with zeros.
  const auto field = static_cast<Bits>(a >> first / 2 >> (first - first / 2));
  const bool negative = std::is_signed_v<T> & ((field & (mask ^ mask >> 1)) != 0);
  return static_cast<T>(negative ? field | ~mask : field & mask);
}

template <class T>
T insert_field(T field, T base, u32 position, u32 length) {
  const u32 first = field_operand<T>(position);
  const T mask = low_bits<T>(first + field_operand<T>(length)) & ~low_bits<T>(first);
  return (base & ~mask) | (field << (first & (kBitsIn<T> - 1)) & mask);
}

enum class Excess : u8 { clamp, wrap };

u32 bit_count(u32 count, Excess excess) {
  return excess == Excess::clamp ? std::min(count, 32U) : count & 31;
}

template <class T>
T extend(T a, u32 count, Excess excess) {
  return extract_field(a, 0, bit_count(count, excess));
}

u32 bit_mask(u32 position, u32 length, Excess excess) {
  return insert_field(~u32{0}, u32{0}, bit_count(position, excess), bit_count(length, excess));
}

/// Each nibble of `selectors` picks one of the eight bytes, or with its top bit that byte's sign.
u32 permute(u32 a, u32 b, u32 selectors) {
  u32 result = 0;
#pragma GCC unroll 4
  for (u32 i = 0; i < 4; ++i) {
    const u32 selector = selectors >> 4 * i;
    const u32 byte = ((selector & 4) != 0 ? b : a) >> (selector & 3) * 8 & 0xff;
    result |= ((selector & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return result;
}

/// A mode of `prmt` is a choice of four sets of selectors.
using PermuteMode = std::array<u16, 4>;

u32 permute_by_mode(u32 a, u32 b, u32 choice, PermuteMode mode) {
  return permute(a, b, mode[choice & 3]);
}

void emit_count(Decoder& decoder, const HandlerSet& word, const HandlerSet& wide) {
  const Type type = decoder.take_type({Type::b32, Type::b64});
  decoder.emit_computation(type == Type::b32 ? word : wide, {Type::u32, type});
}

void decode_popc(Decoder& decoder) {
  emit_count(decoder, vectorized<population<u32>>, vectorized<population<u64>>);
}

void decode_clz(Decoder& decoder) {
  emit_count(decoder, vectorized<leading_zeros<u32>>, per_lane<leading_zeros<u64>>);
}

void decode_brev(Decoder& decoder) {
  const Type type = decoder.take_type({Type::b32, Type::b64});
  decoder.emit_computation(type == Type::b32 ? vectorized<reverse<u32>> : per_lane<reverse<u64>>,
                           {type, type});
}

void decode_bfind(Decoder& decoder) {
  const bool shift_amount = decoder.take("shiftamt");
  const Type type = take_word_type(decoder);
  const auto choose = [&]<class T>(T) {
    return shift_amount ? vectorized_for_words<T, find_highest<T, true>>()
                        : vectorized_for_words<T, find_highest<T, false>>();
  };
  decoder.emit_computation(by_word(type, choose), {Type::u32, type});
}

void decode_fns(Decoder& decoder) {
  const Type type = decoder.take_type({Type::b32});
  decoder.emit_computation(per_lane<find_nth_set>, {type, type, type, Type::s32});
}

void decode_bfe(Decoder& decoder) {
  const Type type = take_word_type(decoder);
  const auto choose = []<class T>(T) { return vectorized<extract_field<T>>; };
  decoder.emit_computation(by_word(type, choose), {type, type, Type::u32, Type::u32},
                           UndefinedBits::moved);
}

void decode_bfi(Decoder& decoder) {
  const Type type = decoder.take_type({Type::b32, Type::b64});
  decoder.emit_computation(
      type == Type::b32 ? vectorized<insert_field<u32>> : vectorized<insert_field<u64>>,
      {type, type, type, Type::u32, Type::u32}, UndefinedBits::moved);
}

void emit_with_excess(Decoder& decoder, const HandlerSet& run) {
  decoder.emit_computation(run, {Type::b32, Type::b32, Type::b32})
      .with_mode(take_either(decoder, "clamp", "wrap") ? Excess::clamp : Excess::wrap);
}

void decode_szext(Decoder& decoder) {
  const Type type = decoder.take_type({Type::u32, Type::s32});
  emit_with_excess(decoder, type == Type::s32 ? per_lane<extend<s32>> : per_lane<extend<u32>>);
}

void decode_bmsk(Decoder& decoder) {
  decoder.take_type({Type::b32});
  emit_with_excess(decoder, per_lane<bit_mask>);
}

void decode_prmt(Decoder& decoder) {
  const Type type = decoder.take_type({Type::b32});
  const std::optional<PermuteMode> mode = decoder.take<PermuteMode>({
      {"f4e", {0x3210, 0x4321, 0x5432, 0x6543}},
      {"b4e", {0x5670, 0x6701, 0x7012, 0x0123}},
      {"rc8", {0x0000, 0x1111, 0x2222, 0x3333}},
      {"ecl", {0x3210, 0x3211, 0x3222, 0x3333}},
      {"ecr", {0x0000, 0x1110, 0x2210, 0x3210}},
      {"rc16", {0x1010, 0x3232, 0x1010, 0x3232}},
  });
  decoder
      .emit_computation(mode ? per_lane<permute_by_mode> : vectorized<permute>,
                        {type, type, type, type}, UndefinedBits::moved)
      .with_mode(mode.value_or(PermuteMode{}));
}

constexpr std::array kInstructions = std::to_array<InstructionSpec>({
    {"popc", decode_popc, "b32, b64"},
    {"clz", decode_clz, "b32, b64"},
    {"brev", decode_brev, "b32, b64"},
    {"bfind", decode_bfind, "32 and 64 bits, .shiftamt"},
    {"fns", decode_fns, "b32"},
    {"bfe", decode_bfe, "32 and 64 bits"},
    {"bfi", decode_bfi, "b32, b64"},
    {"szext", decode_szext, "u32, s32, .clamp .wrap"},
    {"bmsk", decode_bmsk, "b32, .clamp .wrap"},
    {"prmt", decode_prmt, "b32, .f4e .b4e .rc8 .ecl .ecr .rc16"},
});

}  // namespace

Instructions bit_field_instructions() { return kInstructions; }

}  // namespace warpstep::arithmetic
