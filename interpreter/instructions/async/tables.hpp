// The instructions that each file of this folder decodes.
#pragma once

#include "interpreter/instructions/decoder.hpp"

namespace warpstep::async {

[[nodiscard]] std::span<const InstructionSpec> mbarrier_instructions();
[[nodiscard]] std::span<const InstructionSpec> copy_instructions();
[[nodiscard]] std::span<const InstructionSpec> tensor_instructions();
[[nodiscard]] std::span<const InstructionSpec> tensor_map_instructions();
[[nodiscard]] std::span<const InstructionSpec> launch_control_instructions();

}  // namespace warpstep::async
