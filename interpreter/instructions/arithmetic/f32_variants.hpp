// What the optimiser may put in place of plain f32 operations.
#pragma once

#include <cmath>
#include <functional>

#include "interpreter/base/vector_isa.hpp"
#include "interpreter/instructions/operation.hpp"

namespace warpstep::arithmetic {

template <class Operator, class... Floats>
float on_host(Floats... operands) {
  return Operator()(operands...);
}
inline constexpr auto kAddOnHost = on_host<std::plus<>, float, float>;
inline constexpr auto kSubtractOnHost = on_host<std::minus<>, float, float>;
inline constexpr auto kMultiplyOnHost = on_host<std::multiplies<>, float, float>;

template <float (*kMultiplyAdd)(float, float, float)>
float negating_product(float a, float b, float c) {
  return kMultiplyAdd(-a, b, c);
}

inline float fused_on_host(float a, float b, float c) { return std::fma(a, b, c); }

/// A GPU gives one and the same NaN, which costs two more host instructions. This is the handler
/// that gives any NaN instead; null if the idiom has none.
[[nodiscard]] Handler handler_with_any_nan(VectorIsa isa, Idiom idiom);

/// The handler of Idiom::f32_negated_multiply_add.
[[nodiscard]] Handler negated_multiply_add_handler(VectorIsa isa);

/// The handler of `outer` with `inner` in place of that source; null if there is none. It takes the
/// inner sources, and then the other outer ones.
[[nodiscard]] Handler pair_handler(VectorIsa isa, const Operation& inner, const Operation& outer,
                                   std::size_t source);

}  // namespace warpstep::arithmetic
