// The compiler's debug entries for one unit, in a form that can be mended and asked about types.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gdbstub/symbols/source_files.hpp"
#include "ptx/debug_info.hpp"

namespace warpstep::gdb {

/// An index into DebugInfo::entries.
using EntryId = std::uint32_t;
/// Empty for void, and for what the compiler left out.
using TypeId = std::optional<EntryId>;

/// An operation of our own: the place `second` bytes into what the variable `first` points to.
inline constexpr std::uint8_t kPointedToBy = 0xff;

/// How a value of a type is held.
enum class TypeClass : std::uint8_t {
  other,
  signed_integer,
  unsigned_integer,
  real,
  pointer,
  reference,
  array,
  aggregate
};

class Tree {
 public:
  /// Throws ptx::Error.
  explicit Tree(const ptx::Module& of_module);
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;

  [[nodiscard]] const ptx::dwarf::Entry& operator[](EntryId id) const { return info.entries[id]; }
  [[nodiscard]] EntryId size() const { return static_cast<EntryId>(info.entries.size()); }
  [[nodiscard]] TypeId follow(EntryId id, std::uint16_t attribute) const;
  /// The entry's own attribute, or that of the entry which it inlines or defines.
  template <class Value>
  [[nodiscard]] std::optional<Value> get(EntryId id, std::uint16_t attribute) const {
    const std::optional<EntryId> holder = holder_of(id, attribute);
    const Value* value = holder ? (*this)[*holder].get<Value>(attribute) : nullptr;
    return value != nullptr ? std::optional(*value) : std::nullopt;
  }
  [[nodiscard]] std::string_view name(EntryId id) const;
  [[nodiscard]] std::string_view linkage_name(EntryId id) const;
  [[nodiscard]] std::vector<EntryId> children(EntryId id, unsigned tag) const;
  /// The line that declares it, or 0, and the tokens of that file.
  [[nodiscard]] std::uint32_t line(EntryId id) const;
  [[nodiscard]] Tokens source(EntryId id, SourceTexts& texts) const;

  /// The type of a variable, member or function, or that which a type is made from, without
  /// typedefs and qualifiers.
  [[nodiscard]] TypeId type_of(EntryId id) const;
  /// Nothing can assign to the variable itself.
  [[nodiscard]] bool is_const(EntryId variable) const;
  [[nodiscard]] TypeClass classify(TypeId type) const;
  /// 0 where unknown.
  [[nodiscard]] std::uint64_t size_of(TypeId type) const;
  /// Of a member or a base. Nothing for a static member or a virtual base.
  [[nodiscard]] std::optional<std::uint64_t> offset_of(EntryId member) const;
  /// An array's lengths, outermost first; 0 for one that is unknown.
  [[nodiscard]] std::vector<std::uint64_t> lengths(EntryId array) const;
  /// Where a value of the type holds pointers and references, in ascending order. What a union
  /// holds is not known.
  [[nodiscard]] std::vector<std::uint64_t> pointer_offsets(TypeId type) const;

  // These invalidate references to entries.

  EntryId add(EntryId parent, unsigned tag);
  using AttributeValue = decltype(ptx::dwarf::Attribute::value);
  void set(EntryId id, std::uint16_t attribute, AttributeValue value, std::uint16_t form = 0);
  void set_text(EntryId id, std::uint16_t attribute, std::string text);
  void set_flag(EntryId id, std::uint16_t attribute);
  void unset(EntryId id, std::uint16_t attribute);
  /// An operation that is written as these bytes.
  [[nodiscard]] ptx::dwarf::Operation operation(std::string bytes);

  const ptx::Module& module;
  ptx::DebugInfo info;
  Language language = Language::cxx;

 private:
  [[nodiscard]] std::optional<EntryId> holder_of(EntryId id, std::uint16_t attribute) const;
  void add_pointer_offsets(TypeId type, std::uint64_t base, unsigned& visits_left, unsigned depth,
                           std::vector<std::uint64_t>& offsets) const;

  std::deque<std::string> strings_;
};

}  // namespace warpstep::gdb
