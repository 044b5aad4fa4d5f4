// Arithmetic on pairs of f32, and on operands whose float types differ.
#pragma once

#include "interpreter/instructions/arithmetic/floating.hpp"

namespace warpstep::arithmetic {

/// Decodes an add, sub, mul or fma if it is of those kinds, and says whether it is.
bool decode_mixed_floats(Decoder& decoder, FloatOp op);

}  // namespace warpstep::arithmetic
