// What a name means at one statement.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "gdbstub/image/code_map.hpp"

namespace warpstep::gdb {

/// The function's entry, then the blocks and inlined calls around a statement, from the outside in.
[[nodiscard]] std::vector<EntryId> scopes_at(const FunctionCode& function, std::uint32_t statement);

/// A variable or template parameter of the innermost function there.
[[nodiscard]] std::optional<EntryId> find_local(const FunctionCode& function,
                                                std::uint32_t statement, std::string_view name);
/// A variable or enumerator of the global namespace, unless a nearer one may hide it.
[[nodiscard]] std::optional<EntryId> find_global(const Tree& tree, std::string_view name);

struct Member {
  EntryId entry = 0;
  /// In the whole object. Nothing for a bit field, or for one in a virtual base.
  std::optional<std::uint64_t> offset;
};
[[nodiscard]] std::optional<Member> find_member(const Tree& tree, EntryId type,
                                                std::string_view name);

}  // namespace warpstep::gdb
