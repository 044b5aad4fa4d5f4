#include <dwarf.h>

#include <map>

#include "gdbstub/image/entries.hpp"
#include "gdbstub/image/locations.hpp"
#include "ptx/demangle.hpp"

namespace warpstep::gdb {
namespace {

namespace dwarf = ptx::dwarf;

bool is_aggregate(unsigned tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/// "a::b<c::d>::e" as {"a", "b<c::d>", "e"}.
std::vector<std::string> split_scopes(std::string_view name) {
  std::vector<std::string> parts(1);
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (name[at] == '<' || name[at] == '(') ++depth;
    if (name[at] == '>' || name[at] == ')') --depth;
    if (depth == 0 && name.substr(at).starts_with("::")) {
      parts.emplace_back();
      ++at;
    } else {
      parts.back() += name[at];
    }
  }
  return parts;
}

class SourceEntries {
 public:
  SourceEntries(const UnitWriter& writer, const ptx::DebugInfo& info)
      : writer_(writer), out_(writer.out), info_(info) {
    for (FunctionCode* function : writer.unit.functions) {
      const auto found = info.subprograms.find(function->definition.index);
      if (found != info.subprograms.end()) functions_[found->second] = function;
    }
  }

  std::set<const FunctionCode*> write() {
    Locations outside(writer_.code, *writer_.unit.unit, nullptr);
    for (const std::uint32_t unit : info_.units) {
      for (const std::uint32_t child : info_.entries[unit].children) write_entry(child, outside);
    }
    std::set<const FunctionCode*> described;
    for (const auto& [entry, function] : functions_) described.insert(function);
    return described;
  }

 private:
  void write_entry(std::uint32_t index, Locations& locations) {
    const dwarf::Entry& entry = info_.entries[index];
    const std::vector<std::string> scopes = name_of(entry);
    for (std::size_t outer = 0; outer + 1 < scopes.size(); ++outer) {
      out_.open(DW_TAG_namespace).text(DW_AT_name, scopes[outer]);
    }
    out_.open(entry.tag).label(index);
    if (!scopes.empty()) out_.text(DW_AT_name, scopes.back());

    if (const auto found = functions_.find(index); found != functions_.end()) {
      FunctionCode& function = *found->second;
      Locations inside(writer_.code, *writer_.unit.unit, &function);
      out_.code({{function.address, function.end()}});
      const ptx::Function& definition = function.definition.function();
      write_linkage_name(out_, definition.name, definition.is_kernel);
      write_contents(entry, inside);
    } else {
      const std::vector<CodeRange> code = code_of(entry, locations);
      if (entry.tag == DW_TAG_inlined_subroutine && !code.empty()) {
        locations.function()->inlined_calls.emplace(code.front().begin, call_line_of(entry));
      }
      out_.code(code);
      write_contents(entry, locations);
    }
    out_.close();
    for (std::size_t outer = 1; outer < scopes.size(); ++outer) out_.close();
  }

  void write_contents(const dwarf::Entry& entry, Locations& locations) {
    // This makes gdb fetch a returned struct through `rax`, whatever its size and members.
    if (is_aggregate(entry.tag)) out_.number(DW_AT_calling_convention, DW_CC_pass_by_reference);
    for (const dwarf::Attribute& attribute : entry.attributes) {
      if (keeps(entry, attribute)) write_attribute(attribute, locations);
    }
    for (const std::uint32_t child : entry.children) write_entry(child, locations);
  }

  /// The namespaces to put around an entry, then its own name. nvcc writes no namespaces, and names
  /// what lies in one by its linkage name.
  static std::vector<std::string> name_of(const dwarf::Entry& entry) {
    const auto* name = entry.get<std::string_view>(DW_AT_name);
    if (name == nullptr) return {};
    if (!name->starts_with("_Z") || entry.tag == DW_TAG_member) return {std::string(*name)};
    if (entry.tag == DW_TAG_subprogram) return {ptx::short_name(*name)};
    if (entry.tag != DW_TAG_variable) return {ptx::demangle(*name)};
    std::vector<std::string> scopes = split_scopes(ptx::short_name(*name));
    std::erase_if(scopes, [](const std::string& scope) {
      return scope.starts_with("_INTERNAL_") || scope.starts_with("(anonymous");
    });
    return scopes;
  }

  static std::vector<CodeRange> code_of(const dwarf::Entry& entry, const Locations& locations) {
    dwarf::RangeList labels;
    if (const auto* list = entry.get<dwarf::RangeList>(DW_AT_ranges)) labels = *list;
    const auto* low = entry.get<dwarf::Address>(DW_AT_low_pc);
    const auto* high = entry.get<dwarf::Address>(DW_AT_high_pc);
    if (low != nullptr && high != nullptr) labels.push_back({*low, *high});
    std::vector<CodeRange> ranges;
    for (const dwarf::Range& pair : labels) {
      if (const auto range = locations.range(pair)) ranges.push_back(*range);
    }
    return ranges;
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
      case DW_AT_name:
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
      out_.expression(name, locations.of_variable(*expression));
    } else if (const auto* list = std::get_if<dwarf::LocationList>(&value)) {
      out_.locations(name, locations.of_variable(*list));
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
  const ptx::DebugInfo& info_;
  /// By the entry that holds the code.
  std::map<std::uint32_t, FunctionCode*> functions_;
};

}  // namespace

std::set<const FunctionCode*> write_source_entries(const UnitWriter& writer,
                                                   const ptx::DebugInfo& info) {
  return SourceEntries(writer, info).write();
}

}  // namespace warpstep::gdb
