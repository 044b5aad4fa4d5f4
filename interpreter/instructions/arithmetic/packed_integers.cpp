// Arithmetic and comparison on each byte or half of a word, and the saturating sums of those.
#include <algorithm>

#include "interpreter/instructions/arithmetic/families.hpp"
#include "interpreter/instructions/arithmetic/integer.hpp"

namespace warpstep::arithmetic {
namespace {

template <class Each>
u32 on_elements(u32 a, u32 b, Range range, Each each) {
  u32 result = 0;
  for (u32 i = 0; i < 32U / range.bits; ++i) {
    const s64 value = each(range.element(a, i), range.element(b, i));
    result |= static_cast<u32>(Range{range.bits, false}.wrap(value)) << (i * range.bits);
  }
  return result;
}

struct Packed {
  Range range;
  Basic opcode = Basic::add;
  bool saturates = false;
  bool relu = false;
};

u32 compute(u32 a, u32 b, Packed mode) {
  return on_elements(a, b, mode.range, [&](s64 x, s64 y) {
    const s64 exact = mode.opcode == Basic::add   ? x + y
                      : mode.opcode == Basic::sub ? x - y
                      : mode.opcode == Basic::neg ? -x
                      : mode.opcode == Basic::min ? std::min(x, y)
                                                  : std::max(x, y);
    return mode.relu ? std::max<s64>(exact, 0) : mode.saturates ? mode.range.clamp(exact) : exact;
  });
}

enum Outcomes : u8 { kLess = 1, kEqual = 2, kGreater = 4 };

struct Comparison {
  Range range;
  u8 outcomes = 0;
};

u32 compare(u32 a, u32 b, Comparison mode) {
  return on_elements(a, b, mode.range, [&](s64 x, s64 y) -> s64 {
    return (mode.outcomes & (x < y ? kLess : x == y ? kEqual : kGreater)) != 0 ? -1 : 0;
  });
}

std::optional<Range> take_bytes(Decoder& decoder) {
  return decoder.take<Range>({{"u8x4", {8, false}}, {"s8x4", {8, true}}});
}

std::optional<Range> take_halves(Decoder& decoder) {
  return decoder.take<Range>({{"u16x2", {16, false}}, {"s16x2", {16, true}}});
}

}  // namespace

bool decode_packed_integers(Decoder& decoder, Basic opcode) {
  const bool is_sum = opcode == Basic::add || opcode == Basic::sub;
  const bool is_extreme = opcode == Basic::min || opcode == Basic::max;
  if (!is_sum && !is_extreme && opcode != Basic::neg) return false;
  std::optional<Range> range = take_bytes(decoder);
  if (!range && opcode == Basic::add && std::ranges::count(decoder.modifiers(), "sat") != 0) {
    range = decoder.take("u32") ? Range{32, false} : take_halves(decoder);
  }
  if (!range) return false;
  const Packed mode{*range, opcode, is_sum && decoder.take("sat"),
                    is_extreme && decoder.take("relu")};
  Values sources = source_operands(decoder, Type::b32, opcode == Basic::neg ? 1 : 2);
  sources.resize(2, decoder.constant(0, Width::word));
  Computation(decoder, per_lane<compute>, Width::word, sources, mode).finish(Type::b32);
  return true;
}

bool decode_packed_set(Decoder& decoder) {
  std::optional<Range> range = take_bytes(decoder);
  if (!range) range = take_halves(decoder);
  if (!range) return false;
  // clang-format off
  const std::optional<u8> outcomes = decoder.take<u8>({
      {"eq", kEqual}, {"ne", kLess | kGreater},
      {"lt", kLess}, {"le", kLess | kEqual}, {"gt", kGreater}, {"ge", kGreater | kEqual},
      {"lo", kLess}, {"ls", kLess | kEqual}, {"hi", kGreater}, {"hs", kGreater | kEqual}});
  // clang-format on
  if (!outcomes) decoder.reject("it needs a comparison, such as .lt");
  Computation(decoder, per_lane<compare>, Width::word, source_operands(decoder, Type::b32, 2),
              Comparison{*range, *outcomes})
      .finish(Type::b32);
  return true;
}

}  // namespace warpstep::arithmetic
