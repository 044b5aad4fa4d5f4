// A thread at an instruction, remembered for findings and debuggers.
#pragma once

#include <vector>

#include "interpreter/base/dim3.hpp"
#include "interpreter/code/instruction.hpp"

namespace warpstep {

struct Party {
  const Instruction* instruction = nullptr;
  /// The calls in progress, from the inside out. Optimised code has few, so this seldom allocates.
  std::vector<const Instruction*> callers;
  Dim3 block;
  /// Its place in the block.
  std::uint32_t thread = 0;

  /// A lane of the running warp, which runs `in`.
  [[nodiscard]] static Party at(const WarpContext& warp, const Instruction& in, unsigned lane);

  /// As call_stack() gives it.
  [[nodiscard]] std::vector<const Instruction*> stack() const;
  [[nodiscard]] bool is_at_place_of(const Party& other) const {
    return instruction == other.instruction && callers == other.callers;
  }
};

}  // namespace warpstep
