// Arithmetic that takes its first two sources straight from shared memory, as in the inner loops of
// tiled products, filters and reductions.
#pragma once

#include "interpreter/base/vector_isa.hpp"
#include "interpreter/instructions/operation.hpp"

namespace warpstep::arithmetic {

/// For the first of one or two studied loads that `user` follows, and whose results only its first
/// two sources read: a handler that runs them all, or null if there is none.
[[nodiscard]] Handler handler_with_shared_operands(VectorIsa isa, const Operation& user,
                                                   std::size_t loads);

/// The instructions in a step of an inner product: two loads and their user.
inline constexpr std::size_t kProductStep = 3;

/// Whether an inner product may have this step.
[[nodiscard]] bool can_be_in_product(VectorIsa isa, const Operation& user);
/// For the first instruction of an inner product: steps of two such loads and a multiply-add, with
/// the same two addresses but for their offsets, each of which adds to the last one's result. Only
/// the last result is written. The first multiply-add has the number of steps as its mode.
[[nodiscard]] Handler inner_product_handler(VectorIsa isa);

}  // namespace warpstep::arithmetic
