#include "gdbstub/image/line_table.hpp"

#include <dwarf.h>

#include "gdbstub/image/byte_writer.hpp"

namespace warpstep::gdb {
namespace {

// DWARF's numbers for x86-64 registers.
constexpr unsigned kRbp = 6;
constexpr unsigned kReturnAddress = 16;

/// Empty where the compiler gave no line.
TableLine row_of(const ptx::Body& body, const ptx::Instruction& statement, const UnitFiles& files) {
  if (files.shows_ptx()) return {1, statement.position.line};
  if (!statement.location) return {};
  const ptx::Location& location = body.locations[*statement.location];
  const std::uint32_t file = files.number_of(location.file);
  return file == 0 || location.line == 0 ? TableLine{} : TableLine{file, location.line};
}

TableLine first_row(const ptx::Body& body, const UnitFiles& files) {
  for (const ptx::Instruction& statement : body.instructions) {
    if (const TableLine row = row_of(body, statement, files); row != TableLine{}) return row;
  }
  return {};
}

/// nvcc enters an inlined call by a jump to the next statement. When that call starts with another,
/// the jump has the inner call's line, where `next` would stop and `break` would miss the outer's.
TableLine shown_row(const FunctionCode& function, std::size_t index, const UnitFiles& files) {
  const auto& phis = function.variables.phi_lines;
  if (const auto phi = phis.find(index); phi != phis.end()) index = phi->second;
  const ptx::Instruction& statement = function.body->instructions[index];
  const auto call = function.inlined_calls.find(function.address_of(index + 1));
  const bool enters_call = call != function.inlined_calls.end() && statement.opcode() == "bra" &&
                           !statement.guard && statement.operands[0].index == index + 1;
  return enters_call ? call->second : row_of(*function.body, statement, files);
}

void write_sequence(ByteWriter& out, const FunctionCode& function, const UnitFiles& files) {
  const ptx::Body& body = *function.body;
  TableLine row = first_row(body, files);
  if (row == TableLine{}) return;
  out.u8(0).uleb(1 + sizeof(Address)).u8(DW_LNE_set_address).u64(function.address);
  TableLine written{1, 1};
  Address written_at = function.address;
  for (std::size_t index = 0; index < body.instructions.size(); ++index) {
    if (const TableLine own = shown_row(function, index, files); own != TableLine{}) row = own;
    const Address at = function.address_of(index);
    if (index != 0 && row == written && at != function.prologue_end) continue;
    if (row.file != written.file) out.u8(DW_LNS_set_file).uleb(row.file);
    if (at == function.prologue_end) out.u8(DW_LNS_set_prologue_end);
    out.u8(DW_LNS_advance_line).sleb(std::int64_t{row.line} - written.line);
    out.u8(DW_LNS_advance_pc).uleb(at - written_at).u8(DW_LNS_copy);
    written = row;
    written_at = at;
  }
  out.u8(DW_LNS_advance_pc).uleb(function.end() - written_at);
  out.u8(0).uleb(1).u8(DW_LNE_end_sequence);
}

/// Returns the record's offset.
std::size_t write_frame_rules(ByteWriter& out, bool has_caller) {
  ByteWriter rules;
  rules.u32(DW_CIE_ID_32).u8(1).text("").uleb(1).sleb(-8).u8(kReturnAddress);
  rules.u8(DW_CFA_def_cfa).uleb(kRbp).uleb(frame_layout::kLinkSize);
  if (has_caller) {
    rules.u8(DW_CFA_offset | kReturnAddress).uleb(1).u8(DW_CFA_offset | kRbp).uleb(2);
  } else {
    rules.u8(DW_CFA_undefined).uleb(kReturnAddress);
  }
  rules.align(4);
  const std::size_t offset = out.size();
  out.sized(rules.bytes);
  return offset;
}

}  // namespace

UnitFiles::UnitFiles(const ptx::Module& module,
                     const std::map<std::string, std::string>& moved_files) {
  for (const auto& [key, path] : module.files) {
    const auto moved = moved_files.find(path);
    paths_.push_back(moved == moved_files.end() ? path : moved->second);
    // An empty name would end the line table's list.
    if (paths_.back().empty()) paths_.back() = "<unknown>";
    numbers_[key] = paths_.size();
  }
}

std::uint32_t UnitFiles::number_of(std::uint64_t key) const {
  const auto found = numbers_.find(key);
  return found == numbers_.end() ? 0 : found->second;
}

std::size_t first_source_statement(const ptx::Body& body) {
  // Compilers put the fetching of arguments at column 0 of the function's first line, or nowhere.
  std::uint32_t heading = 0;
  for (std::size_t index = 0; index < body.instructions.size(); ++index) {
    const auto& place = body.instructions[index].location;
    if (!place || body.locations[*place].line == 0) continue;
    const ptx::Location& location = body.locations[*place];
    if (location.column != 0 || (heading != 0 && location.line != heading)) return index;
    heading = location.line;
  }
  return 0;
}

std::string line_table(const UnitCode& unit, const UnitFiles& files) {
  constexpr std::string_view kOperandCounts("\0\1\1\1\1\0\0\0\1\0\0\1", DW_LNS_set_isa);
  ByteWriter header;
  // Instruction length, operations in one, is_stmt, and the base and range of special opcodes.
  header.u8(1).u8(1).u8(1).u8(0).u8(1);
  header.u8(kOperandCounts.size() + 1).raw(kOperandCounts).u8(0);
  for (const std::string& path : files.paths()) header.text(path).uleb(0).uleb(0).uleb(0);
  header.u8(0);

  ByteWriter table;
  table.u16(4).sized(header.bytes);
  for (const FunctionCode* function : unit.functions) write_sequence(table, *function, files);
  return ByteWriter().sized(table.bytes).bytes;
}

std::string frame_table(const std::vector<UnitCode*>& units) {
  ByteWriter out;
  const std::size_t kernel_rules = write_frame_rules(out, false);
  const std::size_t function_rules = write_frame_rules(out, true);
  for (const UnitCode* unit : units) {
    for (const FunctionCode* function : unit->functions) {
      ByteWriter record;
      record.u32(function->definition.function().is_kernel ? kernel_rules : function_rules);
      out.sized(record.u64(function->address).u64(function->end() - function->address).bytes);
    }
  }
  return out.bytes;
}

}  // namespace warpstep::gdb
