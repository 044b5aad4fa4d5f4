// The rows of the instruction table that each file of this folder provides.
#pragma once

#include <span>

#include "interpreter/instructions/decoder.hpp"

namespace warpstep::arithmetic {

using Instructions = std::span<const InstructionSpec>;

Instructions integer_instructions();
Instructions carry_instructions();
Instructions logic_instructions();
Instructions bit_field_instructions();
Instructions video_instructions();
Instructions float_instructions();
Instructions approximate_instructions();
Instructions comparison_instructions();
Instructions conversion_instructions();

/// Opcodes that integers and floats share.
enum class Basic : std::uint8_t { add, sub, mul, mad, div, abs, neg, min, max };

void decode_integer(Decoder& decoder, Basic opcode);
void decode_float(Decoder& decoder, Basic opcode);
/// These two decode the forms on four bytes, and the other rare ones on parts of a word. They say
/// whether the statement is one.
bool decode_packed_integers(Decoder& decoder, Basic opcode);
bool decode_packed_set(Decoder& decoder);
/// `add`, `sub` or `mad`, once `.cc` is taken.
void decode_with_carry_out(Decoder& decoder, Basic opcode);

/// These too start once their modifier (`.approx` or `.full`) is taken.
void decode_approximate_division(Decoder& decoder, bool full_range);
void decode_approximate_reciprocal(Decoder& decoder);
void decode_approximate_root(Decoder& decoder);

}  // namespace warpstep::arithmetic
