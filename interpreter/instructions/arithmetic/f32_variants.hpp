// What the optimiser may put in place of plain f32 operations.
#pragma once

#include <cmath>

#include "interpreter/base/vector_isa.hpp"
#include "interpreter/instructions/operation.hpp"

namespace warpstep::arithmetic {

inline float fused_on_host(float a, float b, float c) { return std::fma(a, b, c); }

/// A GPU gives one and the same NaN, which costs two more host instructions. This is the handler
/// that gives any NaN instead; null if the idiom has none.
[[nodiscard]] Handler handler_with_any_nan(VectorIsa isa, Idiom idiom);

/// The handler of Idiom::f32_negated_multiply_add.
[[nodiscard]] Handler negated_multiply_add_handler(VectorIsa isa);

}  // namespace warpstep::arithmetic
