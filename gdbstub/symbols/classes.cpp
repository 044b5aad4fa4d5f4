// Bases, member functions and virtual tables, from what nvcc leaves of them.
#include <dwarf.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "gdbstub/symbols/mending.hpp"
#include "gdbstub/symbols/names.hpp"
#include "ptx/demangle.hpp"
#include "ptx/limits.hpp"
#include "text/text.hpp"

namespace warpstep::gdb {
namespace {

namespace dwarf = ptx::dwarf;

constexpr std::string_view kBase = "__b_";
constexpr std::string_view kVirtualBase = "__v_";
/// A class as a base of another: without its padding and its virtual bases.
constexpr std::string_view kSubobject = "__SO__";
constexpr std::string_view kVirtualTable = "_ZTV";
constexpr std::uint64_t kEntrySize = 8;

/// The primary table of a class, as the Itanium ABI lays it out.
struct VirtualTable {
  /// The offsets of the virtual bases come first, then 0 and the type's information.
  std::vector<std::int64_t> prefix;
  /// The function of each slot; empty for a pure one.
  std::vector<std::string_view> slots;
};

VirtualTable read_table(const ptx::Module& module, const ptx::Variable& variable) {
  constexpr std::uint64_t kMostEntries = 4096;
  VirtualTable table;
  bool is_past_prefix = false;
  for (std::uint64_t at = 0; at < std::min(variable.size, kMostEntries * kEntrySize);
       at += kEntrySize) {
    std::int64_t number = 0;
    if (at < variable.initial.size()) {
      std::memcpy(&number, &variable.initial[at],
                  std::min(kEntrySize, variable.initial.size() - at));
    }
    const auto relocation = std::ranges::find(variable.relocations, at, &ptx::Relocation::offset);
    const bool is_function = relocation != variable.relocations.end() &&
                             relocation->symbol.kind == ptx::Symbol::Kind::function;
    if (!is_past_prefix) {
      is_past_prefix = number == 0 && !table.prefix.empty() && table.prefix.back() == 0;
      table.prefix.push_back(number);
    } else if (number == 0) {
      table.slots.push_back(is_function ? module.functions[relocation->symbol.index].name : "");
    } else {
      break;
    }
  }
  return table;
}

std::map<EntryId, VirtualTable> read_tables(const Tree& tree, const TypeNames& names) {
  std::map<EntryId, VirtualTable> tables;
  for (const ptx::Variable& variable : tree.module.variables) {
    if (!variable.name.starts_with(kVirtualTable)) continue;
    if (const TypeId type = names.find(demangle_type(variable.name.substr(kVirtualTable.size())))) {
      tables[*type] = read_table(tree.module, variable);
    }
  }
  return tables;
}

class NameFinder {
 public:
  explicit NameFinder(Tree& tree) : tree_(tree) {}

  TypeNames find() {
    for (EntryId id = 0; id < tree_.size(); ++id) {
      const std::string_view name = tree_.name(id);
      if (!is_named_type(id) || name.starts_with(kSubobject)) continue;
      if (name.starts_with("_Z")) learn(id, ptx::demangle(name));
      names_.loose.emplace(unqualified(ptx::demangle(name)), id);
    }
    for (EntryId id = 0; id < tree_.size(); ++id) {
      if (tree_[id].tag == DW_TAG_subprogram) learn_from_signature(id);
    }
    return std::move(names_);
  }

  /// `demangled` may be that of a typedef or of a pack's element, so the names are compared.
  static void learn(const Tree& tree, TypeNames& names, TypeId type, const std::string& demangled) {
    if (!type || demangled.find("{lambda") != std::string::npos) return;
    const std::string own = ptx::demangle(tree.name(*type));
    if (identifier_of(split_scopes(own).back()) != identifier_of(split_scopes(demangled).back()))
      return;
    names.add(demangled, *type);
  }

 private:
  [[nodiscard]] bool is_named_type(EntryId id) const {
    return (tree_.classify(id) == TypeClass::aggregate ||
            tree_[id].tag == DW_TAG_enumeration_type) &&
           !tree_.name(id).empty();
  }

  void learn(TypeId type, const std::string& demangled) {
    if (type && is_named_type(*type)) learn(tree_, names_, type, demangled);
  }

  void learn_from_signature(EntryId function) {
    const std::string_view mangled = tree_.linkage_name(function);
    if (!mangled.starts_with("_Z")) return;
    std::vector<EntryId> parameters = tree_.children(function, DW_TAG_formal_parameter);
    if (object_parameter(tree_, function)) {
      std::vector<std::string> scopes = split_scopes(ptx::short_name(mangled));
      scopes.pop_back();
      learn(class_of(tree_, function), join(scopes, "::"));
      parameters.erase(parameters.begin());
    }
    const std::vector<std::string> spelt = parameter_types(ptx::demangle(mangled));
    for (std::size_t index = 0; spelt.size() == parameters.size() && index < spelt.size();
         ++index) {
      std::string_view name = spelt[index];
      TypeId type = tree_.type_of(parameters[index]);
      if (type && (name.ends_with('*') || name.ends_with('&'))) {
        name = name.substr(0, name.find_last_not_of("*&") + 1);
        type = tree_.type_of(*type);
      }
      constexpr std::string_view kConst = " const";
      if (name.ends_with(kConst)) name.remove_suffix(kConst.size());
      learn(type, std::string(name));
    }
  }

