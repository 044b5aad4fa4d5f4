// Every instruction that warpstep runs, by family.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "interpreter/instructions/decoder.hpp"

namespace warpstep {

struct InstructionFamily {
  /// "Integer arithmetic".
  std::string_view title;
  std::span<const InstructionSpec> instructions;
};

/// Each folder of instructions defines one of these.
[[nodiscard]] std::vector<InstructionFamily> arithmetic_families();
[[nodiscard]] std::vector<InstructionFamily> core_families();
[[nodiscard]] std::vector<InstructionFamily> async_families();
[[nodiscard]] std::vector<InstructionFamily> matrix_families();
[[nodiscard]] std::vector<InstructionFamily> tensor_memory_families();
[[nodiscard]] std::vector<InstructionFamily> texture_families();

[[nodiscard]] const std::vector<InstructionFamily>& instruction_families();

/// The row with the longest mnemonic that `name` starts with; null if there is none.
[[nodiscard]] const InstructionSpec* find_instruction(std::string_view name);

}  // namespace warpstep
