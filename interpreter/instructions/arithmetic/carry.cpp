// Extended-precision arithmetic. As in the hardware, a subtraction adds the complement, so the flag
// then means "no borrow"; that shows when a chain mixes additions and subtractions.
#include <array>

#include "interpreter/instructions/arithmetic/families.hpp"
#include "interpreter/instructions/arithmetic/integer.hpp"
#include "interpreter/instructions/lanewise.hpp"

namespace warpstep::arithmetic {
namespace {

template <class T>
std::pair<T, bool> add_with_carry(T a, T b, bool carry) {
  const T sum = a + b + (carry ? 1U : 0U);
  const T carries = (a & b) | ((a | b) & ~sum);
  return {sum, static_cast<std::make_signed_t<T>>(carries) < 0};
}

template <class T>
std::pair<T, bool> subtract_with_carry(T a, T b, bool carry) {
  return add_with_carry<T>(a, ~b, carry);
}

Value half_of_product(Decoder& decoder, Type type, Value a, Value b) {
  const bool high = take_either(decoder, "hi", "lo");
  const auto choose = [&]<class T>(T) {
    return high ? per_lane<multiply_high<T>> : vectorized<multiply_low<std::make_unsigned_t<T>>>;
  };
  return Computation(decoder, by_word(type, choose), a.width, {a, b}).value();
}

void decode_chain_link(Decoder& decoder, Basic opcode, bool reads_carry, bool writes_carry) {
  const Type type = take_word_type(decoder);
  decoder.expect_operands(opcode == Basic::mad ? 4 : 3);
  Value a = decoder.source(1, type);
  Value b = decoder.source(2, type);
  if (opcode == Basic::mad) {
    a = half_of_product(decoder, type, a, b);
    b = decoder.source(3, type);
  }
  const bool subtracts = opcode == Basic::sub;
  const Value carry_in =
      reads_carry ? decoder.carry() : decoder.constant(subtracts ? kAllLanes : 0, Width::predicate);
  const Value carry_out = writes_carry ? decoder.carry() : decoder.temporary(Width::predicate);
  const auto choose = [&]<class T>(T) {
    using Bits = std::make_unsigned_t<T>;
    return subtracts ? vectorized<subtract_with_carry<Bits>> : vectorized<add_with_carry<Bits>>;
  };
  decoder.emit(by_word(type, choose), Effects::pure(UndefinedBits::spread),
               {decoder.destination(0, type), carry_out}, {a, b, carry_in});
}

template <Basic kOpcode>
void decode_with_carry_in(Decoder& decoder) {
  decode_chain_link(decoder, kOpcode, true, decoder.take("cc"));
}

constexpr std::array kInstructions = std::to_array<InstructionSpec>({
    {"addc", decode_with_carry_in<Basic::add>, "32 and 64 bits, .cc"},
    {"subc", decode_with_carry_in<Basic::sub>, "32 and 64 bits, .cc"},
    {"madc", decode_with_carry_in<Basic::mad>, "32 and 64 bits, .lo .hi .cc"},
});

}  // namespace

void decode_with_carry_out(Decoder& decoder, Basic opcode) {
  decode_chain_link(decoder, opcode, false, true);
}

Instructions carry_instructions() { return kInstructions; }

}  // namespace warpstep::arithmetic
