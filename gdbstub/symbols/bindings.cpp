// nvcc describes a structured binding only as its nameless object.
#include <dwarf.h>

#include <algorithm>

#include "gdbstub/symbols/mending.hpp"

namespace warpstep::gdb {
namespace {

namespace dwarf = ptx::dwarf;

/// The names in the line's `auto [a, b]`, if it has just one.
std::vector<std::string_view> bound_names(Tokens tokens, std::uint32_t line) {
  std::vector<std::string_view> names;
  for (std::size_t at = first_token_of(tokens, line); at < tokens.size() && tokens[at].line == line;
       ++at) {
    if (tokens[at].text != "auto") continue;
    std::size_t next = at + 1;
    while (is_one_of(text_at(tokens, next), {"const", "&", "&&"})) ++next;
    if (text_at(tokens, next) != "[") continue;
    if (!names.empty()) return {};
    for (; is_one_of(text_at(tokens, next), {"[", ","}); next += 2)
      names.push_back(text_at(tokens, next + 1));
  }
  return names;
}

/// The type and offset of each member or element, if there are `count` of them.
std::vector<std::pair<EntryId, std::uint64_t>> parts_of(const Tree& tree, EntryId type,
                                                        std::size_t count) {
  std::vector<std::pair<EntryId, std::uint64_t>> parts;
  if (const TypeId element = tree.type_of(type);
      element && tree.lengths(type) == std::vector<std::uint64_t>{count}) {
    for (std::size_t index = 0; index < count; ++index)
      parts.emplace_back(*element, index * tree.size_of(element));
    return parts;
  }
  const std::vector<EntryId> members = tree.children(type, DW_TAG_member);
  for (const EntryId member : members) {
    const TypeId own = tree.follow(member, DW_AT_type);
    const auto offset = tree.offset_of(member);
    if (own && offset && !tree.get<std::uint64_t>(member, DW_AT_bit_size))
      parts.emplace_back(*own, *offset);
  }
  return members.size() == count && parts.size() == count ? parts : decltype(parts){};
}

void name_parts(Tree& tree, EntryId object, const std::vector<std::string_view>& names) {
  const EntryId scope = tree[object].parent.value_or(object);
  // A class that is bound through `get` has variables of its own.
  const auto is_in_the_way = [&](EntryId other) {
    const bool is_rival =
        tree.name(other).starts_with("__T") && tree.line(other) == tree.line(object);
    return other != object && (is_rival || std::ranges::count(names, tree.name(other)) != 0);
  };
  TypeId type = tree.type_of(object);
  const bool is_reference = type && tree.classify(type) == TypeClass::reference;
  if (is_reference) type = tree.type_of(*type);
  const auto* location = tree[object].get<dwarf::Expression>(DW_AT_location);
  const bool is_in_memory =
      location != nullptr && !location->empty() && location->front().code == DW_OP_addr;
  if (!type || (!is_reference && !is_in_memory) ||
      std::ranges::any_of(tree[scope].children, is_in_the_way))
    return;
  const dwarf::Expression whole = is_in_memory ? *location : dwarf::Expression{};
  std::size_t index = 0;
  for (const auto& [part, offset] : parts_of(tree, *type, names.size())) {
    dwarf::Expression place{{.code = kPointedToBy, .first = object, .second = offset}};
    if (!is_reference) {
      place = whole;
      place.push_back({.code = DW_OP_plus_uconst, .first = offset});
    }
    const EntryId variable = tree.add(scope, DW_TAG_variable);
    tree.set_text(variable, DW_AT_name, std::string(names[index++]));
    tree.set(variable, DW_AT_type, dwarf::Reference{part});
    tree.set(variable, DW_AT_location, std::move(place));
  }
}

}  // namespace

void name_structured_bindings(Tree& tree, SourceTexts& texts) {
  for (EntryId id = 0, count = tree.size(); id < count; ++id) {
    if (tree[id].tag != DW_TAG_variable || !tree.name(id).starts_with("__T")) continue;
    const std::vector<std::string_view> names = bound_names(tree.source(id, texts), tree.line(id));
    if (!names.empty()) name_parts(tree, id, names);
  }
}

}  // namespace warpstep::gdb
