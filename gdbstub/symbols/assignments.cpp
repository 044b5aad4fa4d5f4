#include "gdbstub/symbols/assignments.hpp"

#include <algorithm>

namespace warpstep::gdb {
namespace {

/// A compiler may give a parameter the line of its function's name.
constexpr std::uint32_t kLinesOfParameters = 64;
/// A statement's ends are not sought further than this.
constexpr std::size_t kTokensOfStatement = 512;

bool is_assignment_operator(std::string_view text) {
  return is_one_of(text, {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="});
}

bool is_use_of(Tokens tokens, std::size_t at, std::string_view name) {
  return tokens[at].text == name && !is_one_of(text_at(tokens, at - 1), {".", "->", "::"});
}

/// The token after the block that holds the declaration. For one in brackets, as of a parameter or
/// in a `for`, it is the token after the statement that follows them.
std::size_t end_of_scope(Tokens tokens, std::size_t declaration) {
  int braces = 0;
  int brackets = 0;
  for (std::size_t at = declaration; at < tokens.size(); ++at) {
    const std::string_view text = tokens[at].text;
    brackets += static_cast<int>(text == "(") - static_cast<int>(text == ")");
    braces += static_cast<int>(text == "{") - static_cast<int>(text == "}");
    const bool ends_statement =
        brackets < 0 && braces == 0 && is_one_of(text, {"}", ";"}) &&
        !is_one_of(text_at(tokens, at + 1), {"else", "while", ",", "{", ";"});
    if (braces < 0 || ends_statement) return at + 1;
  }
  return tokens.size();
}

bool is_named_like_macro(const SourceToken& token) {
  return token.is_name() &&
         std::ranges::none_of(token.text, [](char c) { return c >= 'a' && c <= 'z'; });
}

/// It is a whole argument of a macro whose definition was not found, which may do anything with it.
bool is_macro_argument(Tokens tokens, std::size_t at) {
  if (!is_one_of(text_at(tokens, at - 1), {"(", ","})) return false;
  if (!is_one_of(text_at(tokens, at + 1), {")", ","})) return false;
  int depth = 0;
  for (std::size_t before = at; before-- > 1 && at - before < kTokensOfStatement;) {
    const std::string_view text = tokens[before].text;
    depth += static_cast<int>(text == ")") - static_cast<int>(text == "(");
    if (depth < 0) return is_named_like_macro(tokens[before - 1]);
  }
  return false;
}

/// Such a macro as a statement may assign any variable.
bool is_macro_statement(Tokens tokens, std::size_t at) {
  return is_one_of(text_at(tokens, at + 1), {"(", ";"}) && is_named_like_macro(tokens[at]) &&
         is_one_of(text_at(tokens, at - 1), {";", "{", "}", ")", "else", ":"});
}

bool is_assigned(Tokens tokens, std::size_t at) {
  std::size_t reach = 1;
  while (text_at(tokens, at - reach) == "(" && text_at(tokens, at + reach) == ")" && at > reach &&
         (!tokens[at - reach - 1].is_name() ||
          is_one_of(tokens[at - reach - 1].text, {"else", "do", "return"}))) {
    ++reach;
  }
  const std::string_view before = text_at(tokens, at - reach);
  const std::string_view after = text_at(tokens, at + reach);
  if (is_one_of(after, {"++", "--"})) return true;
  if (is_one_of(before, {"++", "--"})) return !is_one_of(after, {"[", "->", ".", "("});
  if (is_assignment_operator(after)) return before != "*";
  // An output of inline assembly: "=r"(name).
  const std::string_view constraint = text_at(tokens, at - 2);
  if (constraint.starts_with("\"=") || constraint.starts_with("\"+")) return true;
  return is_macro_argument(tokens, at);
}

Assignment assignment_at(Tokens tokens, std::size_t at, bool is_declaration) {
  const auto is_inside = [&](std::size_t index) {
    return !is_one_of(text_at(tokens, index), {";", "{", "}", ""});
  };
  std::size_t first = at;
  while (at - first < kTokensOfStatement && is_inside(first - 1)) --first;
  std::size_t last = at;
  while (last - at < kTokensOfStatement && is_inside(last + 1)) ++last;
  int brackets = 0;
  bool has_comma = false;
  bool has_choice = false;
  for (std::size_t inside = at; inside <= last; ++inside) {
    const std::string_view text = tokens[inside].text;
    brackets += static_cast<int>(text == "(") - static_cast<int>(text == ")");
    has_choice |= text == "?";
    has_comma |= brackets <= 0 && text == ",";
  }
  const auto line_of = [&](std::size_t index) {
    return index < tokens.size() ? tokens[index].line : 0;
  };
  const bool has_own_lines = line_of(first - 1) != tokens[first].line &&
                             text_at(tokens, last + 1) == ";" &&
                             line_of(last + 2) != tokens[last].line;
  return {tokens[at].line,
          tokens[first].line,
          tokens[last].line,
          is_declaration,
          has_own_lines && brackets == 0 && !has_comma && (is_declaration || at == first),
          has_choice};
}

/// It is in the list of targets that the rest of its line assigns to, or that a `for` does.
bool is_python_target(Tokens tokens, std::size_t at) {
  const std::uint32_t line = tokens[at].line;
  if (is_one_of(text_at(tokens, at + 1), {"[", "."})) return false;
  int brackets = 0;
  for (std::size_t next = at + 1; next < tokens.size() && tokens[next].line == line; ++next) {
    const std::string_view text = tokens[next].text;
    brackets += static_cast<int>(text == "[") - static_cast<int>(text == "]");
    if (brackets < 0 || next - at > kTokensOfStatement) return false;
    if (is_assignment_operator(text)) return true;
    if (text == "in") return tokens[first_token_of(tokens, line)].text == "for";
  }
  return false;
}

}  // namespace

std::optional<SourceScope> find_python_assignments(Tokens tokens, std::string_view name,
                                                   std::uint32_t first_line,
                                                   std::uint32_t last_line) {
  SourceScope scope{first_line};
  bool is_named = false;
  for (std::size_t at = first_token_of(tokens, first_line); at < tokens.size(); ++at) {
    const std::uint32_t line = tokens[at].line;
    if (line > last_line && is_one_of(tokens[at].text, {"def", "class"})) break;
    scope.last_line = line;
    if (!is_use_of(tokens, at, name)) continue;
    is_named = true;
    if (is_python_target(tokens, at)) {
      scope.assignments.push_back({line, line, line, scope.assignments.empty()});
    }
  }
  return is_named ? std::optional(scope) : std::nullopt;
}

std::optional<SourceScope> find_assignments(Tokens tokens, std::string_view name,
                                            std::uint32_t line, bool is_parameter) {
  const std::size_t limit = first_token_of(tokens, line + (is_parameter ? kLinesOfParameters : 1));
  std::size_t declaration = first_token_of(tokens, line);
  while (declaration < limit && !is_use_of(tokens, declaration, name)) ++declaration;
  if (declaration >= limit) return std::nullopt;

  // A line may declare the name more than once, and then the scope covers them all.
  std::size_t end = end_of_scope(tokens, declaration);
  for (std::size_t at = end; at < tokens.size() && tokens[at].line == line; ++at) {
    if (at >= end && is_use_of(tokens, at, name)) end = end_of_scope(tokens, at);
  }
  SourceScope scope{assignment_at(tokens, declaration, true).first_line, tokens[end - 1].line};
  if (!is_parameter && is_one_of(text_at(tokens, declaration + 1), {"=", "(", "{", ":"})) {
    scope.assignments.push_back(assignment_at(tokens, declaration, true));
  }
  for (std::size_t at = declaration + 1; at < end; ++at) {
    if (is_use_of(tokens, at, name) && is_assigned(tokens, at)) {
      scope.assignments.push_back(assignment_at(tokens, at, false));
    } else if (is_macro_statement(tokens, at)) {
      scope.assignments.push_back(assignment_at(tokens, at, false));
      scope.assignments.back().comes_last = false;
    }
  }
  return scope;
}

}  // namespace warpstep::gdb
