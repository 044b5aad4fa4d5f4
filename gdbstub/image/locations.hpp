// DWARF expressions that lead gdb to PTX registers and variables.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "gdbstub/image/code_map.hpp"
#include "gdbstub/image/dwarf_writer.hpp"

namespace warpstep::gdb {

/// The place of entry `slot` in a frame's table of registers and roving variables.
[[nodiscard]] std::string slot_location(std::size_t slot);
[[nodiscard]] std::string fixed_location(Address address);

/// Rewrites the compiler's locations inside one function, or outside all (`function` is null).
/// What is empty makes gdb say "optimized out".
class Locations {
 public:
  Locations(CodeMap& code, const Unit& unit, const FunctionCode* function);

  [[nodiscard]] std::string of_symbol(std::string_view name);
  [[nodiscard]] std::string rewrite(const ptx::dwarf::Expression& expression);
  /// The same everywhere, or a list.
  using Location = std::variant<std::string, std::vector<RangedExpression>>;
  [[nodiscard]] Location of_variable(const Tree& tree, EntryId variable);
  [[nodiscard]] std::string of_variable_at(const Tree& tree, EntryId variable, Address statement);

 private:
  [[nodiscard]] std::optional<std::uint32_t> find_register(std::string_view name) const;
  [[nodiscard]] std::string rewrite(const ptx::dwarf::Operation& operation);
  [[nodiscard]] std::string of_shared(const ptx::Variable& variable);
  [[nodiscard]] std::vector<RangedExpression> of_roving(std::uint32_t index);
  [[nodiscard]] bool is_in_frame(const ptx::dwarf::Expression& expression) const;
  /// Where the caller has put an argument that the function then copies into its frame.
  [[nodiscard]] std::string as_passed(const Tree& tree, EntryId variable);

  CodeMap& code_;
  const Unit& unit_;
  const FunctionCode* function_;
  std::unordered_map<std::string_view, std::uint32_t> registers_;
};

}  // namespace warpstep::gdb
