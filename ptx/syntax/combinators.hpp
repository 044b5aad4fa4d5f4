// The Spirit X3 parsers that grammar.cpp is made of. They append to a flat Tree instead of
// synthesising attributes, which keeps both compiling and parsing quick. Each token skips the
// blanks before it.
#pragma once

#include <fmt/core.h>

#include <boost/spirit/home/x3/core.hpp>
#include <boost/spirit/home/x3/nonterminal.hpp>
#include <boost/spirit/home/x3/operator.hpp>

#include "ptx/limits.hpp"
#include "ptx/syntax/tokens.hpp"
#include "ptx/syntax/tree.hpp"

namespace warpstep::ptx::grammar {

namespace x3 = boost::spirit::x3;

struct State {
  const Source& source;
  Tree& tree;
  unsigned depth = 0;
};
using Context = x3::context<State, State>;

/// Adapts `bool Derived::match(const char*& at, State&)` to X3.
template <typename Derived>
struct Primitive : x3::parser<Derived> {
  using attribute_type = x3::unused_type;
  static constexpr bool has_attribute = false;

  template <typename AnyContext, typename... Unused>
  bool parse(const char*& at, const char* const& /*end*/, const AnyContext& context,
             Unused&&... /*attributes*/) const {
    return this->derived().match(at, x3::get<State>(context));
  }
};

/// A token that becomes a leaf. Where `text` is given, the token must be just that.
struct Token : Primitive<Token> {
  using Scanner = const char* (*)(const char*);
  constexpr Token(Syntax node_kind, Scanner scanner, std::string_view exactly = {})
      : kind(node_kind), scan(scanner), text(exactly) {}

  [[gnu::noinline]] bool match(const char*& at, State& state) const {
    const char* start = scan_blank(at);
    const std::string_view found(start, scan(start));
    if (found.empty() || (!text.empty() && found != text)) return false;
    state.tree.push_back({found, 1, kind});
    at = start + found.size();
    return true;
  }

  Syntax kind;
  Scanner scan;
  std::string_view text;
};

/// Punctuation, which leaves no node.
struct Mark : Primitive<Mark> {
  constexpr explicit Mark(char mark) : character(mark) {}

  [[gnu::noinline]] bool match(const char*& at, State& /*state*/) const {
    const char* start = scan_blank(at);
    if (*start != character) return false;
    at = start + 1;
    return true;
  }

  char character;
};

/// The last alternative at a point of no return: it reports what should have come.
struct Expected : Primitive<Expected> {
  constexpr explicit Expected(const char* description) : wanted(description) {}

  [[gnu::noinline]] bool match(const char*& at, State& state) const {
    const char* start = scan_blank(at);
    const std::string_view text = state.source.text();
    if (start == text.data() + text.size()) {
      state.source.fail({at, at}, fmt::format("expected {}, but the text ends here", wanted));
    }
    const char* end = std::max({start + 1, scan_name(start), scan_keyword(start)});
    state.source.fail({start, end}, fmt::format("expected {}", wanted));
  }

  const char* wanted;
};

/// Makes what its subject parses the children of one node, and drops them if it fails.
template <typename Subject>
struct Group : Primitive<Group<Subject>> {
  constexpr Group(Syntax node_kind, const Subject& inside) : kind(node_kind), subject(inside) {}

  bool match(const char*& at, State& state) const {
    Tree& tree = state.tree;
    const std::size_t index = tree.size();
    const char* const start = scan_blank(at);
    const unsigned level = is_opened_by(*start) ? 1 : 0;
    if ((state.depth += level) > kMaxNesting) {
      state.source.fail({start, 1},
                        fmt::format("nested more deeply than the limit of {}", kMaxNesting));
    }
    tree.emplace_back();
    const char* end = start;
    const char* const no_bound = nullptr;
    const bool matched = subject.parse(end, no_bound, Context(state), x3::unused, x3::unused);
    state.depth -= level;
    if (!matched) {
      tree.resize(index);
      return false;
    }
    const auto size = static_cast<std::uint32_t>(tree.size() - index);
    if (kind == Syntax::expression && size == 2 && tree.back().kind <= Syntax::number) {
      // Nearly every expression is one token, which can stand for itself.
      tree[index] = tree.back();
      tree.pop_back();
    } else {
      tree[index] = {{start, end}, size, kind};
    }
    at = end;
    return true;
  }

  /// Every recursion in the grammar passes through one of these.
  [[nodiscard]] bool is_opened_by(char mark) const {
    if (kind == Syntax::parentheses) return mark == '(';
    if (kind == Syntax::brackets) return mark == '[';
    return (kind == Syntax::braces || kind == Syntax::block) && mark == '{';
  }

  Syntax kind;
  Subject subject;
};

}  // namespace warpstep::ptx::grammar
