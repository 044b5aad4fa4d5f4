#include "gdbstub/symbols/mending.hpp"

#include <dwarf.h>

#include <algorithm>

#include "gdbstub/symbols/names.hpp"
#include "ptx/demangle.hpp"

namespace warpstep::gdb {
namespace {

namespace dwarf = ptx::dwarf;

constexpr std::string_view kAnonymous = "(anonymous namespace)";

bool is_from_nvcc(const Tree& tree) {
  return std::ranges::any_of(tree.info.units, [&](EntryId unit) {
    return tree.get<std::string_view>(unit, DW_AT_producer).value_or("").starts_with("lgenfe");
  });
}

class Namespaces {
 public:
  Namespaces(Tree& tree, const TypeNames& names) : tree_(tree), names_(names) {}

  /// Moves an entry of a unit into its namespaces. False if a scope is a class or a function.
  bool place(EntryId entry, const std::vector<std::string>& scopes) {
    EntryId parent = tree_[entry].parent.value_or(entry);
    if (tree_[parent].tag != DW_TAG_compile_unit) return false;
    const std::span outer(scopes.begin(), scopes.end() - 1);
    std::string path;
    for (const std::string& scope : outer) {
      path += (path.empty() ? "" : "::") + scope;
      if ((scope != kAnonymous && scope != identifier_of(scope)) || names_.find(path)) return false;
    }
    for (const std::string& scope : outer) {
      const auto [found, is_new] = entries_.try_emplace({parent, scope}, tree_.size());
      if (is_new) tree_.add(parent, DW_TAG_namespace);
      parent = found->second;
      if (is_new && scope != kAnonymous) tree_.set_text(parent, DW_AT_name, scope);
    }
    if (outer.empty()) return true;
    tree_.info.entries[entry].parent = parent;
    tree_.info.entries[parent].children.push_back(entry);
    return true;
  }

  void finish() {
    for (const EntryId unit : tree_.info.units) {
      std::erase_if(tree_.info.entries[unit].children,
                    [&](EntryId child) { return tree_[child].parent != unit; });
    }
  }

