#include "gdbstub/symbols/source_text.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "text/text.hpp"

namespace warpstep::gdb {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         (c & 0x80) != 0;
}

/// Up to the end of the line, and of the lines that backslashes join to it.
std::size_t rest_of_line(std::string_view text) {
  std::size_t end = text.find('\n');
  while (end != kNone &&
         (text.substr(0, end).ends_with('\\') || text.substr(0, end).ends_with("\\\r"))) {
    end = text.find('\n', end + 1);
  }
  return std::min(end, text.size());
}

std::size_t up_to(std::string_view text, std::string_view closing, std::size_t from) {
  const std::size_t end = text.find(closing, from);
  return end == kNone ? text.size() : end + closing.size();
}

/// The size of the blank or comment that the text starts with.
std::size_t blank_size(std::string_view text, Language language) {
  const bool is_cxx = language == Language::cxx;
  if (text.starts_with(is_cxx ? "//" : "#")) return rest_of_line(text);
  if (is_cxx && text.starts_with("/*")) return up_to(text, "*/", 2);
  return static_cast<unsigned char>(text.front()) <= ' ' ? 1 : 0;
}

std::size_t quoted_size(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != text.front() && text[end] != '\n') {
    end += text[end] == '\\' ? 2 : 1;
  }
  return std::min(end + 1, text.size());
}

std::size_t word_size(std::string_view text, bool is_number) {
  std::size_t end = 1;
  for (; end < text.size(); ++end) {
    const char c = text[end];
    const bool is_sign =
        (c == '+' || c == '-') && std::string_view("eEpP").find(text[end - 1]) != kNone;
    if (!is_letter(c) && !is_digit(c) && !(is_number && (c == '.' || c == '\'' || is_sign))) break;
  }
  return end;
}

std::size_t token_size(std::string_view text) {
  // The longer come first.
  constexpr auto kOperators =
      std::to_array<std::string_view>({"<<=", ">>=", "##", "...", "::", "->", "++", "--",
                                       "<<",  ">>",  "<=", ">=",  "==", "!=", "&&", "||",
                                       "+=",  "-=",  "*=", "/=",  "%=", "&=", "|=", "^="});
  constexpr std::size_t kLongestRawPrefix = 19;
  if (const std::size_t open =
          text.starts_with("R\"") ? text.substr(0, kLongestRawPrefix).find('(') : kNone;
      open != kNone) {
    return up_to(text, ")" + std::string(text.substr(2, open - 2)) + "\"", open);
  }
  const char first = text.front();
  if (first == '"' || first == '\'') return quoted_size(text);
  const bool is_number = is_digit(first) || (first == '.' && text.size() > 1 && is_digit(text[1]));
  if (is_number || is_letter(first)) return word_size(text, is_number);
  for (const std::string_view name : kOperators) {
    if (name.front() == first && text.starts_with(name)) return name.size();
  }
  return 1;
}

}  // namespace

bool SourceToken::is_name() const { return is_letter(text.front()); }

std::vector<SourceToken> tokenize(std::string_view text, Language language) {
  std::vector<SourceToken> tokens;
  std::uint32_t line = 1;
  for (text = without_byte_order_mark(text); !text.empty();) {
    const std::size_t blank = blank_size(text, language);
    const bool starts_line = tokens.empty() || tokens.back().line != line;
    const bool is_directive =
        blank == 0 && starts_line && text.starts_with('#') && !text.starts_with("##");
    std::size_t size = blank;
    if (blank == 0) size = is_directive ? rest_of_line(text) : token_size(text);
    const std::string_view piece = text.substr(0, size);
    if (blank == 0) tokens.push_back({piece, line});
    line += std::ranges::count(piece, '\n');
    text.remove_prefix(piece.size());
  }
  return tokens;
}

std::size_t first_token_of(Tokens tokens, std::uint32_t line) {
  return std::ranges::lower_bound(tokens, line, {}, &SourceToken::line) - tokens.begin();
}

}  // namespace warpstep::gdb
