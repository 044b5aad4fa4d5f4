// Turns a condition's text into bytecode. gdb does that itself only if no float is in it, and
// otherwise would have to be asked for every lane.
#pragma once

#include <string_view>

#include "gdbstub/conditions/arithmetic.hpp"
#include "gdbstub/image/code_map.hpp"

namespace warpstep::gdb {

enum class Precision : std::uint8_t {
  exact,
  /// It may also hold where the condition does not, as long as gdb tests what it lets through.
  filter,
};

/// For lanes that stand at the statement. Throws BeyondCompiler.
[[nodiscard]] AgentExpression compile_condition(CodeMap& code, Address statement,
                                                std::string_view text, Precision precision);

}  // namespace warpstep::gdb
