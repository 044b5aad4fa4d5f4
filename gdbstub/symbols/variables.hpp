// The source variables of one function, and of all that was inlined into it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "gdbstub/symbols/track.hpp"
#include "gdbstub/symbols/tree.hpp"

namespace warpstep::gdb {

/// One that does not stay in one place in memory.
struct RovingVariable {
  LocationTrack track;
  /// Of its type.
  std::uint64_t size = 0;
  TypeClass kind = TypeClass::other;
  /// The registers that may hold its present value for later code. An assignment must reach them.
  std::vector<std::uint32_t> copies;
  /// Those of its homes that other variables live in too, so that it cannot be assigned there.
  std::set<std::uint32_t> shared_homes;
};

struct FunctionVariables {
  std::vector<RovingVariable> roving;
  /// The index in `roving` of each entry that is there.
  std::map<EntryId, std::uint32_t> index_of;
  /// Entries that only repeat another of their scope, as Numba's do for each assignment.
  std::set<EntryId> repeats;
  /// Where variables in memory hold pointers: an index in Body::variables, and an offset in that.
  std::set<std::pair<std::uint32_t, std::uint64_t>> pointers;
  Waypoints waypoints;
  /// For each copy of a phi node, the statement whose line it takes.
  std::map<std::uint32_t, std::uint32_t> phi_lines;
};

/// The statements between two labels. Nothing if there are none, or the body lacks a label.
[[nodiscard]] std::optional<StatementRange> span_of(const ptx::Body& body,
                                                    const ptx::dwarf::Range& labels);
/// The code that an entry covers.
[[nodiscard]] std::vector<StatementRange> spans_of(const ptx::Body& body,
                                                   const ptx::dwarf::Entry& entry);

/// `function` is in Module::functions, and `entry` describes it.
[[nodiscard]] FunctionVariables find_variables(const Tree& tree, std::uint32_t function,
                                               EntryId entry, SourceTexts& texts);

}  // namespace warpstep::gdb
