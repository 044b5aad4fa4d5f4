// Small questions about the operands of PTX statements, for the static analyses.
#pragma once

#include "interpreter/code/program.hpp"

namespace warpstep::checks {

/// Calls `visit` for the operand and for all that it holds.
template <class Visit>
void for_each_part(const ptx::Operand& operand, const Visit& visit) {
  visit(operand);
  for (const ptx::Operand& element : operand.elements) for_each_part(element, visit);
}

/// The operand that the statement gives values to, if it is not memory.
inline const ptx::Operand* destination_of(const FunctionInfo& function,
                                          const ptx::Instruction& statement) {
  return function.effects_of(statement).writes_first_operand ? statement.operands.data() : nullptr;
}

/// `[base + offset]`, where the statement has exactly one such operand.
inline const ptx::Operand* only_address_of(const ptx::Instruction& statement) {
  const ptx::Operand* found = nullptr;
  for (const ptx::Operand& operand : statement.operands) {
    if (operand.kind != ptx::Operand::Kind::address) continue;
    if (found != nullptr || operand.elements.size() != 1) return nullptr;
    found = &operand;
  }
  return found;
}

}  // namespace warpstep::checks
