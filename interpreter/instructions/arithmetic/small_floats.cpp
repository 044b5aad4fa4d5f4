#include "interpreter/instructions/arithmetic/small_floats.hpp"

#include <algorithm>

#include "interpreter/numeric/small_formats.hpp"

namespace warpstep::arithmetic {
namespace {

using namespace numeric;

struct SmallType {
  Small format = Small::e4m3;
  unsigned count = 2;

  /// Checkers look for NaNs only in the two that PTX's other instructions have too.
  [[nodiscard]] Type register_type() const {
    if (count == 2 && format == Small::e4m3) return Type::e4m3x2;
    return count == 2 && format == Small::e5m2 ? Type::e5m2x2 : Type::b32;
  }
};

std::optional<SmallType> small_type_named(std::string_view name) {
  constexpr std::array kNames = {"e4m3",   "e5m2",  "e3m2",  "e2m3", "e2m1",
                                 "e2m1p4", "ue5m3", "ue8m0", "s2f6"};
  if (!name.ends_with("x2") && !name.ends_with("x4")) return std::nullopt;
  const auto* found = std::ranges::find(kNames, name.substr(0, name.size() - 2));
  if (found == kNames.end()) return std::nullopt;
  return SmallType{static_cast<Small>(found - kNames.begin()), name.back() == '2' ? 2U : 4U};
}

SmallType take_small_type(Decoder& decoder) {
  for (const std::string_view modifier : decoder.modifiers()) {
    if (const std::optional<SmallType> type = small_type_named(modifier)) {
      decoder.take(modifier);
      return *type;
    }
  }
  decoder.reject("a type is missing or unknown");
}

struct Conversion {
  Small small = Small::e4m3;
  /// The halves on the other side, if it has any.
  bool is_bf16 = false;
  Rounding rounding = Rounding::nearest_even;
  bool relu = false;
  bool satfinite = false;
  bool positive_zeros = false;
  /// How many scales it has: none, one for both elements, or one for each.
  u8 scales = 0;

  [[nodiscard]] Format half() const { return is_bf16 ? kBf16 : kF16; }
  [[nodiscard]] double scale(u32 bytes, unsigned index) const {
    return element_of(Small::ue8m0, bytes, scales == 2 ? index : 0);
  }
};

u32 narrowed(float x, Conversion mode) {
  const u32 bits = narrow(mode.small, mode.relu ? rectified(x) : x, mode.rounding, mode.satfinite);
  return mode.positive_zeros && element_of(mode.small, bits, 0) == 0 ? 0 : bits;
}

u32 from_floats(float high, float low, u32 scales, Conversion mode) {
  const auto at = [&](float x, unsigned index) {
    if (mode.scales == 1) x = flushed(x);
    if (mode.scales != 0) x = rounded_to_odd<float>(x / mode.scale(scales, index));
    return narrowed(x, mode) << (index * pitch_of(mode.small));
  };
  return at(high, 1) | at(low, 0);
}

u32 from_halves(u32 halves, u32 scales, Conversion mode) {
  return from_floats(widen(mode.half(), halves >> 16), widen(mode.half(), halves), scales, mode);
}

u32 to_halves(u32 pair, u32 scales, Conversion mode) {
  const auto at = [&](unsigned index) {
    float x = element_of(mode.small, pair, index);
    if (mode.scales != 0) x = rounded_to_odd<float>(x * mode.scale(scales, index));
    return narrow(mode.half(), mode.relu ? rectified(x) : x, mode.rounding, mode.satfinite);
  };
  return at(1) << 16 | at(0);
}

/// The plain conversions of 8-bit floats are common enough for loops of their own.
template <Small kSmall>
struct Plain {
  static constexpr Conversion kNarrowing{.small = kSmall, .satfinite = true};

  static u32 of_floats(float high, float low) { return from_floats(high, low, 0, kNarrowing); }
  static u32 of_halves(u32 halves) { return from_halves(halves, 0, kNarrowing); }
  static u32 as_halves(u32 pair) { return to_halves(pair, 0, {.small = kSmall}); }

