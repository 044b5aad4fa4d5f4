#pragma once

#include "interpreter/execution/branching.hpp"
#include "interpreter/instructions/decoder.hpp"

namespace warpstep {

/// A backward branch is where a loop may give way. That is decided by the PTX text, so that moving
/// code changes no schedule.
[[nodiscard]] Operation jump_operation(Label target, bool is_backward = false);
/// Lanes where `condition` differs from `negated` go to `target`.
[[nodiscard]] Operation branch_operation(Value condition, bool negated, Label target,
                                         std::optional<Label> reconvergence,
                                         bool is_backward = false);

/// Faults when it is reached, with a message that says why the statement cannot run.
[[nodiscard]] Operation refusal_operation(const std::string& why);
/// Runs InstructionInfo::unguarded for the lanes whose guard holds.
[[nodiscard]] Handler guard_handler();

[[nodiscard]] std::span<const InstructionSpec> control_instructions();

}  // namespace warpstep
