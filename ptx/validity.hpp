// What a driver refuses when a program hands it PTX text.
#pragma once

#include "ptx/module.hpp"

namespace warpstep::ptx {

/// Reads every body. Throws Error for a `.version` that is too old for the target, an opcode that
/// does not exist or that the target lacks, and a register of the wrong size.
void check_validity(const Module& module);

/// "sum.ptx:3:5: `redux.sync.add.u32 r, r, -1;` is not valid: " and then `why`.
[[nodiscard]] Error invalid_statement(const Module& module, const Instruction& statement,
                                      std::string_view why);

}  // namespace warpstep::ptx
