// Conversions and arithmetic on the packed formats of a byte or less.
#pragma once

#include "interpreter/instructions/arithmetic/floating.hpp"

namespace warpstep::arithmetic {

/// Whether any of the statement's types is one of them.
[[nodiscard]] bool has_small_type(const Decoder& decoder);

void decode_small_conversion(Decoder& decoder);
/// add, sub, mul or fma.
void decode_small_arithmetic(Decoder& decoder, FloatOp op);

}  // namespace warpstep::arithmetic
