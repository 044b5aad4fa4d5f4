// Writes the entries of DWARF 4 compilation units, and the lists that they point to.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "gdbstub/image/addresses.hpp"
#include "gdbstub/image/byte_writer.hpp"
#include "gdbstub/image/elf_writer.hpp"

namespace warpstep::gdb {

struct RangedExpression {
  CodeRange range;
  std::string expression;
};

/// Entries are written as they come: open(), then the attributes, then any children, then close().
class DwarfWriter {
 public:
  /// Names an entry within its unit, so that others can refer to it before or after it is written.
  using Label = std::uint64_t;

  /// Opens the unit's own entry.
  void begin_unit(CodeRange code);
  void end_unit();

  DwarfWriter& open(unsigned tag);
  DwarfWriter& close();
  /// Labels the entry that was just opened.
  DwarfWriter& label(Label name);

  DwarfWriter& number(unsigned attribute, std::uint64_t value);
  DwarfWriter& signed_number(unsigned attribute, std::int64_t value);
  DwarfWriter& flag(unsigned attribute);
  DwarfWriter& text(unsigned attribute, std::string_view value);
  DwarfWriter& block(unsigned attribute, std::string_view bytes);
  DwarfWriter& expression(unsigned attribute, std::string_view bytes);
  DwarfWriter& reference(unsigned attribute, Label target);
  DwarfWriter& section_offset(unsigned attribute, std::uint64_t offset);
  /// The code that the entry covers.
  DwarfWriter& code(const std::vector<CodeRange>& ranges);
  DwarfWriter& locations(unsigned attribute, const std::vector<RangedExpression>& list);

  [[nodiscard]] std::vector<ElfContents::Section> sections() const;

 private:
  struct Fixup {
    std::size_t at = 0;
    Label target = 0;
  };

  ByteWriter& add(unsigned attribute, unsigned form);
  void flush_entry();

  ByteWriter info_;
  ByteWriter locations_;
  ByteWriter ranges_;
  std::map<std::string, std::uint64_t> abbreviations_;

  std::size_t unit_start_ = 0;
  std::uint64_t unit_base_ = 0;
  std::map<Label, std::size_t> labels_;
  std::vector<Fixup> fixups_;

  // The entry whose attributes are still coming.
  ByteWriter shape_;
  ByteWriter values_;
  std::vector<Fixup> entry_fixups_;
};

}  // namespace warpstep::gdb
