#pragma once

#include "interpreter/instructions/decoder.hpp"
#include "model/device_model.hpp"

namespace warpstep {

/// The local memory that a GPU allows a thread.
inline constexpr std::uint64_t kLargestStack = model::kMostStackBytes;

/// `frame` gets room for a frame at the top of the stack, and `mark` the old top.
[[nodiscard]] Operation enter_frame_operation(Value stack_pointer, Value frame, Value mark,
                                              std::uint32_t size, std::uint32_t alignment);

/// Tells observers that a frame with a fixed place is in use anew.
[[nodiscard]] Operation fixed_frame_operation(std::uint32_t address, std::uint32_t size);

[[nodiscard]] std::span<const InstructionSpec> stack_instructions();

}  // namespace warpstep
