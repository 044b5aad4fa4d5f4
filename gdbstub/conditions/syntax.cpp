#include "gdbstub/conditions/syntax.hpp"

#include <algorithm>
#include <array>

#include "gdbstub/symbols/source_text.hpp"

namespace warpstep::gdb {
namespace {

using Kind = Syntax::Kind;

/// This bounds the depth of the tree too.
constexpr std::size_t kMostTokens = 256;

struct Malformed {};

/// Higher binds tighter; 0 for what is no infix operator.
int precedence_of(std::string_view name) {
  constexpr auto kLevels = std::to_array<std::array<std::string_view, 4>>({{"||"},
                                                                           {"&&"},
                                                                           {"|"},
                                                                           {"^"},
                                                                           {"&"},
                                                                           {"==", "!="},
                                                                           {"<", ">", "<=", ">="},
                                                                           {"<<", ">>"},
                                                                           {"+", "-"},
                                                                           {"*", "/", "%"}});
  const auto* level = std::ranges::find_if(
      kLevels, [&](const auto& names) { return std::ranges::count(names, name) != 0; });
  return name.empty() || level == kLevels.end() ? 0 : static_cast<int>(level - kLevels.begin()) + 1;
}

class Parser {
 public:
  explicit Parser(Tokens tokens) : tokens_(tokens) {}

  Syntax whole() {
    Syntax syntax = conditional();
    if (at_ != tokens_.size()) throw Malformed{};
    return syntax;
  }

 private:
  [[nodiscard]] std::string_view peek(std::size_t ahead = 0) const {
    return text_at(tokens_, at_ + ahead);
  }
  bool accept(std::string_view text) {
    if (peek() != text) return false;
    ++at_;
    return true;
  }
  void expect(std::string_view text) {
    if (!accept(text)) throw Malformed{};
  }
  std::string_view name() {
    if (peek().empty() || !tokens_[at_].is_name()) throw Malformed{};
    return tokens_[at_++].text;
  }

  template <class... Operands>
  static Syntax make(Kind kind, std::string_view text, Operands... operands) {
    Syntax syntax{kind, text};
    (syntax.operands.push_back(std::move(operands)), ...);
    return syntax;
  }

  Syntax conditional() {
    Syntax test = infix(1);
    if (!accept("?")) return test;
    Syntax first = conditional();
    expect(":");
    return make(Kind::operation, "?", std::move(test), std::move(first), conditional());
  }

  Syntax infix(int lowest) {
    Syntax left = prefix();
    for (int level = 0; (level = precedence_of(peek())) >= lowest;) {
      const std::string_view operation = tokens_[at_++].text;
      left = make(Kind::operation, operation, std::move(left), infix(level + 1));
    }
    return left;
  }

  Syntax prefix() {
    const std::string_view first = peek();
    if (is_one_of(first, {"-", "+", "!", "~", "*", "&"})) {
      ++at_;
      return make(Kind::operation, first, prefix());
    }
    if (first == "(" && is_one_of(peek(1), {"float", "double", "int", "unsigned", "long"}) &&
        peek(2) == ")") {
      const std::string_view type = peek(1);
      at_ += 3;
      return make(Kind::cast, type, prefix());
    }
    return postfix(primary());
  }

  Syntax primary() {
    if (accept("(")) {
      Syntax inner = conditional();
      expect(")");
      return inner;
    }
    const std::string_view word = peek();
    const bool is_literal = word.find_first_of("0123456789'\"") != std::string_view::npos;
    if (word.empty() || (!is_literal && !tokens_[at_].is_name())) throw Malformed{};
    ++at_;
    return {Kind::word, word};
  }

  Syntax postfix(Syntax base) {
    while (true) {
      if (accept("[")) {
        base = make(Kind::operation, "[", std::move(base), conditional());
        expect("]");
      } else if (accept(".") || accept("->")) {
        base = make(Kind::member, name(), std::move(base));
      } else if (accept("::")) {
        name();
        base = {Kind::opaque, base.text};
      } else if (accept("(")) {
        // With a type's name in brackets before it, this may be a cast: opaque too.
        for (bool is_first = true; !accept(")"); is_first = false) {
          if (!is_first) expect(",");
          conditional();
        }
        base = {Kind::opaque, base.text};
      } else {
        return base;
      }
    }
  }

  Tokens tokens_;
  std::size_t at_ = 0;
};

}  // namespace

std::optional<Syntax> parse_condition(std::string_view text) {
  const std::vector<SourceToken> tokens = tokenize(text, Language::cxx);
  if (tokens.size() > kMostTokens) return std::nullopt;
  try {
    return Parser(tokens).whole();
  } catch (const Malformed&) {
    return std::nullopt;
  }
}

}  // namespace warpstep::gdb
