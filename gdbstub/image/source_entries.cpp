#include <dwarf.h>

#include <map>
#include <utility>

#include "gdbstub/image/entries.hpp"
#include "gdbstub/image/locations.hpp"

namespace warpstep::gdb {
namespace {

namespace dwarf = ptx::dwarf;

class SourceEntries {
 public:
  explicit SourceEntries(const UnitWriter& writer)
      : writer_(writer), out_(writer.out), tree_(*writer.unit.tree) {
    for (FunctionCode* function : writer.unit.functions) {
      if (function->entry) functions_[*function->entry] = function;
    }
  }

  void write() {
    Locations outside(writer_.code, *writer_.unit.unit, nullptr);
    for (const EntryId unit : tree_.info.units) {
      for (const EntryId child : tree_[unit].children) write_entry(child, outside);
    }
  }

 private:
  void write_entry(EntryId id, Locations& locations) {
    const dwarf::Entry& entry = tree_[id];
    if (current_ != nullptr && current_->variables.repeats.contains(id)) return;
    out_.open(entry.tag).label(id);
    if (const auto found = functions_.find(id); found != functions_.end()) {
      FunctionCode& function = *found->second;
      Locations inside(writer_.code, *writer_.unit.unit, &function);
      out_.code({{function.address, function.end()}});
      const ptx::Function& definition = function.definition.function();
      write_linkage_name(out_, definition.name, definition.is_kernel);
      FunctionCode* outer = std::exchange(current_, &function);
      write_contents(id, inside);
      current_ = outer;
    } else {
      if (current_ != nullptr) write_code(entry, *current_);
      if (is_member_function(id))
        out_.text(DW_AT_linkage_name, pointer_symbol(tree_.linkage_name(id)));
      write_contents(id, locations);
    }
    out_.close();
  }

  [[nodiscard]] bool is_member_function(EntryId id) const {
    return tree_[id].tag == DW_TAG_subprogram && !tree_.linkage_name(id).empty() &&
           tree_.classify(tree_[id].parent) == TypeClass::aggregate;
  }

  void write_code(const dwarf::Entry& entry, FunctionCode& function) {
    std::vector<CodeRange> code;
    for (const StatementRange span : spans_of(*function.body, entry))
      code.push_back(function.range_of(span));
    if (entry.tag == DW_TAG_inlined_subroutine && !code.empty()) {
      function.inlined_calls.emplace(code.front().begin, call_line_of(entry));
    }
    out_.code(code);
  }

  void write_contents(EntryId id, Locations& locations) {
    const dwarf::Entry& entry = tree_[id];
    // This makes gdb pass and fetch a struct through a pointer, whatever its size and members.
    if (tree_.classify(id) == TypeClass::aggregate) {
      out_.number(DW_AT_calling_convention, DW_CC_pass_by_reference);
    }
    const bool is_roving = current_ != nullptr && current_->variables.index_of.contains(id);
    for (const dwarf::Attribute& attribute : entry.attributes) {
      if (attribute.name == DW_AT_location || (is_roving && attribute.name == DW_AT_const_value)) {
        write_location(locations.of_variable(tree_, id));
      } else if (keeps(entry, attribute)) {
        write_attribute(attribute, locations);
      }
    }
    for (const EntryId child : entry.children) write_entry(child, locations);
  }

  void write_location(const Locations::Location& location) {
    if (const auto* expression = std::get_if<std::string>(&location)) {
      out_.expression(DW_AT_location, *expression);
    } else {
      out_.locations(DW_AT_location, std::get<std::vector<RangedExpression>>(location));
    }
  }

  [[nodiscard]] TableLine call_line_of(const dwarf::Entry& entry) const {
    const auto* file = entry.get<std::uint64_t>(DW_AT_call_file);
    const auto* line = entry.get<std::uint64_t>(DW_AT_call_line);
    const std::uint32_t number = file != nullptr ? writer_.files.number_of(*file) : 0;
    if (number == 0 || line == nullptr || *line == 0) return {};
    return {number, static_cast<std::uint32_t>(*line)};
  }

  static bool keeps(const dwarf::Entry& entry, const dwarf::Attribute& attribute) {
    switch (attribute.name) {
      case DW_AT_linkage_name:
      case DW_AT_MIPS_linkage_name:
      case DW_AT_low_pc:
      case DW_AT_high_pc:
      case DW_AT_sibling:
      case DW_AT_frame_base:
      case DW_AT_address_class:
      case DW_AT_calling_convention:
        return false;
      case DW_AT_external:
        // As a static, a device variable hides the host's shadow from device frames.
        return entry.tag != DW_TAG_variable;
      case DW_AT_count: {
        // An `extern __shared__` array has no bound.
        const auto* count = std::get_if<std::uint64_t>(&attribute.value);
        return count == nullptr || *count != 0;
      }
      default:
        return true;
    }
  }

  void write_attribute(const dwarf::Attribute& attribute, Locations& locations) {
    const unsigned name = attribute.name;
    const auto& value = attribute.value;
    if (const auto* number = std::get_if<std::uint64_t>(&value)) {
      write_number(attribute, *number);
    } else if (const auto* text = std::get_if<std::string_view>(&value)) {
      out_.text(name, *text);
    } else if (const auto* reference = std::get_if<dwarf::Reference>(&value)) {
      out_.reference(name, reference->entry);
    } else if (const auto* block = std::get_if<dwarf::Block>(&value)) {
      out_.block(name, block->bytes);
    } else if (const auto* expression = std::get_if<dwarf::Expression>(&value)) {
      const bool is_slot = name == DW_AT_vtable_elem_location && !expression->empty();
      out_.expression(name, is_slot ? std::string(expression->front().encoded)
                                    : locations.rewrite(*expression));
    }
  }

  void write_number(const dwarf::Attribute& attribute, std::uint64_t number) {
    if (attribute.name == DW_AT_decl_file || attribute.name == DW_AT_call_file) {
      out_.number(attribute.name, writer_.files.number_of(number));
    } else if (attribute.form == DW_FORM_flag || attribute.form == DW_FORM_flag_present) {
      if (number != 0) out_.flag(attribute.name);
    } else if (attribute.form == DW_FORM_sdata) {
      out_.signed_number(attribute.name, static_cast<std::int64_t>(number));
    } else {
      out_.number(attribute.name, number);
    }
  }

  const UnitWriter& writer_;
  DwarfWriter& out_;
  const Tree& tree_;
  /// By the entry that holds the code.
  std::map<EntryId, FunctionCode*> functions_;
  /// The one whose entries are being written.
  FunctionCode* current_ = nullptr;
};

}  // namespace

void write_source_entries(const UnitWriter& writer) { SourceEntries(writer).write(); }

}  // namespace warpstep::gdb