  Tree& tree_;
  TypeNames names_;
};

void restore_base(Tree& tree, TypeNames& names, EntryId member) {
  const std::string name = demangle_type(tree.name(member).substr(kBase.size()));
  const bool is_virtual = tree.name(member).starts_with(kVirtualBase);
  TypeId type = tree.type_of(member);
  if (tree.classify(type) != TypeClass::aggregate || !type) return;
  if (!tree.name(*type).starts_with(kSubobject)) {
    NameFinder::learn(tree, names, type, name);
  } else if (const TypeId whole = names.find(name)) {
    type = whole;
  }
  names.add(name, *type);
  tree.info.entries[member].tag = DW_TAG_inheritance;
  tree.unset(member, DW_AT_name);
  tree.set(member, DW_AT_type, dwarf::Reference{*type});
  tree.set(member, DW_AT_accessibility, std::uint64_t{DW_ACCESS_public});
  if (is_virtual) tree.set(member, DW_AT_virtuality, std::uint64_t{DW_VIRTUALITY_virtual});
}

/// How far before a table's first slot it holds the offset of a virtual base.
std::optional<std::uint64_t> distance_to_offset(const Tree& tree, EntryId base,
                                                const VirtualTable* table) {
  std::vector<EntryId> bases = tree[tree[base].parent.value_or(base)].children;
  std::erase_if(bases, [&](EntryId each) {
    return tree[each].tag == DW_TAG_subprogram || !tree.get<std::uint64_t>(each, DW_AT_virtuality);
  });
  if (bases.size() == 1) return 3 * kEntrySize;
  const auto offset = static_cast<std::int64_t>(tree.offset_of(base).value_or(0));
  if (table == nullptr || offset == 0) return std::nullopt;
  const auto found = std::ranges::find(table->prefix, offset);
  return found == table->prefix.end() ? std::nullopt
                                      : std::optional((table->prefix.end() - found) * kEntrySize);
}

/// Where a virtual base lies depends on the whole object, whose table says.
void locate_virtual_base(Tree& tree, EntryId base, const VirtualTable* table) {
  const std::uint64_t distance = distance_to_offset(tree, base, table).value_or(0);
  if (distance == 0 || distance > UINT8_MAX) {
    // Better not to show it than to show other bytes.
    tree.info.entries[base].tag = DW_TAG_friend;
    return;
  }
  const std::string bytes{DW_OP_dup,   DW_OP_deref, DW_OP_const1u, static_cast<char>(distance),
                          DW_OP_minus, DW_OP_deref, DW_OP_plus};
  tree.set(base, DW_AT_data_member_location, dwarf::Expression{tree.operation(bytes)});
}

EntryId declare(Tree& tree, EntryId type, EntryId function) {
  const EntryId declaration = tree.add(type, DW_TAG_subprogram);
  tree.set(declaration, DW_AT_name, tree.name(function));
  tree.set(declaration, DW_AT_linkage_name, tree.linkage_name(function));
  tree.set_flag(declaration, DW_AT_declaration);
  if (tree.type_of(function)) {
    tree.set(declaration, DW_AT_type,
             tree.get<dwarf::Reference>(function, DW_AT_type).value_or(dwarf::Reference{}));
  }
  for (const EntryId original : tree.children(function, DW_TAG_formal_parameter)) {
    const EntryId parameter = tree.add(declaration, DW_TAG_formal_parameter);
    tree.set(parameter, DW_AT_type,
             tree.get<dwarf::Reference>(original, DW_AT_type).value_or(dwarf::Reference{}));
    const bool is_object =
        tree.name(original) == "this" || tree.get<std::uint64_t>(original, DW_AT_artificial);
    if (is_object) tree.set_flag(parameter, DW_AT_artificial);
  }
  return declaration;
}

void make_virtual(Tree& tree, EntryId declaration, std::size_t slot) {
  const std::string bytes{DW_OP_constu, static_cast<char>((slot & 0x7f) | 0x80),
                          static_cast<char>(slot >> 7)};
  tree.set(declaration, DW_AT_virtuality, std::uint64_t{DW_VIRTUALITY_virtual});
  tree.set(declaration, DW_AT_vtable_elem_location, dwarf::Expression{tree.operation(bytes)});
  tree.set(declaration, DW_AT_containing_type,
           dwarf::Reference{tree[declaration].parent.value_or(0)});
}

/// The base that shares the class's table.
TypeId primary_base(const Tree& tree, EntryId type, const std::map<EntryId, VirtualTable>& tables) {
  for (const EntryId base : tree.children(type, DW_TAG_inheritance)) {
    const TypeId found = tree.type_of(base);
    if (found && tables.contains(*found) && tree.offset_of(base) == 0) return found;
  }
  return std::nullopt;
}

void mark_virtual_functions(Tree& tree, const std::map<EntryId, VirtualTable>& tables,
                            const std::map<std::string_view, EntryId>& declarations) {
  std::set<std::pair<EntryId, std::size_t>> declared_pure;
  for (const auto& [type, table] : tables) {
    for (std::size_t slot = 0; slot < table.slots.size(); ++slot) {
      const auto found = declarations.find(table.slots[slot]);
      if (found == declarations.end() || tree[found->second].parent != type) continue;
      make_virtual(tree, found->second, slot);
      // A pure virtual function has no entry, so it borrows that of an override.
      TypeId base = primary_base(tree, type, tables);
      for (unsigned depth = 0; base && depth < ptx::kMaxNesting; ++depth) {
        const auto& slots = tables.at(*base).slots;
        if (slot < slots.size() && !slots[slot].starts_with("_Z") &&
            declared_pure.emplace(*base, slot).second) {
          const EntryId pure = declare(tree, *base, found->second);
          const EntryId pointer = tree.add(tree.info.units.front(), DW_TAG_pointer_type);
          tree.set(pointer, DW_AT_type, dwarf::Reference{*base});
          for (const EntryId parameter : tree[pure].children) {
            if (tree.get<std::uint64_t>(parameter, DW_AT_artificial))
              tree.set(parameter, DW_AT_type, dwarf::Reference{pointer});
          }
          make_virtual(tree, pure, slot);
        }
        base = primary_base(tree, *base, tables);
      }
    }
  }
}

/// gdb looks for a dynamic type only in a class that declares a virtual function.
void mark_dynamic(Tree& tree, EntryId pointer) {
  const EntryId type = tree[pointer].parent.value_or(pointer);
  tree.set_text(pointer, DW_AT_name, "_vptr");
  tree.set_flag(pointer, DW_AT_artificial);
  const EntryId token = tree.add(type, DW_TAG_subprogram);
  tree.set_text(token, DW_AT_name, "__virtual");
  tree.set_flag(token, DW_AT_declaration);
  tree.set_flag(token, DW_AT_artificial);
  make_virtual(tree, token, 0);
}

}  // namespace

TypeNames restore_bases(Tree& tree) {
  TypeNames names = NameFinder(tree).find();
  for (EntryId id = 0; id < tree.size(); ++id) {
    const std::string_view name = tree[id].tag == DW_TAG_member ? tree.name(id) : "";
    if (name.starts_with(kBase) || name.starts_with(kVirtualBase)) restore_base(tree, names, id);
  }
  for (const ptx::Variable& variable : tree.module.variables) {
    if (!variable.name.starts_with(kVirtualTable)) continue;
    const std::string name = demangle_type(variable.name.substr(kVirtualTable.size()));
    if (const TypeId type = names.find(name)) names.add(name, *type);
  }
  return names;
}

void declare_member_functions(Tree& tree, const TypeNames& names) {
  const std::map<EntryId, VirtualTable> tables = read_tables(tree, names);
  std::map<std::string_view, EntryId> declarations;
  for (EntryId id = 0, count = tree.size(); id < count; ++id) {
    const unsigned tag = tree[id].tag;
    if (tag == DW_TAG_member && tree.name(id) == "__vptr") mark_dynamic(tree, id);
    if (tag == DW_TAG_inheritance && tree.get<std::uint64_t>(id, DW_AT_virtuality)) {
      const auto table = tables.find(tree[id].parent.value_or(id));
      locate_virtual_base(tree, id, table == tables.end() ? nullptr : &table->second);
    }
    const std::string_view mangled = tag == DW_TAG_subprogram ? tree.linkage_name(id) : "";
    if (!mangled.starts_with("_Z") || declarations.contains(mangled)) continue;
    std::vector<std::string> scopes = split_scopes(ptx::short_name(mangled));
    const std::string own = std::move(scopes.back());
    scopes.pop_back();
    // gdb would run constructors and destructors to pass an argument.
    if (scopes.empty() || own.starts_with('~') ||
        (!identifier_of(own).empty() && identifier_of(own) == identifier_of(scopes.back()))) {
      continue;
    }
    const TypeId type =
        object_parameter(tree, id) ? class_of(tree, id) : names.find(join(scopes, "::"));
    if (type && tree.classify(type) == TypeClass::aggregate)
      declarations[mangled] = declare(tree, *type, id);
  }
  mark_virtual_functions(tree, tables, declarations);
}

}  // namespace warpstep::gdb
