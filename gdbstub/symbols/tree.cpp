#include "gdbstub/symbols/tree.hpp"

#include <dwarf.h>

#include <algorithm>

#include "ptx/limits.hpp"

namespace warpstep::gdb {
namespace {

namespace dwarf = ptx::dwarf;

constexpr std::uint64_t kPointerSize = 8;
/// More than fit in a thread's local memory.
constexpr std::size_t kMostPointers = 1 << 16;

bool is_alias(unsigned tag) {
  return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
         tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

}  // namespace

Tree::Tree(const ptx::Module& of_module) : module(of_module), info(ptx::debug_info(of_module)) {
  for (const EntryId unit : info.units) {
    const auto producer = get<std::string_view>(unit, DW_AT_producer);
    if (producer && producer->find("Numba") != std::string_view::npos) language = Language::python;
  }
}

TypeId Tree::follow(EntryId id, std::uint16_t attribute) const {
  const auto* reference = (*this)[id].get<dwarf::Reference>(attribute);
  return reference != nullptr ? TypeId(reference->entry) : std::nullopt;
}

std::optional<EntryId> Tree::holder_of(EntryId id, std::uint16_t attribute) const {
  std::optional<EntryId> entry = id;
  for (unsigned steps = 0; entry && steps < ptx::kMaxNesting; ++steps) {
    const auto& attributes = (*this)[*entry].attributes;
    if (std::ranges::find(attributes, attribute, &dwarf::Attribute::name) != attributes.end()) {
      return entry;
    }
    const TypeId origin = follow(*entry, DW_AT_abstract_origin);
    entry = origin ? origin : follow(*entry, DW_AT_specification);
  }
  return std::nullopt;
}

std::string_view Tree::name(EntryId id) const {
  return get<std::string_view>(id, DW_AT_name).value_or("");
}

std::string_view Tree::linkage_name(EntryId id) const {
  const auto standard = get<std::string_view>(id, DW_AT_linkage_name);
  return standard ? *standard : get<std::string_view>(id, DW_AT_MIPS_linkage_name).value_or("");
}

std::vector<EntryId> Tree::children(EntryId id, unsigned tag) const {
  std::vector<EntryId> found = (*this)[id].children;
  std::erase_if(found, [&](EntryId child) { return (*this)[child].tag != tag; });
  return found;
}

std::uint32_t Tree::line(EntryId id) const {
  return static_cast<std::uint32_t>(get<std::uint64_t>(id, DW_AT_decl_line).value_or(0));
}

Tokens Tree::source(EntryId id, SourceTexts& texts) const {
  const auto file = module.files.find(get<std::uint64_t>(id, DW_AT_decl_file).value_or(0));
  return file == module.files.end() ? Tokens() : texts.tokens(file->second, language);
}

TypeId Tree::type_of(EntryId id) const {
  for (unsigned steps = 0; steps < ptx::kMaxNesting; ++steps) {
    const auto type = get<dwarf::Reference>(id, DW_AT_type);
    if (!type || (*this)[type->entry].tag == DW_TAG_unspecified_type) break;
    if (!is_alias((*this)[type->entry].tag)) return type->entry;
    id = type->entry;
  }
  return std::nullopt;
}

bool Tree::is_const(EntryId variable) const {
  if (name(variable) == "this" || classify(type_of(variable)) == TypeClass::reference) return true;
  EntryId id = variable;
  for (unsigned steps = 0; steps < ptx::kMaxNesting; ++steps) {
    const auto type = get<dwarf::Reference>(id, DW_AT_type);
    if (!type || !is_alias((*this)[type->entry].tag)) break;
    if ((*this)[type->entry].tag == DW_TAG_const_type) return true;
    id = type->entry;
  }
  return false;
}

TypeClass Tree::classify(TypeId type) const {
  if (!type) return TypeClass::other;
  switch ((*this)[*type].tag) {
    case DW_TAG_pointer_type:
      return TypeClass::pointer;
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
      return TypeClass::reference;
    case DW_TAG_array_type:
      return TypeClass::array;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
      return TypeClass::aggregate;
    case DW_TAG_enumeration_type:
      return TypeClass::signed_integer;
    case DW_TAG_base_type:
      break;
    default:
      return TypeClass::other;
  }
  const std::uint64_t encoding = get<std::uint64_t>(*type, DW_AT_encoding).value_or(0);
  if (encoding == DW_ATE_float) return TypeClass::real;
  if (encoding == DW_ATE_complex_float) return TypeClass::other;
  const bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
  return is_signed ? TypeClass::signed_integer : TypeClass::unsigned_integer;
}

std::vector<std::uint64_t> Tree::lengths(EntryId array) const {
  std::vector<std::uint64_t> found;
  for (const EntryId bounds : children(array, DW_TAG_subrange_type)) {
    const auto last = get<std::uint64_t>(bounds, DW_AT_upper_bound);
    found.push_back(get<std::uint64_t>(bounds, DW_AT_count).value_or(last ? *last + 1 : 0));
  }
  return found;
}

std::uint64_t Tree::size_of(TypeId type) const {
  std::uint64_t count = 1;
  for (unsigned steps = 0; type && steps < ptx::kMaxNesting; ++steps) {
    const TypeClass kind = classify(type);
    if (kind == TypeClass::pointer || kind == TypeClass::reference) return count * kPointerSize;
    if (kind != TypeClass::array)
      return count * get<std::uint64_t>(*type, DW_AT_byte_size).value_or(0);
    for (const std::uint64_t length : lengths(*type)) count *= length;
    type = type_of(*type);
  }
  return 0;
}

std::optional<std::uint64_t> Tree::offset_of(EntryId member) const {
  const dwarf::Entry& entry = (*this)[member];
  if (const auto* number = entry.get<std::uint64_t>(DW_AT_data_member_location)) return *number;
  const auto* expression = entry.get<dwarf::Expression>(DW_AT_data_member_location);
  if (expression == nullptr) {
    const bool is_in_union = entry.parent && (*this)[*entry.parent].tag == DW_TAG_union_type;
    return is_in_union && entry.tag == DW_TAG_member ? std::optional<std::uint64_t>(0)
                                                     : std::nullopt;
  }
  const bool is_fixed = expression->size() == 1 && expression->front().code == DW_OP_plus_uconst;
  return is_fixed ? std::optional(expression->front().first) : std::nullopt;
}

void Tree::add_pointer_offsets(TypeId type, std::uint64_t base, unsigned& visits_left,
                               unsigned depth, std::vector<std::uint64_t>& offsets) const {
  // Malformed types may contain themselves.
  if (!type || visits_left == 0 || depth == ptx::kMaxNesting) return;
  --visits_left;
  const TypeClass kind = classify(type);
  if (kind == TypeClass::pointer || kind == TypeClass::reference) offsets.push_back(base);
  if (kind == TypeClass::array) {
    const TypeId element = type_of(*type);
    const std::uint64_t step = size_of(element);
    const std::uint64_t size = step == 0 ? 0 : size_of(type);
    for (std::uint64_t at = 0; at < size; at += step) {
      const std::size_t before = offsets.size();
      add_pointer_offsets(element, base + at, visits_left, depth + 1, offsets);
      if (offsets.size() == before) break;
    }
  }
  if (kind != TypeClass::aggregate || (*this)[*type].tag == DW_TAG_union_type) return;
  for (const EntryId member : (*this)[*type].children) {
    if (const auto offset = offset_of(member)) {
      add_pointer_offsets(type_of(member), base + *offset, visits_left, depth + 1, offsets);
    }
  }
}

std::vector<std::uint64_t> Tree::pointer_offsets(TypeId type) const {
  std::vector<std::uint64_t> offsets;
  unsigned visits_left = 4 * kMostPointers;
  add_pointer_offsets(type, 0, visits_left, 0, offsets);
  std::ranges::sort(offsets);
  return offsets;
}

EntryId Tree::add(EntryId parent, unsigned tag) {
  info.entries[parent].children.push_back(size());
  info.entries.push_back({static_cast<std::uint16_t>(tag), parent});
  return size() - 1;
}

void Tree::set(EntryId id, std::uint16_t attribute, AttributeValue value, std::uint16_t form) {
  unset(id, attribute);
  info.entries[id].attributes.push_back({attribute, form, std::move(value)});
}

void Tree::set_text(EntryId id, std::uint16_t attribute, std::string text) {
  set(id, attribute, std::string_view(strings_.emplace_back(std::move(text))));
}

void Tree::set_flag(EntryId id, std::uint16_t attribute) {
  set(id, attribute, std::uint64_t{1}, DW_FORM_flag);
}

void Tree::unset(EntryId id, std::uint16_t attribute) {
  std::erase_if(info.entries[id].attributes,
                [&](const dwarf::Attribute& each) { return each.name == attribute; });
}

dwarf::Operation Tree::operation(std::string bytes) {
  const std::string_view kept = strings_.emplace_back(std::move(bytes));
  return {.code = static_cast<std::uint8_t>(kept.front()), .encoded = kept};
}

}  // namespace warpstep::gdb
