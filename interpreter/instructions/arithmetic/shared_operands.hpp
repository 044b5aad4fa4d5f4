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

}  // namespace warpstep::arithmetic