  static HandlerSet handlers(bool narrows, Type other) {
    if (!narrows) return vectorized<as_halves>;
    return other == Type::f32 ? vectorized<of_floats> : vectorized<of_halves>;
  }
};

HandlerSet conversion_handlers(Conversion mode, bool narrows, Type other) {
  const bool is_plain = mode.rounding == Rounding::nearest_even && mode.satfinite == narrows &&
                        !mode.is_bf16 && !mode.relu && !mode.positive_zeros && mode.scales == 0;
  if (is_plain && mode.small == Small::e4m3) return Plain<Small::e4m3>::handlers(narrows, other);
  if (is_plain && mode.small == Small::e5m2) return Plain<Small::e5m2>::handlers(narrows, other);
  if (!narrows) return per_lane<to_halves>;
  return other == Type::f32 ? per_lane<from_floats> : per_lane<from_halves>;
}

u32 reversed_half(u32 bits) {
  u32 result = 0;
  for (unsigned i = 0; i < 16; ++i) result |= (bits >> i & 1) << (15 - i);
  return result;
}

/// Each two share 16 random bits, which the first of them takes in reverse order.
u32 from_four(float a, float b, float e, float f, u32 random, Conversion mode) {
  const auto two = [&](float first, float second, u32 noise) {
    const Format format = format_of(mode.small);
    return from_floats(rounded_with_noise(format, first, reversed_half(noise)),
                       rounded_with_noise(format, second, noise), 0, mode);
  };
  if (mode.small == Small::e2m1) {
    random = (random & 0xff0000ff) | (random << 8 & 0xff0000) | (random >> 8 & 0xff00);
  }
  return two(a, b, random >> 16) << (2 * pitch_of(mode.small)) | two(e, f, random);
}

void decode_stochastic(Decoder& decoder, SmallType to, Conversion mode) {
  decoder.take_type({Type::f32});
  decoder.expect_operands(3);
  Values sources = decoder.sources(decoder.operand(1), Type::f32);
  if (!decoder.take("rs") || !mode.satfinite || sources.size() != 4 || to.format > Small::e2m1) {
    decoder.reject("it needs .rs, .satfinite and four floats");
  }
  sources.push_back(decoder.source(2, Type::b32));
  Computation(decoder, per_lane<from_four>, Width::word, sources, mode).finish(Type::b32);
}

bool has_small_result(const Decoder& decoder) {
  for (const std::string_view modifier : decoder.modifiers()) {
    if (small_type_named(modifier)) return true;
    if (ptx::type_named(modifier)) return false;
  }
  return false;
}

struct Arithmetic {
  FloatOp op = FloatOp::add;
  Small result = Small::e4m3;
  Small a = Small::e4m3;
  Small b = Small::e4m3;
  bool satfinite = false;
};

/// Products are exact in a double, and a sum that is rounded to odd can be rounded again.
u32 on_four(u32 a, u32 b, u32 c, Arithmetic mode) {
  u32 results = 0;
  for (unsigned i = 0; i < 4; ++i) {
    const double x = element_of(mode.a, a, i);
    const double y = element_of(mode.b, b, i);
    const double exact = mode.op == FloatOp::mul ? x * y
                         : mode.op == FloatOp::fma
                             ? sum_to_odd<double>(x * y, element_of(mode.result, c, i))
                             : sum_to_odd(x, mode.op == FloatOp::sub ? -y : y);
    results |=
        narrow(mode.result, rounded_to_odd<float>(exact), Rounding::nearest_even, mode.satfinite)
        << (8 * i);
  }
  return results;
}

}  // namespace

bool has_small_type(const Decoder& decoder) {
  return std::ranges::any_of(decoder.modifiers(), [](std::string_view modifier) {
    return small_type_named(modifier).has_value();
  });
}

void decode_small_conversion(Decoder& decoder) {
  const bool narrows = has_small_result(decoder);
  const SmallType small = take_small_type(decoder);
  Conversion mode{.small = small.format,
                  .relu = decoder.take("relu"),
                  .satfinite = decoder.take("satfinite"),
                  .positive_zeros = narrows && decoder.take("pzo")};
  if (narrows && small.count == 4) return decode_stochastic(decoder, small, mode);
  mode.rounding = take_required_rounding(decoder);
  mode.scales = decoder.take<u8>({{"scaled::n1::ue8m0", 1}, {"scaled::n2::ue8m0", 2}}).value_or(0);
  const Type other = decoder.take_type({Type::f32, Type::f16x2, Type::bf16x2});
  mode.is_bf16 = other == Type::bf16x2;
  if (narrows && !mode.satfinite && !is_unsigned(small.format))
    decoder.reject("it needs .satfinite");
  if (!narrows && (other == Type::f32 || small.count != 2))
    decoder.reject("there is no such conversion");

  const std::size_t count = other == Type::f32 ? 2 : 1;
  decoder.expect_operands(1 + count + (mode.scales != 0 ? 1 : 0));
  Values sources;
  for (std::size_t i = 1; i <= count; ++i) {
    sources.push_back(decoder.source(i, narrows ? other : small.register_type()));
  }
  sources.push_back(mode.scales != 0 ? decoder.source(1 + count, Type::b16)
                                     : decoder.constant(0, Width::word));
  decoder.statement_effects().float_types.at(1 + count) = Type::pred;
  Computation(decoder, conversion_handlers(mode, narrows, other), Width::word, sources, mode)
      .finish(narrows ? small.register_type() : other);
}

void decode_small_arithmetic(Decoder& decoder, FloatOp op) {
  const auto take_format = [&] {
    const SmallType type = take_small_type(decoder);
    if (type.count != 4) decoder.reject("its types must have four elements");
    return type.format;
  };
  decoder.take("rn");
  Arithmetic mode{.op = op, .result = take_format(), .a = take_format()};
  mode.b = op == FloatOp::mul || op == FloatOp::fma ? take_format() : mode.result;
  mode.satfinite = decoder.take("satfinite");
  if (mode.result > Small::e5m2) decoder.reject("its result must be .e4m3x4 or .e5m2x4");
  Values sources = source_operands(decoder, Type::b32, op == FloatOp::fma ? 3 : 2);
  sources.resize(3, decoder.constant(0, Width::word));
  Computation(decoder, per_lane<on_four>, Width::word, sources, mode).finish(Type::b32);
}

}  // namespace warpstep::arithmetic
