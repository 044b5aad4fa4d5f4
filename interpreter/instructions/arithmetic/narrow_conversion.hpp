// The parts of `cvt` that deal with halves and tf32.
#pragma once

#include "interpreter/instructions/arithmetic/floating.hpp"

namespace warpstep::arithmetic {

/// From f16 or bf16 to f32. An f16 NaN loses its payload unless `keeps_payload`.
HandlerSet widening_handlers(Type half, bool keeps_payload);

/// Takes `x` from `full` (f32 or f64) to f16 or bf16, under the statement's `.relu` and
/// `.satfinite`.
void narrow_to_half(Decoder& decoder, Computation& x, Type full, Type half, Rounding rounding);

constexpr bool is_packed_or_tf32(Type type) { return is_pair(type) || type == Type::tf32; }

void decode_packed_cvt(Decoder& decoder, Type to, Type from);

}  // namespace warpstep::arithmetic
