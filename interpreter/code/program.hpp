// A kernel and every function that it can reach, decoded into one array of instructions.
//
// As on a GPU, there are no register frames: each function has a fixed part of the warp's register
// file, so that lanes in different calls never disturb each other. Only recursion saves registers.
#pragma once

#include <deque>
#include <string_view>
#include <vector>

#include "interpreter/code/instruction.hpp"
#include "interpreter/code/linked_module.hpp"
#include "model/device_model.hpp"

namespace warpstep {

enum class Fidelity : std::uint8_t {
  /// Every PTX statement runs, and every PTX register keeps its value: what a debugger needs.
  exact,
  /// The same memory accesses, synchronisation, schedule and results, in fewer instructions.
  optimized,
};

/// Where a variable or parameter of a function lives.
struct Place {
  /// local: `offset` from the frame's base. shared, global, constant: the address `offset`.
  /// param: `offset` into the kernel's arguments; for other functions, the value is in `chunks`.
  ptx::Space space = ptx::Space::generic;
  std::uint64_t offset = 0;
  /// Exact code only. The bytes in order, 4 or 8 to a register.
  std::vector<Register> chunks;
};

struct FunctionInfo {
  FunctionRef definition;
  const ptx::Body* body = nullptr;
  /// In the order of Body::instructions.
  std::vector<StatementEffects> statements;
  /// In the order of Body::variables, Function::parameters and Function::results.
  std::vector<Place> variables;
  std::vector<Place> parameters;
  std::vector<Place> results;
  /// Bytes of local memory for one call.
  std::uint32_t frame_size = 0;
  /// The frame's local address, unless recursion or alloca puts frames on a stack.
  std::optional<std::uint32_t> fixed_frame;
  /// Exact code only. One for each of Body::registers; for a .b128, its low half.
  std::vector<Register> registers;
  /// Exact code only. Holds the frame's local address; without it, that address is 0.
  std::optional<Register> frame_base;

  [[nodiscard]] const StatementEffects& effects_of(const ptx::Instruction& statement) const {
    return statements[&statement - body->instructions.data()];
  }
};

/// Its statement's opcode and modifiers, such as "shfl.sync.idx.b32". For what an instruction
/// does, read its Effects.
[[nodiscard]] inline std::string_view name_for_messages(const Instruction& in) {
  return in.info->origin.statement->name;
}

/// The detail of a call instruction.
struct CallSite {
  /// For an indirect call, the address of each of its targets.
  std::vector<Address> callees;
  /// The caller's registers, if the call may come back to the caller.
  std::vector<Register> saved;
};

struct SharedVariable {
  /// Its `size` is 0 for an `extern __shared__` array, which has the launch's dynamic bytes.
  const ptx::Variable* variable = nullptr;
  std::uint32_t address = 0;
};

/// Instructions that run outside any thread, to fill registers that never change after.
using Prologue = std::vector<Instruction>;

/// A statement that ends the launch if a thread reaches it.
struct UnsupportedStatement {
  FunctionRef function;
  const ptx::Instruction* statement = nullptr;
  std::string reason;
};

struct Program {
  Kernel kernel;
  model::DeviceModel gpu;
  Fidelity fidelity = Fidelity::exact;
  /// Execution starts at the first.
  std::vector<Instruction> code;
  /// The kernel comes first.
  std::deque<FunctionInfo> functions;

  /// Run when a warp's register file first serves a launch.
  Prologue launch_prologue;
  /// Run in a block's first warp when it starts. It ends by copying results to the other warps.
  Prologue block_prologue;
  /// So many of the first instructions are pure, and run for all warps as their block starts.
  std::uint32_t opening_length = 0;
  std::uint32_t register_bytes = 0;
  /// Bytes of local memory that a thread starts with; deeper calls add more.
  std::uint32_t local_bytes = 0;
  /// The frames of the deepest chain of calls; 0 where recursion or alloca leaves that open.
  std::uint32_t known_stack_bytes = 0;

  /// In address order, with gaps between them.
  std::vector<SharedVariable> shared_variables;
  /// What a GPU would count, without the gaps.
  std::uint32_t static_shared_bytes = 0;
  std::uint32_t dynamic_shared_address = 0;

  std::vector<UnsupportedStatement> unsupported;
  /// One bit for each Sync that any of its statements has.
  std::uint32_t syncs = 0;
  /// Any of its instructions may touch shared memory.
  bool may_use_shared = true;
  /// It asks where the bytes below the first shared variable lie, as cooperative groups do.
  bool uses_reserved_shared = false;
  /// Called when a block's last thread has ended, with the context of its first warp.
  std::vector<void (*)(WarpContext&)> at_block_exit;

  std::deque<InstructionInfo> infos;
  std::deque<Origin> inlined_calls;

  [[nodiscard]] std::string_view name() const { return kernel.entry.function().name; }
  [[nodiscard]] bool has(Sync sync) const {
    return (syncs >> static_cast<unsigned>(sync) & 1) != 0;
  }
  [[nodiscard]] std::size_t index_of(const Instruction& in) const { return &in - code.data(); }
};

}  // namespace warpstep
