// Debug code names its inlined calls only in DWARF: its `.loc` directives have no `inlined_at`.
#pragma once

#include <string_view>
#include <vector>

#include "ptx/module.hpp"

namespace warpstep::ptx {

struct InlinedCall {
  /// The callee's linkage name, or else its plain one.
  std::string_view function;
  /// The call: a key of Module::files, and a line.
  std::uint32_t file = 0;
  std::uint32_t line = 0;
};

/// The calls that hold one of a function's statements, from the outside in. Empty where the debug
/// information is missing or damaged.
[[nodiscard]] std::vector<InlinedCall> inlined_calls(const Module& module, std::uint32_t function,
                                                     std::uint32_t statement);

}  // namespace warpstep::ptx
