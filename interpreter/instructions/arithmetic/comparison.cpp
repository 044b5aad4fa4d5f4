// Comparison and selection.
#include "interpreter/instructions/arithmetic/comparison.hpp"

#include <array>
#include <limits>

#include "interpreter/instructions/arithmetic/families.hpp"
#include "interpreter/instructions/arithmetic/floating.hpp"
#include "interpreter/instructions/arithmetic/logic.hpp"

namespace warpstep::arithmetic {
namespace {

using namespace numeric;

/// The relations that take a single host comparison.
template <class T, int kRelation>
bool holds_always(T a, T b) {
  if constexpr (kRelation == kLess) return a < b;
  if constexpr (kRelation == kLessOrEqual) return a <= b;
  if constexpr (kRelation == kEqual) return a == b;
  if constexpr (kRelation == (kLess | kUnordered)) return !(a >= b);
  if constexpr (kRelation == (kLessOrEqual | kUnordered)) return !(a > b);
  return a != b;
}

struct FloatComparison {
  Relation relation = kEqual;
  /// Where a half lies in its word.
  u8 shift = 0;
  /// Smaller operands count as zero.
  float least = 0;
};

template <class F>
bool holds_for_floats(F a, F b, FloatComparison mode) {
  return holds(flushed<F>(a, mode.least), flushed<F>(b, mode.least), mode.relation);
}

template <Type kType>
bool holds_for_halves(u32 a, u32 b, FloatComparison mode) {
  constexpr Format kFormat = half_format(kType);
  return holds_for_floats(widen(kFormat, a >> mode.shift), widen(kFormat, b >> mode.shift), mode);
}

template <class T>
T select(T a, T b, bool first) {
  return first ? a : b;
}

std::pair<bool, bool> both(bool first, bool second) { return {first, second}; }

/// A relation between two operands of one type.
struct Comparison {
  Type type;
  Relation relation;
  bool ftz;
  Value a;
  Value b;

  /// Turns "greater" into "less", which halves the number of handlers.
  void normalise() {
    if ((relation & kNotEqual) != kGreater) return;
    relation = static_cast<Relation>(relation ^ kNotEqual);
    std::swap(a, b);
  }
};

HandlerSet integer_handlers(Type type, Relation relation) {
  if (relation == kEqual || relation == kNotEqual) {
    return by_size(type, [&]<class T>(T) {
      return relation == kEqual ? vectorized<holds_always<T, kEqual>>
                                : vectorized<holds_always<T, kNotEqual>>;
    });
  }
  return by_integer(type, [&]<class T>(T) {
    return relation == kLess ? vectorized<holds_always<T, kLess>>
                             : vectorized<holds_always<T, kLessOrEqual>>;
  });
}

template <class F>
HandlerSet float_handlers(Relation relation, bool ftz) {
  switch (ftz ? 0 : int{relation}) {
    case kLess:
      return vectorized<holds_always<F, kLess>>;
    case kLessOrEqual:
      return vectorized<holds_always<F, kLessOrEqual>>;
    case kEqual:
      return vectorized<holds_always<F, kEqual>>;
    case kLess | kUnordered:
      return vectorized<holds_always<F, kLess | kUnordered>>;
    case kLessOrEqual | kUnordered:
      return vectorized<holds_always<F, kLessOrEqual | kUnordered>>;
    case kNotEqual | kUnordered:
      return vectorized<holds_always<F, kNotEqual | kUnordered>>;
    default:
      return vectorized<holds_for_floats<F>>;
  }
}

/// `element` chooses one half of a pair.
Computation outcome(Decoder& decoder, Comparison test, u8 element = 0) {
  test.normalise();
  FloatComparison mode{test.relation, static_cast<u8>(16 * element)};
  HandlerSet run{};
  if (is_half(test.type)) {
    run = is_bf16(test.type) ? vectorized<holds_for_halves<Type::bf16>>
                             : vectorized<holds_for_halves<Type::f16>>;
    if (test.ftz) mode.least = kF16.least_normal();
  } else if (ptx::is_float(test.type)) {
    run =
        by_float(test.type, [&]<class F>(F) { return float_handlers<F>(test.relation, test.ftz); });
    if (test.ftz) mode.least = std::numeric_limits<float>::min();
  } else {
    run = integer_handlers(test.type, test.relation);
  }
  return Computation(decoder, run, Width::predicate, {test.a, test.b}, mode)
      .known_as(test.type == Type::f32 ? Idiom::f32_other : Idiom::none);
}

/// What `set` and `setp` share: `relation{.logic}{.ftz}.type _, a, b{, c}`.
class Condition {
 public:
  Condition(Decoder& decoder, Type type)
      : decoder_(decoder),
        test_{type, take_relation(decoder, type), take_ftz(decoder, type), decoder.source(1, type),
              decoder.source(2, type)},
        logic_(take_logic(decoder)) {
    decoder.expect_operands(logic_ ? 4 : 3);
  }

  [[nodiscard]] Computation first() const { return combined(outcome(decoder_, test_)); }

  /// For a pair, the upper halves; else the opposite of the comparison.
  [[nodiscard]] Computation second() const {
    if (is_pair(test_.type)) return combined(outcome(decoder_, test_, 1));
    return combined(
        outcome(decoder_, test_).then(complement_handlers(Type::pred), Width::predicate));
  }

