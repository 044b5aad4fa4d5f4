// What each register of one function is made from, as far as pointers go.
#pragma once

#include <vector>

#include "interpreter/code/program.hpp"

namespace warpstep::checks {

/// What a register holds, on every path through its function.
struct Lineage {
  enum class Kind : std::uint8_t {
    unset,
    zero,  // a number, or a null pointer
    number,
    symbol,     // an address in `symbol`
    member,     // an address in the part of local `symbol` that starts at `offset`
    allocated,  // an address in the room that `statement` has taken on the stack
    parameter,  // an address in what the 8 bytes at `offset` in parameter `symbol` point to
    loaded,     // the same for the bytes that `statement` loads from memory
    returned,   // the same for the result of the call that is `statement`
    unknown,
  };
  Kind kind = Kind::unset;
  ptx::Symbol symbol;
  std::uint64_t offset = 0;
  const ptx::Instruction* statement = nullptr;

  friend bool operator==(const Lineage&, const Lineage&) = default;
};

class FunctionLineage {
 public:
  explicit FunctionLineage(const FunctionInfo& function);

  [[nodiscard]] Lineage of(const ptx::Operand& operand) const;
  /// What a call in this function passes for a parameter of its callee.
  [[nodiscard]] Lineage argument(const ptx::Instruction& call, const Lineage& parameter) const;
  /// What the function returns at this offset of its result.
  [[nodiscard]] Lineage result(std::uint64_t offset) const;
  /// Whether what a statement loads may become an address, here or in another function.
  [[nodiscard]] bool loads_pointer(const ptx::Instruction& statement) const;
  /// Whether a register of this lineage may be read after the statement, with a value from before.
  [[nodiscard]] bool outlives(const Lineage& lineage, const ptx::Instruction& statement) const;

 private:
  const FunctionInfo& function_;
  std::vector<Lineage> registers_;
  /// Sorted.
  std::vector<const ptx::Instruction*> pointer_loads_;
};

}  // namespace warpstep::checks
