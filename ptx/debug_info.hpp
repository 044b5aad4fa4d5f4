// The DWARF in a module's `.section` blocks, as a tree. Tags, attribute names, forms and
// operations have the numbers of <dwarf.h>. Everything lives as long as the module.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "ptx/module.hpp"

namespace warpstep::ptx {
namespace dwarf {

/// A label (see Body::labels), variable or section, plus an offset. A plain number has no name.
struct Address {
  std::string_view name;
  std::uint64_t offset = 0;
};

struct Operation {
  std::uint8_t code = 0;
  /// Signed operands are in two's complement.
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  /// DW_OP_addr: the variable or parameter, with `first` as the offset. DW_OP_regx and
  /// DW_OP_bregx: the register that `first` spells, such as "%r1".
  std::string name;
  /// The operation as it was encoded, code included.
  std::string_view encoded;
};

/// Empty for a value that was optimised out, or whose operations are unknown.
using Expression = std::vector<Operation>;

struct Range {
  Address begin;
  Address end;
};
struct LocatedRange {
  Range range;
  Expression expression;
};
using RangeList = std::vector<Range>;
using LocationList = std::vector<LocatedRange>;

/// Another entry, in DebugInfo::entries.
struct Reference {
  std::uint32_t entry = 0;
};
/// A block that is no expression, such as a constant's bytes.
struct Block {
  std::string_view bytes;
};

struct Attribute {
  std::uint16_t name = 0;
  std::uint16_t form = 0;
  /// Constants and flags are std::uint64_t (DW_FORM_sdata in two's complement); strings of every
  /// form are std::string_view. DW_AT_decl_file and DW_AT_call_file are keys of Module::files.
  std::variant<std::uint64_t, std::string_view, Address, Reference, Block, Expression, LocationList,
               RangeList>
      value;
};

struct Entry {
  std::uint16_t tag = 0;
  std::optional<std::uint32_t> parent;
  std::vector<std::uint32_t> children;
  std::vector<Attribute> attributes;

  /// The value of this entry's own attribute, if it has that type.
  template <typename Value>
  [[nodiscard]] const Value* get(std::uint16_t name) const {
    for (const Attribute& attribute : attributes) {
      if (attribute.name == name) return std::get_if<Value>(&attribute.value);
    }
    return nullptr;
  }
};

}  // namespace dwarf

struct DebugInfo {
  /// In the order of the text, so a parent comes before its children. At most kMaxNesting deep.
  std::vector<dwarf::Entry> entries;
  /// The entries of the compilation units.
  std::vector<std::uint32_t> units;
  /// For each of Module::functions that has one, the subprogram entry that holds its code.
  std::unordered_map<std::uint32_t, std::uint32_t> subprograms;
};

/// Empty without device debug information. Parsed on first use; safe to call from several
/// threads. Throws Error.
[[nodiscard]] const DebugInfo& debug_info(const Module& module);

/// A source variable that lives in memory.
struct SourceVariable {
  std::string_view name;
  Space space = Space::global;
  /// The PTX variable or parameter that holds it; for a local, the function's `__local_depotN`.
  Symbol symbol;
  /// Where it begins inside `symbol`.
  std::uint64_t offset = 0;
  /// In bytes; 0 where unknown, as for `extern __shared__ float a[]`.
  std::uint64_t size = 0;
  /// Outermost first, and empty unless it is an array. An unknown bound is 0.
  std::vector<std::uint64_t> dimensions;
  /// `size`, unless it is an array.
  std::uint64_t element_size = 0;
  /// The declaration: a key of Module::files, and a line.
  std::uint32_t file = 0;
  std::uint32_t line = 0;
};

/// Those of a defined function, of its inner scopes and of what was inlined into it. Variables of
/// different scopes may overlap. Throws Error.
[[nodiscard]] std::vector<SourceVariable> function_variables(const Module& module,
                                                             std::uint32_t function);

/// Every source variable that one of Module::variables holds. Throws Error.
[[nodiscard]] std::vector<SourceVariable> module_variables(const Module& module);

}  // namespace warpstep::ptx
