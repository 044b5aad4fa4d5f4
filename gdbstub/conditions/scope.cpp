#include "gdbstub/conditions/scope.hpp"

#include <dwarf.h>

#include <algorithm>

namespace warpstep::gdb {
namespace {

/// Malformed classes may be their own bases.
constexpr unsigned kMostClassesSearched = 256;

std::optional<EntryId> find_in(const Tree& tree, EntryId scope, std::string_view name) {
  for (const EntryId child : tree[scope].children) {
    const unsigned tag = tree[child].tag;
    const bool is_open =
        tag == DW_TAG_enumeration_type || (tag == DW_TAG_namespace && tree.name(child).empty());
    if (const auto inner = is_open ? find_in(tree, child, name) : std::nullopt) return inner;
    if ((tag == DW_TAG_variable || tag == DW_TAG_enumerator) && tree.name(child) == name)
      return child;
  }
  return std::nullopt;
}

/// How many things outside functions have the name.
std::size_t count_in(const Tree& tree, EntryId scope, std::string_view name) {
  std::size_t count = 0;
  for (const EntryId child : tree[scope].children) {
    if (tree[child].tag != DW_TAG_subprogram) count += count_in(tree, child, name);
    count += tree.name(child) == name && tree[child].tag != DW_TAG_member ? 1 : 0;
  }
  return count;
}

std::optional<Member> search(const Tree& tree, EntryId type, std::string_view name,
                             unsigned& budget) {
  if (budget == 0) return std::nullopt;
  --budget;
  for (const EntryId member : tree.children(type, DW_TAG_member)) {
    if (tree.name(member) != name) continue;
    return Member{member, tree.get<std::uint64_t>(member, DW_AT_bit_size) ? std::nullopt
                                                                          : tree.offset_of(member)};
  }
  for (const EntryId part : tree[type].children) {
    const bool is_open = tree[part].tag == DW_TAG_inheritance ||
                         (tree[part].tag == DW_TAG_member && tree.name(part).empty());
    const TypeId inner = is_open ? tree.type_of(part) : std::nullopt;
    auto found = inner ? search(tree, *inner, name, budget) : std::nullopt;
    if (!found) continue;
    const auto start = tree.offset_of(part);
    found->offset = start && found->offset ? std::optional(*start + *found->offset) : std::nullopt;
    return found;
  }
  return std::nullopt;
}

}  // namespace

std::vector<EntryId> scopes_at(const FunctionCode& function, std::uint32_t statement) {
  std::vector<EntryId> scopes;
  const auto holds_statement = [&](EntryId id) {
    return std::ranges::any_of(spans_of(*function.body, (*function.tree)[id]),
                               [&](StatementRange span) { return span.holds(statement); });
  };
  for (std::optional<EntryId> scope = function.entry; scope;) {
    scopes.push_back(*scope);
    const std::vector<EntryId>& children = (*function.tree)[*scope].children;
    const auto inner = std::ranges::find_if(children, holds_statement);
    scope = inner == children.end() ? std::nullopt : std::optional(*inner);
  }
  return scopes;
}

std::optional<EntryId> find_local(const FunctionCode& function, std::uint32_t statement,
                                  std::string_view name) {
  const std::vector<EntryId> scopes = scopes_at(function, statement);
  for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
    const Tree& tree = *function.tree;
    for (const EntryId child : tree[*scope].children) {
      const unsigned tag = tree[child].tag;
      const bool is_value = tag == DW_TAG_variable || tag == DW_TAG_formal_parameter ||
                            tag == DW_TAG_template_value_parameter;
      if (is_value && tree.name(child) == name && !function.variables.repeats.contains(child))
        return child;
    }
    if (tree[*scope].tag == DW_TAG_inlined_subroutine) break;
  }
  return std::nullopt;
}

std::optional<EntryId> find_global(const Tree& tree, std::string_view name) {
  const EntryId unit = tree.info.units.front();
  return count_in(tree, unit, name) == 1 ? find_in(tree, unit, name) : std::nullopt;
}

std::optional<Member> find_member(const Tree& tree, EntryId type, std::string_view name) {
  unsigned budget = kMostClassesSearched;
  return search(tree, type, name, budget);
}

}  // namespace warpstep::gdb
