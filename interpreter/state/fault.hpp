#pragma once

#include <string>

#include "interpreter/base/ids.hpp"
#include "interpreter/code/instruction.hpp"

namespace warpstep {

/// What ends a kernel early. The warp is left in front of the instruction that caused it.
struct Fault {
  enum class Kind : std::uint8_t {
    illegal_address,
    misaligned_address,
    illegal_instruction,
    invalid_function,
    stack_overflow,
    trap,
    failed_assert,
    /// A block has ended with tensor memory allocated.
    tensor_memory_leak,
    /// Not the program's fault: warpstep cannot run this.
    unsupported,
  };
  Kind kind = Kind::trap;
  /// What happened, without the place: "4-byte store to unmapped global address 0x0".
  std::string reason;
  unsigned lane = 0;
  Address address = 0;

  WorkId work = 0;
  WarpRef warp;
  /// Null if no warp was running.
  const Instruction* instruction = nullptr;
  /// The reason with the kernel, block, thread and call stack, in lines ready to show.
  std::string explanation;
};

}  // namespace warpstep
