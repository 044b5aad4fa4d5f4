// Accesses that their only observer knows beforehand, and so need not be told of.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpreter/code/instruction.hpp"

namespace warpstep {

/// A link in a chain of accesses whose addresses are fixed for the launch.
struct Foreseen {
  /// Null at the chain's end.
  const Instruction* instruction = nullptr;
  /// They tell the warp, and its block's slot.
  const std::byte* registers = nullptr;
  LaneMask lanes = 0;
  /// The observer wants to hear of it all the same while this is not zero.
  const std::uint64_t* doubts = nullptr;
  const Foreseen* next = nullptr;
};

inline constexpr Foreseen kNothingForeseen;

/// The observer owns it, and learns from it how far the accesses have followed its chain.
struct Foresight {
  const Foreseen* next = &kNothingForeseen;
};

}  // namespace warpstep
