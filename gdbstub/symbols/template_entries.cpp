// Gives functions entries for their template parameters.
#include <dwarf.h>

#include <algorithm>
#include <array>

#include "gdbstub/symbols/mending.hpp"
#include "gdbstub/symbols/names.hpp"
#include "gdbstub/symbols/templates.hpp"
#include "ptx/demangle.hpp"
#include "text/text.hpp"

namespace warpstep::gdb {
namespace {

namespace dwarf = ptx::dwarf;

struct Builtin {
  std::string_view name;
  unsigned encoding = 0;
  unsigned size = 0;
  /// What the demangler puts after a number of this type; it writes a cast for the others.
  std::optional<std::string_view> suffix;
};

constexpr auto kBuiltins = std::to_array<Builtin>({
    {"bool", DW_ATE_boolean, 1},
    {"char", DW_ATE_signed_char, 1},
    {"signed char", DW_ATE_signed_char, 1},
    {"unsigned char", DW_ATE_unsigned_char, 1},
    {"short", DW_ATE_signed, 2},
    {"unsigned short", DW_ATE_unsigned, 2},
    {"int", DW_ATE_signed, 4, ""},
    {"unsigned int", DW_ATE_unsigned, 4, "u"},
    {"long", DW_ATE_signed, 8, "l"},
    {"unsigned long", DW_ATE_unsigned, 8, "ul"},
    {"long long", DW_ATE_signed, 8, "ll"},
    {"unsigned long long", DW_ATE_unsigned, 8, "ull"},
    {"float", DW_ATE_float, 4},
    {"double", DW_ATE_float, 8},
});

class TemplateEntries {
 public:
  TemplateEntries(Tree& tree, const TypeNames& names) : tree_(tree), names_(names) {
    for (EntryId id = 0; id < tree.size(); ++id) {
      const bool is_narrow =
          tree[id].tag == DW_TAG_typedef && is_one_of(tree.name(id), {"__half", "__nv_bfloat16"});
      if (is_narrow) made_.emplace(tree.name(id), id);
    }
  }

  void add(EntryId function, std::string_view name, const std::string& argument) {
    const auto [type_name, value] = split_constant(argument);
    TypeId type = type_named(std::string(type_name));
    // An enumeration that no variable has is not described.
    if (!type && value) type = type_named("long");
    if (!type) return;
    const EntryId entry = tree_.add(
        function, value ? DW_TAG_template_value_parameter : DW_TAG_template_type_parameter);
    tree_.set_text(entry, DW_AT_name, std::string(name));
    tree_.set(entry, DW_AT_type, dwarf::Reference{*type});
    if (value) tree_.set(entry, DW_AT_const_value, *value, DW_FORM_sdata);
  }

 private:
  /// "16u" as {"unsigned int", 16}. A type has no value.
  static std::pair<std::string_view, std::optional<std::uint64_t>> split_constant(
      std::string_view text) {
    if (is_one_of(text, {"true", "false"})) return {"bool", text == "true"};
    const std::size_t start = text.starts_with('(') ? text.rfind(')') + 1 : 0;
    const std::size_t end = std::min(text.find_first_not_of("-0123456789", start), text.size());
    const std::string_view digits = text.substr(start, end - start);
    const bool is_negative = digits.starts_with('-');
    const auto magnitude = parse_number(digits.substr(is_negative ? 1 : 0));
    if (!magnitude) return {text, std::nullopt};
    const std::uint64_t value = is_negative ? -*magnitude : *magnitude;
    if (start != 0) return {text.substr(1, start - 2), value};
    const auto* builtin = std::ranges::find(kBuiltins, text.substr(end), &Builtin::suffix);
    return {builtin == kBuiltins.end() ? "" : builtin->name, value};
  }

  TypeId type_named(const std::string& name) {
    const auto found = made_.find(name);
    return found != made_.end() ? found->second : made_[name] = make_type(name);
  }

  TypeId make_type(const std::string& name) {
    const EntryId unit = tree_.info.units.front();
    if (const auto* builtin = std::ranges::find(kBuiltins, name, &Builtin::name);
        builtin != kBuiltins.end()) {
      const EntryId type = tree_.add(unit, DW_TAG_base_type);
      tree_.set(type, DW_AT_name, builtin->name);
      tree_.set(type, DW_AT_encoding, std::uint64_t{builtin->encoding});
      tree_.set(type, DW_AT_byte_size, std::uint64_t{builtin->size});
      return type;
    }
    constexpr auto kMakers = std::to_array<std::pair<std::string_view, unsigned>>(
        {{"*", DW_TAG_pointer_type}, {" const", DW_TAG_const_type}});
    for (const auto& [suffix, tag] : kMakers) {
      if (!name.ends_with(suffix)) continue;
      const TypeId inner = type_named(name.substr(0, name.size() - suffix.size()));
      if (!inner) return std::nullopt;
      const EntryId type = tree_.add(unit, tag);
      tree_.set(type, DW_AT_type, dwarf::Reference{*inner});
      return type;
    }
    return names_.find(name);
  }

  Tree& tree_;
  const TypeNames& names_;
  std::map<std::string, TypeId> made_;
};

}  // namespace

void restore_template_parameters(Tree& tree, const TypeNames& names, SourceTexts& texts) {
  TemplateEntries entries(tree, names);
  // A function may be inlined thousands of times.
  std::map<std::string_view, std::vector<std::pair<std::string_view, std::string>>> bindings;
  for (EntryId id = 0, count = tree.size(); id < count; ++id) {
    const bool is_function =
        tree[id].tag == DW_TAG_subprogram || tree[id].tag == DW_TAG_inlined_subroutine;
    if (!is_function || tree[id].get<dwarf::Address>(DW_AT_low_pc) == nullptr) continue;
    const auto [found, is_new] = bindings.try_emplace(tree.linkage_name(id));
    if (const std::string name = is_new ? ptx::short_name(found->first) : "";
        name.find('<') != std::string::npos) {
      found->second =
          bind_template_parameters(tree.source(id, texts), tree.line(id), split_scopes(name));
    }
    for (const auto& [name, argument] : found->second) entries.add(id, name, argument);
  }
}

}  // namespace warpstep::gdb
