// Which targets have an instruction, whether or not warpstep can run it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/target.hpp"
#include "ptx/module.hpp"

namespace warpstep::ptx {

/// The newest `.version` whose instructions are all known here.
inline constexpr unsigned kKnownVersion = 95;

[[nodiscard]] bool is_opcode(std::string_view opcode);

/// If `target` lacks the statement or one of its special registers, the targets that have it:
/// "sm_80 or later", "sm_90a".
[[nodiscard]] std::optional<std::string> targets_needed(const Instruction& statement,
                                                        model::Target target);

/// Why ptxas would reject the statement under the module's own `.target`, if it would.
[[nodiscard]] std::optional<std::string> target_problem(const Module& module,
                                                        const Instruction& statement);

}  // namespace warpstep::ptx
