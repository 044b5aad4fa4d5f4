// Template parameters: their names are only in the source, and their values in the mangled name.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gdbstub/symbols/source_text.hpp"

namespace warpstep::gdb {

/// Each parameter's name with its demangled argument, for the function that is defined at `line`
/// and for the classes and functions around it. `scopes` are the parts of its demangled name. A
/// parameter that cannot be told for certain is left out.
[[nodiscard]] std::vector<std::pair<std::string_view, std::string>> bind_template_parameters(
    Tokens tokens, std::uint32_t line, const std::vector<std::string>& scopes);

}  // namespace warpstep::gdb
