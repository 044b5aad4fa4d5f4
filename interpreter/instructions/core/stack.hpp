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

struct StackCharge {
  std::int32_t bytes = 0;
  /// What the compiler has reserved, whatever cudaLimitStackSize is.
  std::uint32_t reserved = 0;
};

/// Adds to `used`, each lane's count of the stack that it would have on a GPU, and faults if that
/// is past the launch's limit. The `stack_pointer`, if one is given, counts too. A count that
/// `is_bound` may be too high, so then observers are only told.
[[nodiscard]] Operation charge_stack_operation(Value used, std::optional<Value> stack_pointer,
                                               StackCharge charge, bool is_bound);

[[nodiscard]] std::span<const InstructionSpec> stack_instructions();

}  // namespace warpstep
