// Makes a compiler's entries say what gdb expects of C++.
//
// nvcc describes the C that its front end made of the program: no namespaces, bases as members, no
// member functions and no template parameters. What is lost is still in the mangled names, the
// virtual tables and the source.
#pragma once

#include <map>
#include <set>
#include <string>

#include "gdbstub/symbols/tree.hpp"

namespace warpstep::gdb {

void mend(Tree& tree, SourceTexts& texts);

// Its steps, in order.

/// The classes and enumerations by their demangled names, where those can be found, and by the
/// names that unqualified() gives.
struct TypeNames {
  std::map<std::string, EntryId> exact;
  std::multimap<std::string, EntryId> loose;
  /// Those in `exact`.
  std::set<EntryId> named;

  /// A type keeps the first name that it gets.
  void add(const std::string& demangled, EntryId type) {
    if (!named.contains(type) && exact.emplace(demangled, type).second) named.insert(type);
  }
  [[nodiscard]] TypeId find(const std::string& demangled) const;
};

/// Half and bfloat16 become the floating types that gdb knows, so that casts and arithmetic work.
void make_narrow_floats_native(Tree& tree);
/// Turns bases back from members, and learns the types' names on the way.
[[nodiscard]] TypeNames restore_bases(Tree& tree);
void declare_member_functions(Tree& tree, const TypeNames& names);
void restore_template_parameters(Tree& tree, const TypeNames& names, SourceTexts& texts);
void restore_namespaces(Tree& tree, const TypeNames& names);
void name_structured_bindings(Tree& tree, SourceTexts& texts);
/// Adds entries with no location, which the search for assignments then supplies.
void declare_lost_bools(Tree& tree, SourceTexts& texts);
/// An inlined call's blocks do not name their originals, so gdb would list each variable twice.
void link_inlined_blocks(Tree& tree);
/// A lambda's captures become variables of its body.
void expose_captures(Tree& tree);

/// The parameter `this` of a function, and the type that it points to.
[[nodiscard]] std::optional<EntryId> object_parameter(const Tree& tree, EntryId function);
[[nodiscard]] TypeId class_of(const Tree& tree, EntryId function);

}  // namespace warpstep::gdb
