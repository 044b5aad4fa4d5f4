// The syntax tree. Nodes lie in one array, each followed by its descendants.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace warpstep::ptx {

/// Each comment lists the node's children.
enum class Syntax : std::uint8_t {
  name,         // also with a suffix: "%tid.x"
  keyword,      // ".global"
  number,       // any numeric literal
  string,       // with its quotes
  operation,    // "+", "<<", "?", "(.u64)", ...
  opcode,       // "ld.global.u32"
  skimmed,      // a body or section with its braces, left for later
  table,        // a long list of integers in braces, too many to give each a node
  expression,   // terms and operations, in the order of the text
  parentheses,  // expression...
  brackets,     // expression...
  braces,       // expression...
  attribute,    // keyword [number | parentheses]
  count,        // number: the <5> of %r<5>
  initializer,  // expression | table
  declarator,   // name [count] brackets... [initializer]
  declaration,  // attribute... declarator...
  parameters,   // declaration...
  directive,    // keyword (name | keyword | number | string | expression)...
  function,     // attribute... [parameters] name [parameters] directive... [skimmed]
  section,      // keyword skimmed
  label,        // name [directive]
  guard,        // expression
  instruction,  // [guard] opcode keyword... expression...
  block,        // (block | label | declaration | directive | instruction)...
};

struct Node {
  std::string_view text;
  /// The number of nodes in this subtree.
  std::uint32_t size = 1;
  Syntax kind = Syntax::name;
};

using Tree = std::vector<Node>;

/// The children of a node that have not been taken yet.
class Children {
 public:
  explicit Children(const Node& parent) : next_(&parent + 1), end_(&parent + parent.size) {}

  [[nodiscard]] bool empty() const { return next_ == end_; }
  [[nodiscard]] const Node* peek() const { return empty() ? nullptr : next_; }

  /// For a child that the grammar guarantees.
  const Node& take() {
    const Node& child = *next_;
    next_ += child.size;
    return child;
  }
  const Node* take_any() { return empty() ? nullptr : &take(); }
  const Node* take_if(Syntax kind) { return !empty() && next_->kind == kind ? &take() : nullptr; }

  [[nodiscard]] std::size_t count() const {
    std::size_t total = 0;
    for (Children rest = *this; rest.take_any() != nullptr;) ++total;
    return total;
  }

 private:
  const Node* next_;
  const Node* end_;
};

/// The group that is all of an expression, if it is of this kind.
inline const Node* sole_group(const Node& expression, Syntax kind) {
  if (expression.kind != Syntax::expression) return nullptr;
  const Node* group = Children(expression).take_if(kind);
  return group != nullptr && group->size + 1 == expression.size ? group : nullptr;
}

}  // namespace warpstep::ptx
