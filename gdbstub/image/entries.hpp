// The entries of one compilation unit.
#pragma once

#include <string>
#include <string_view>

#include "gdbstub/image/code_map.hpp"
#include "gdbstub/image/dwarf_writer.hpp"
#include "gdbstub/image/line_table.hpp"

namespace warpstep::gdb {

struct UnitWriter {
  DwarfWriter& out;
  CodeMap& code;
  const UnitCode& unit;
  const UnitFiles& files;
};

/// Gives the open entry, a function, the name under which gdb files it.
void write_linkage_name(DwarfWriter& out, std::string_view linkage_name, bool is_kernel);

/// Names the address that a pointer to the function holds. gdb finds member functions by this name,
/// since their own may lead it to the host's copy.
[[nodiscard]] std::string pointer_symbol(std::string_view linkage_name);

/// Copies the entries of the unit's tree with their locations rewritten.
void write_source_entries(const UnitWriter& writer);

/// Describes what the compiler did not: threadIdx and its kin, and every function with no
/// entry, with its PTX registers as locals.
void write_ptx_entries(const UnitWriter& writer);

}  // namespace warpstep::gdb
