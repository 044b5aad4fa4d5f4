// The steps from PTX to a Program, in the order that they run.
#pragma once

#include "interpreter/code/waypoints.hpp"
#include "interpreter/instructions/draft.hpp"
#include "interpreter/lowering/call_graph.hpp"

namespace warpstep {

/// What Operation::with_mode was given.
template <class Mode>
Mode mode_of(const Operation& operation) {
  return Instruction{.immediate = operation.immediate}.mode<Mode>();
}

/// Decodes the kernel and every function that it can reach, and lays out shared memory.
void decode_functions(Draft& draft);

/// Exact code only. The markers follow the PTX's registers in FunctionDraft::registers.
void add_waypoints(Draft& draft, FunctionDraft& function, const Waypoints& waypoints);

/// Gives each frame a fixed place in local memory, or puts all of them on a stack.
void place_frames(Draft& draft, const CallGraph& calls);

/// Zeroes what may be read before it is written, so that sharing slots changes no result. After
/// it, a value with one definition is defined before every use.
void zero_unset_values(Draft& draft);

/// Removes work that no memory access, synchronisation or result can show.
void optimize(Draft& draft, const CallGraph& calls);

/// Passes arguments and results through values that all functions share.
void expand_calls(Draft& draft, const CallGraph& calls);

/// Stands for the slot of a value that the program does not use.
inline constexpr Slot kNoSlot = ~Slot{0};

struct SlotAllocation {
  /// By value.
  std::vector<Slot> slots;
  /// By value: no other path of the warp can run while it is live.
  std::vector<bool> is_transient;
  /// By function: the registers that a recursive call must put aside.
  std::vector<std::vector<Register>> owned;
};
[[nodiscard]] SlotAllocation allocate_slots(Draft& draft, const CallGraph& calls);

/// Has some of a function's instructions, which start at `first`, run those after them too. `reads`
/// counts the operands that read each value. Returns the end of the instructions.
Instruction* fuse(VectorIsa isa, std::span<const Operation> code,
                  std::span<const std::uint32_t> reads, Instruction* first);

/// Writes the program's instructions.
void assemble(Draft& draft, const CallGraph& calls, const SlotAllocation& allocation);

}  // namespace warpstep
