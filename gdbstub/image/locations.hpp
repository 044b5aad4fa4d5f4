// DWARF expressions that lead gdb to PTX registers and variables.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "gdbstub/image/code_map.hpp"
#include "gdbstub/image/dwarf_writer.hpp"
#include "ptx/debug_info.hpp"

namespace warpstep::gdb {

/// The place of entry `slot` in a frame's table of registers and roving variables.
[[nodiscard]] std::string slot_location(std::size_t slot);
[[nodiscard]] std::string fixed_location(Address address);

/// Rewrites the compiler's locations inside one function, or outside all (`function` is null).
class Locations {
 public:
  Locations(CodeMap& code, const Unit& unit, FunctionCode* function);

  [[nodiscard]] FunctionCode* function() const { return function_; }

  /// Nothing for an empty range, or for labels that the function lacks.
  [[nodiscard]] std::optional<CodeRange> range(const ptx::dwarf::Range& labels) const;
  /// These are empty where gdb should say "optimized out".
  [[nodiscard]] std::string of_symbol(std::string_view name);
  [[nodiscard]] std::string of_variable(const ptx::dwarf::Expression& expression);
  [[nodiscard]] std::vector<RangedExpression> of_variable(const ptx::dwarf::LocationList& list);

 private:
  [[nodiscard]] std::optional<Address> address_of(const ptx::dwarf::Address& label) const;
  [[nodiscard]] std::optional<std::uint32_t> find_register(std::string_view name) const;
  [[nodiscard]] std::string rewrite(const ptx::dwarf::Operation& operation);
  /// `stays` gathers the ranges in which the value is simply one register.
  [[nodiscard]] std::string rewrite(const ptx::dwarf::Expression& expression, CodeRange where,
                                    RovingVariable& stays);
  [[nodiscard]] std::string of_shared(const ptx::Variable& variable);
  void keep(RovingVariable variable);

  CodeMap& code_;
  const Unit& unit_;
  FunctionCode* function_;
  std::unordered_map<std::string_view, std::uint32_t> registers_;
};

}  // namespace warpstep::gdb