 private:
  Tree& tree_;
  const TypeNames& names_;
  std::map<std::pair<EntryId, std::string>, EntryId> entries_;
};

/// The source may have `using namespace`, so the bare name stays good where it has one meaning.
void keep_bare_name(Tree& tree, const TypeNames& names, EntryId unit, EntryId type) {
  const std::string name(tree.name(type));
  if (name != identifier_of(name) || names.loose.count(name) != 1) return;
  const EntryId alias = tree.add(unit, DW_TAG_typedef);
  tree.set_text(alias, DW_AT_name, name);
  tree.set(alias, DW_AT_type, dwarf::Reference{type});
}

void expose_captures_of(Tree& tree, EntryId function) {
  const auto object = object_parameter(tree, function);
  const TypeId closure = class_of(tree, function);
  if (!object || !closure) return;
  const std::string_view name = tree.name(*closure);
  if (!name.empty() && name.find("{lambda") == std::string_view::npos) return;
  tree.set_text(*object, DW_AT_name, "__closure");
  for (const EntryId member : tree.children(*closure, DW_TAG_member)) {
    const auto offset = tree.offset_of(member);
    const auto type = tree.follow(member, DW_AT_type);
    const std::string_view captured = tree.name(member).empty() ? "this" : tree.name(member);
    const auto& own = tree[function].children;
    const bool is_hidden =
        std::ranges::any_of(own, [&](EntryId id) { return tree.name(id) == captured; });
    if (!offset || !type || is_hidden) continue;
    const EntryId variable = tree.add(function, DW_TAG_variable);
    tree.set(variable, DW_AT_name, captured);
    tree.set(variable, DW_AT_type, dwarf::Reference{*type});
    tree.set(variable, DW_AT_location,
             dwarf::Expression{{.code = kPointedToBy, .first = *object, .second = *offset}});
  }
}

}  // namespace

TypeId TypeNames::find(const std::string& demangled) const {
  if (const auto found = exact.find(demangled); found != exact.end()) return found->second;
  const std::string name = unqualified(demangled);
  if (loose.count(name) != 1) return std::nullopt;
  const EntryId type = loose.find(name)->second;
  return named.contains(type) ? std::nullopt : TypeId(type);
}

std::optional<EntryId> object_parameter(const Tree& tree, EntryId function) {
  for (const EntryId child : tree[function].children) {
    if (tree[child].tag != DW_TAG_formal_parameter) continue;
    return tree.name(child) == "this" ? std::optional(child) : std::nullopt;
  }
  return std::nullopt;
}

TypeId class_of(const Tree& tree, EntryId function) {
  const auto object = object_parameter(tree, function);
  const TypeId pointer = object ? tree.type_of(*object) : std::nullopt;
  return pointer ? tree.type_of(*pointer) : std::nullopt;
}

void make_narrow_floats_native(Tree& tree) {
  constexpr std::uint64_t kSize = 2;
  std::map<EntryId, EntryId> replacements;
  for (EntryId id = 0, count = tree.size(); id < count; ++id) {
    const std::string_view name = tree[id].tag == DW_TAG_structure_type ? tree.name(id) : "";
    if (!is_one_of(name, {"__half", "__nv_bfloat16"}) || tree.size_of(id) != kSize) continue;
    const EntryId native = tree.add(tree[id].parent.value_or(id), DW_TAG_base_type);
    tree.set_text(native, DW_AT_name, name == "__half" ? "_Float16" : "__bf16");
    tree.set(native, DW_AT_encoding, std::uint64_t{DW_ATE_float});
    tree.set(native, DW_AT_byte_size, kSize);
    const EntryId alias = replacements[id] = tree.add(tree[id].parent.value_or(id), DW_TAG_typedef);
    tree.set(alias, DW_AT_name, name);
    tree.set(alias, DW_AT_type, dwarf::Reference{native});
    tree.unset(id, DW_AT_name);
  }
  for (EntryId id = 0; id < tree.size() && !replacements.empty(); ++id) {
    const auto found = replacements.find(tree.follow(id, DW_AT_type).value_or(id));
    if (found != replacements.end() && found->first != id) {
      tree.set(id, DW_AT_type, dwarf::Reference{found->second});
    }
  }
  // gdb can look up no name in a function whose `this` is not a class.
  for (EntryId id = 0; id < tree.size() && !replacements.empty(); ++id) {
    const auto object = object_parameter(tree, id);
    if (object && tree.classify(class_of(tree, id)) == TypeClass::real) {
      tree.set_text(*object, DW_AT_name, "__this");
    }
  }
}

void restore_namespaces(Tree& tree, const TypeNames& names) {
  Namespaces namespaces(tree, names);
  for (const auto& [name, type] : names.exact) {
    const std::vector<std::string> scopes = split_scopes(name);
    const EntryId parent = tree[type].parent.value_or(type);
    const bool is_placed = namespaces.place(type, scopes);
    tree.set_text(type, DW_AT_name, scopes.back());
    if (is_placed && scopes.size() > 1) keep_bare_name(tree, names, parent, type);
  }
  for (EntryId id = 0, count = tree.size(); id < count; ++id) {
    const bool is_function = tree[id].tag == DW_TAG_subprogram;
    const std::string_view mangled = is_function ? tree.linkage_name(id) : tree.name(id);
    if (!mangled.starts_with("_Z") || tree[id].tag == DW_TAG_member) continue;
    if (!is_function && tree[id].tag != DW_TAG_variable) {
      tree.set_text(id, DW_AT_name, ptx::demangle(mangled));
      continue;
    }
    std::vector<std::string> scopes = split_scopes(ptx::short_name(mangled));
    if (!is_function) std::erase(scopes, kAnonymous);
    if (scopes.empty() || (is_function && object_parameter(tree, id))) continue;
    namespaces.place(id, scopes);
    if (!is_function || tree.name(id).starts_with("_Z"))
      tree.set_text(id, DW_AT_name, scopes.back());
  }
  namespaces.finish();
}

void link_inlined_blocks(Tree& tree) {
  // Children come after their parents.
  for (EntryId id = tree.size(); id-- > 0;) {
    const TypeId origin = tree.follow(id, DW_AT_abstract_origin);
    const TypeId block = tree[id].parent;
    const TypeId original = origin ? tree[*origin].parent : std::nullopt;
    if (!block || !original || tree.follow(*block, DW_AT_abstract_origin)) continue;
    if (tree[*block].tag == DW_TAG_lexical_block && tree[*original].tag == DW_TAG_lexical_block) {
      tree.set(*block, DW_AT_abstract_origin, dwarf::Reference{*original});
    }
  }
}

void expose_captures(Tree& tree) {
  for (EntryId id = 0, count = tree.size(); id < count; ++id) {
    const bool has_code = tree[id].get<dwarf::Address>(DW_AT_low_pc) != nullptr ||
                          tree[id].get<dwarf::RangeList>(DW_AT_ranges) != nullptr;
    if (has_code && tree.name(id).starts_with("operator()")) expose_captures_of(tree, id);
  }
}

void mend(Tree& tree, SourceTexts& texts) {
  make_narrow_floats_native(tree);
  if (is_from_nvcc(tree)) {
    const TypeNames names = restore_bases(tree);
    declare_member_functions(tree, names);
    restore_template_parameters(tree, names, texts);
    restore_namespaces(tree, names);
    name_structured_bindings(tree, texts);
    declare_lost_bools(tree, texts);
  }
  link_inlined_blocks(tree);
  expose_captures(tree);
}

}  // namespace warpstep::gdb
