// What the optimiser may put in place of a 32-bit multiply-add.
#pragma once

#include "interpreter/base/vector_isa.hpp"
#include "interpreter/code/instruction.hpp"

namespace warpstep::arithmetic {

[[nodiscard]] Handler product32_handler(VectorIsa isa);
[[nodiscard]] Handler sum32_handler(VectorIsa isa);

}  // namespace warpstep::arithmetic
