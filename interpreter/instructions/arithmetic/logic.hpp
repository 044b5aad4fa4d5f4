// Boolean operations, for the instructions that end in one.
#pragma once

#include <optional>

#include "interpreter/instructions/arithmetic/typed.hpp"

namespace warpstep::arithmetic {

enum class Logic : u8 { conjunction, disjunction, exclusion };

/// `.and`, `.or` or `.xor`.
std::optional<Logic> take_logic(Decoder& decoder);

/// `and` and `or` are how fields are cut out and put together.
constexpr UndefinedBits undefined_bits_of(Logic logic) {
  return logic == Logic::exclusion ? UndefinedBits::mixed : UndefinedBits::moved;
}

/// For predicates, or for bits of the size of `type`.
HandlerSet logic_handlers(Logic logic, Type type);
HandlerSet complement_handlers(Type type);

}  // namespace warpstep::arithmetic
