// The places in the source where a local variable may be assigned.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "gdbstub/symbols/source_text.hpp"

namespace warpstep::gdb {

struct Assignment {
  /// Of the variable's name, and of the start and end of the statement around it.
  std::uint32_t line = 0;
  std::uint32_t first_line = 0;
  std::uint32_t last_line = 0;
  bool is_declaration = false;
  /// Nothing else on those lines happens after it.
  bool comes_last = false;
  /// Its value may be that of a conditional expression, and so a phi node.
  bool has_choice = false;

  [[nodiscard]] bool covers(std::uint32_t other) const {
    return other >= first_line && other <= last_line;
  }
};

struct SourceScope {
  std::uint32_t first_line = 0;
  std::uint32_t last_line = 0;
  /// In the order of the text. It errs towards too many.
  std::vector<Assignment> assignments;
};

/// Nothing if the text does not declare the name at that line, as when a macro does, or when the
/// file has changed since it was compiled.
[[nodiscard]] std::optional<SourceScope> find_assignments(Tokens tokens, std::string_view name,
                                                          std::uint32_t line, bool is_parameter);
/// The same for the Python function that has code on these lines.
[[nodiscard]] std::optional<SourceScope> find_python_assignments(Tokens tokens,
                                                                 std::string_view name,
                                                                 std::uint32_t first_line,
                                                                 std::uint32_t last_line);

}  // namespace warpstep::gdb
