// Logic and shifts.
#include "interpreter/instructions/arithmetic/logic.hpp"

#include <algorithm>
#include <array>

#include "interpreter/instructions/arithmetic/families.hpp"
#include "interpreter/instructions/lanewise.hpp"

namespace warpstep::arithmetic {
namespace {

template <Logic kLogic, class T>
T combine(T a, T b) {
  return kLogic == Logic::conjunction ? a & b : kLogic == Logic::disjunction ? a | b : a ^ b;
}

template <class T>
T complement(T a) {
  return ~a;
}

template <class T>
T logical_not(T a) {
  return a == 0 ? 1 : 0;
}

bool is_not_zero(u32 a) { return a != 0; }

/// Bit 4a + 2b + c of the table is the result for the bits a, b and c.
u32 look_up(u32 a, u32 b, u32 c, u32 table) {
  const auto choose = [](u32 by, u32 set, u32 clear) { return (by & set) | (~by & clear); };
  const auto by_c = [&](u32 row) {
    return choose(c, -(table >> (row + 1) & 1), -(table >> row & 1));
  };
  return choose(a, choose(b, by_c(6), by_c(4)), choose(b, by_c(2), by_c(0)));
}

template <class T>
T shift_left(T a, u32 count) {
  const auto shifted = static_cast<T>(a << (count & (kBitsIn<T> - 1)));
  return count < kBitsIn<T> ? shifted : T{0};
}

template <class T>
T shift_right(T a, u32 count) {
  const auto shifted = static_cast<T>(a >> std::min(count, kBitsIn<T> - 1));
  return std::is_signed_v<T> || count < kBitsIn<T> ? shifted : T{0};
}

template <bool kLeft, bool kClamps>
u32 funnel_shift(u32 low, u32 high, u32 count) {
  const u32 by = kClamps ? std::min(count, 32U) : count & 31;
  const u32 right = kLeft ? 32 - by : by;
  return shift_left(high, 32 - right) | shift_right(low, right);
}

/// A predicate is one mask for the whole warp, so a bitwise meaning runs just once.
template <auto kMeaning, std::size_t... kSource>
const Instruction* run_on_masks(WarpContext& warp, const Instruction& in) {
  const LaneMask value = kMeaning(warp.predicate(in.slots[kSource])...);
  LaneMask& result = warp.predicate(in.slots[0]);
  result = (result & ~warp.active) | (value & warp.active);
  return &in + 1;
}

constexpr HandlerSet on_every_isa(Handler run) { return {run, run, run}; }

template <Logic kLogic>
HandlerSet handlers_for(Type type) {
  if (type == Type::pred) return on_every_isa(run_on_masks<combine<kLogic, LaneMask>, 1, 2>);
  return by_size(type, []<class T>(T) { return vectorized<combine<kLogic, T>>; });
}

Type take_bits_type(Decoder& decoder) {
  return decoder.take_type({Type::b16, Type::b32, Type::b64});
}

Type take_logic_type(Decoder& decoder) {
  return decoder.take("pred") ? Type::pred : take_bits_type(decoder);
}

template <Logic kLogic>
void decode_logic(Decoder& decoder) {
  const Type type = take_logic_type(decoder);
  decoder.emit_computation(handlers_for<kLogic>(type), {type, type, type},
                           undefined_bits_of(kLogic));
}

void decode_not(Decoder& decoder) {
  const Type type = take_logic_type(decoder);
  decoder.emit_computation(complement_handlers(type), {type, type}, UndefinedBits::mixed).idiom =
      type == Type::pred ? Idiom::negate : Idiom::none;
}

void decode_cnot(Decoder& decoder) {
  const Type type = take_bits_type(decoder);
  const auto choose = []<class T>(T) { return per_lane<logical_not<T>>; };
  decoder.emit_computation(by_size(type, choose), {type, type});
}

void decode_lop3(Decoder& decoder) {
  const Type type = decoder.take_type({Type::b32});
  const std::optional<Logic> logic = take_logic(decoder);
  if (!logic) {
    decoder.emit_computation(vectorized<look_up>, {type, type, type, type, type},
                             UndefinedBits::moved);
    return;
  }
  decoder.expect_operands(6);
  const ptx::Operand& results = decoder.operand(0);
  if (results.kind != ptx::Operand::Kind::pair) decoder.reject("its results must be `d|p`");
  const Value bits = Computation(decoder, vectorized<look_up>, Width::word,
                                 {decoder.source(1, type), decoder.source(2, type),
                                  decoder.source(3, type), decoder.source(4, type)})
                         .passing(UndefinedBits::moved)
                         .value();
  const Value any = Computation(decoder, per_lane<is_not_zero>, Width::predicate, {bits}).value();
  decoder.emit_copy(decoder.destination(results.elements[0], type), bits);
  decoder.emit(logic_handlers(*logic, Type::pred), Effects::pure(undefined_bits_of(*logic)),
               {decoder.destination(results.elements[1], Type::pred)},
               {any, decoder.source(5, Type::pred)});
}

void decode_shl(Decoder& decoder) {
  const Type type = take_bits_type(decoder);
  const auto choose = []<class T>(T) { return vectorized<shift_left<T>>; };
  decoder.passes_pointers(PointerFlow::scaled);
  Operation& shift = decoder.emit_computation(by_size(type, choose), {type, type, Type::u32},
                                              UndefinedBits::shifted);
  if (type != Type::b16)
    shift.idiom = type == Type::b32 ? Idiom::shift_left32 : Idiom::shift_left64;
}

void decode_shr(Decoder& decoder) {
  const Type type = decoder.take_type({Type::b16, Type::b32, Type::b64, Type::u16, Type::u32,
                                       Type::u64, Type::s16, Type::s32, Type::s64});
  const auto choose = []<class T>(T) { return vectorized<shift_right<T>>; };
  decoder.passes_pointers(PointerFlow::scaled);
  decoder.emit_computation(by_integer(type, choose), {type, type, Type::u32},
                           UndefinedBits::shifted);
}

template <bool kLeft>
void decode_shf(Decoder& decoder) {
  const Type type = decoder.take_type({Type::b32});
  const HandlerSet run = take_either(decoder, "clamp", "wrap")
                             ? vectorized<funnel_shift<kLeft, true>>
                             : vectorized<funnel_shift<kLeft, false>>;
  decoder.emit_computation(run, {type, type, type, type}, UndefinedBits::shifted);
}

constexpr std::array kInstructions = std::to_array<InstructionSpec>({
    {"and", decode_logic<Logic::conjunction>, "pred, b16, b32, b64"},
    {"or", decode_logic<Logic::disjunction>, "pred, b16, b32, b64"},
    {"xor", decode_logic<Logic::exclusion>, "pred, b16, b32, b64"},
    {"not", decode_not, "pred, b16, b32, b64"},
    {"cnot", decode_cnot, "b16, b32, b64"},
    {"lop3", decode_lop3, "b32, .and .or"},
    {"shl", decode_shl, "b16, b32, b64"},
    {"shr", decode_shr, "b16, b32, b64, integers"},
    {"shf.l", decode_shf<true>, "b32, .clamp .wrap"},
    {"shf.r", decode_shf<false>, "b32, .clamp .wrap"},
});

}  // namespace

std::optional<Logic> take_logic(Decoder& decoder) {
  return decoder.take<Logic>(
      {{"and", Logic::conjunction}, {"or", Logic::disjunction}, {"xor", Logic::exclusion}});
}

HandlerSet logic_handlers(Logic logic, Type type) {
  return logic == Logic::conjunction   ? handlers_for<Logic::conjunction>(type)
         : logic == Logic::disjunction ? handlers_for<Logic::disjunction>(type)
                                       : handlers_for<Logic::exclusion>(type);
}

HandlerSet complement_handlers(Type type) {
  if (type == Type::pred) return on_every_isa(run_on_masks<complement<LaneMask>, 1>);
  return by_size(type, []<class T>(T) { return vectorized<complement<T>>; });
}

Instructions logic_instructions() { return kInstructions; }

}  // namespace warpstep::arithmetic
