// The instructions that each file of this folder decodes.
#pragma once

#include "interpreter/instructions/decoder.hpp"

namespace warpstep::matrix {

[[nodiscard]] std::span<const InstructionSpec> warp_product_instructions();
[[nodiscard]] std::span<const InstructionSpec> move_instructions();
[[nodiscard]] std::span<const InstructionSpec> wmma_move_instructions();
[[nodiscard]] std::span<const InstructionSpec> warpgroup_instructions();

}  // namespace warpstep::matrix