 private:
  [[nodiscard]] Computation combined(const Computation& compared) const {
    if (!logic_) return compared;
    return Computation(decoder_, logic_handlers(*logic_, Type::pred), Width::predicate,
                       {compared.value(), decoder_.source(3, Type::pred)})
        .passing(undefined_bits_of(*logic_));
  }

  Decoder& decoder_;
  Comparison test_;
  std::optional<Logic> logic_;
};

Type take_selectable_type(Decoder& decoder) {
  return decoder.take_type({Type::b16, Type::b32, Type::b64, Type::u16, Type::u32, Type::u64,
                            Type::s16, Type::s32, Type::s64, Type::f32, Type::f64});
}

Type take_comparable_type(Decoder& decoder) {
  const std::optional<Type> half = take_half_type(decoder);
  return half ? *half : take_selectable_type(decoder);
}

HandlerSet selection_handlers(Type type) {
  return by_size(type, []<class T>(T) { return vectorized<select<T>>; });
}

void decode_setp(Decoder& decoder) {
  const Condition condition(decoder, take_comparable_type(decoder));
  const ptx::Operand& results = decoder.operand(0);
  if (results.kind != ptx::Operand::Kind::pair) return condition.first().finish(Type::pred);
  // One operation writes both results, since either may be the third source or the guard.
  const Value first = condition.first().value();
  const Value second = condition.second().value();
  decoder.emit(per_lane<both>, Effects::pure(UndefinedBits::moved),
               {decoder.destination(results.elements[0], Type::pred),
                decoder.destination(results.elements[1], Type::pred)},
               {first, second});
}

void decode_set(Decoder& decoder) {
  if (decode_packed_set(decoder)) return;
  const Type result = decoder.take_type({Type::u16, Type::s16, Type::u32, Type::s32, Type::f32,
                                         Type::f16, Type::bf16, Type::f16x2, Type::bf16x2});
  const Type type = take_comparable_type(decoder);
  const Condition condition(decoder, type);
  if (result == Type::f16) decoder.take("ftz");
  const u32 all_ones = ptx::size_of(result) == 2 || is_pair(type) ? 0xffff : ~u32{0};
  const u32 truth = is_half(result)       ? narrow(half_format(result), 1.0F)
                    : result == Type::f32 ? bits_of(1.0F)
                                          : all_ones;
  const auto if_true = [&](const Computation& test, u32 bits) {
    const Value zero = decoder.constant(0, Width::word);
    return Computation(decoder, selection_handlers(Type::b32), Width::word,
                       {decoder.constant(bits, Width::word), zero, test.value()});
  };
  Computation bits = if_true(condition.first(), truth);
  if (is_pair(type)) {
    bits = {decoder,
            logic_handlers(Logic::disjunction, Type::b32),
            Width::word,
            {bits.value(), if_true(condition.second(), truth << 16).value()}};
  }
  bits.finish(bits_type(result));
}

void emit_selection(Decoder& decoder, Type type, Value first) {
  decoder.expect_operands(4);
  decoder.emit(selection_handlers(type), Effects::pure(UndefinedBits::moved),
               {decoder.destination(0, bits_type(type))},
               {decoder.source(1, type), decoder.source(2, type), first});
}

void decode_selp(Decoder& decoder) {
  decoder.passes_pointers(PointerFlow::selected);
  const Type type = take_selectable_type(decoder);
  emit_selection(decoder, type, decoder.source(3, Type::pred));
}

void decode_slct(Decoder& decoder) {
  const Type type = take_selectable_type(decoder);
  const Type sign = decoder.take_type({Type::s32, Type::f32});
  const Comparison test{sign, kGreaterOrEqual, take_ftz(decoder, sign), decoder.source(3, sign),
                        decoder.constant(0, Width::word)};
  emit_selection(decoder, type, outcome(decoder, test).value());
}

constexpr std::array kInstructions = std::to_array<InstructionSpec>({
    {"setp", decode_setp, "integers, floats, every relation, .and .or .xor .ftz"},
    {"set", decode_set, "as setp"},
    {"selp", decode_selp, "integers, f32, f64"},
    {"slct", decode_slct, "integers, f32, f64, by an s32 or f32, .ftz"},
});

}  // namespace

Relation take_relation(Decoder& decoder, Type type) {
  std::optional<int> relation = decoder.take<int>({{"eq", kEqual},
                                                   {"ne", kNotEqual},
                                                   {"lt", kLess},
                                                   {"le", kLessOrEqual},
                                                   {"gt", kGreater},
                                                   {"ge", kGreaterOrEqual}});
  if (!relation && ptx::is_float(type)) {
    relation = decoder.take<int>({{"equ", kEqual | kUnordered},
                                  {"neu", kNotEqual | kUnordered},
                                  {"ltu", kLess | kUnordered},
                                  {"leu", kLessOrEqual | kUnordered},
                                  {"gtu", kGreater | kUnordered},
                                  {"geu", kGreaterOrEqual | kUnordered},
                                  {"num", kNotEqual | kEqual},
                                  {"nan", kUnordered}});
  } else if (!relation && !ptx::is_signed(type)) {
    relation = decoder.take<int>(
        {{"lo", kLess}, {"ls", kLessOrEqual}, {"hi", kGreater}, {"hs", kGreaterOrEqual}});
  }
  if (!relation) decoder.reject("it needs a relation that its type has, such as .eq");
  return static_cast<Relation>(*relation);
}

Instructions comparison_instructions() { return kInstructions; }

}  // namespace warpstep::arithmetic
