#include "ptx/syntax/tokens.hpp"

#include <bit>
#include <cstring>
#include <limits>
#include <optional>

#include <algorithm>
#include "text/text.hpp"

namespace warpstep::ptx {
namespace {

const char* scan_comment(const char* at) {
  // A preprocessor's line markers; places in messages stay those of this text.
  if (at[0] == '#' && ((at[1] == ' ' && is_digit(at[2])) || std::strncmp(at, "#line ", 6) == 0)) {
    return at + std::strcspn(at, "\n");
  }
  if (at[0] != '/') return at;
  if (at[1] == '/') return at + std::strcspn(at, "\n");
  if (at[1] != '*') return at;
  // An unclosed comment runs to the end, so that nobody searches for its end twice.
  const char* close = std::strstr(at + 2, "*/");
  return close != nullptr ? close + 2 : at + std::strlen(at);
}

const char* scan_name_characters(const char* at) {
  while (is_name_character(*at)) ++at;
  return at;
}

/// The rest of a modifier such as `.shared::cta`.
const char* scan_qualified(const char* at) {
  at = scan_name_characters(at);
  while (at[0] == ':' && at[1] == ':') at = scan_name_characters(at + 2);
  return at;
}

const char* scan_one_of(const char* at, std::initializer_list<std::string_view> tokens) {
  for (const std::string_view token : tokens) {
    if (*at == token[0] && std::strncmp(at, token.data(), token.size()) == 0) {
      return at + token.size();
    }
  }
  return at;
}

/// The letter after a leading zero, in lower case.
char radix_letter(const char* token) {
  return token[0] == '0' && is_letter(token[1]) ? static_cast<char>(token[1] | 0x20) : '\0';
}

std::optional<Number> integer_value(std::string_view token) {
  const char radix = radix_letter(token.data());
  const bool marked_unsigned = token.ends_with('U') || token.ends_with('u');
  if (marked_unsigned) token.remove_suffix(1);
  int base = token.starts_with('0') ? 8 : 10;
  if (radix == 'x' || radix == 'b') {
    base = radix == 'x' ? 16 : 2;
    token.remove_prefix(2);
  }
  const auto bits = parse_number<std::uint64_t>(token, base);
  if (!bits) return std::nullopt;
  const bool is_unsigned = marked_unsigned || static_cast<std::int64_t>(*bits) < 0;
  return Number{is_unsigned ? Number::Kind::u64 : Number::Kind::s64, *bits};
}

std::optional<Number> float_value(std::string_view token) {
  const char radix = radix_letter(token.data());
  if (radix == 'f' || radix == 'd') {
    const auto bits = parse_number<std::uint64_t>(token.substr(2), 16);
    if (!bits || token.size() != (radix == 'f' ? 10 : 18)) return std::nullopt;
    return Number{radix == 'f' ? Number::Kind::f32 : Number::Kind::f64, *bits};
  }
  if (token.find_first_of(".eE") == std::string_view::npos) return std::nullopt;
  const auto value = parse_number<double>(token);
  if (!value) return std::nullopt;
  return Number{Number::Kind::f64, std::bit_cast<std::uint64_t>(*value)};
}

}  // namespace

const char* scan_blank(const char* at) {
  for (;;) {
    while (*at == ' ' || (*at >= '\t' && *at <= '\r')) ++at;
    const char* after = scan_comment(at);
    if (after == at) return at;
    at = after;
  }
}

const char* scan_identifier(const char* at) {
  if (*at == '%') return is_name_character(at[1]) ? scan_name_characters(at + 1) : at;
  return is_digit(*at) ? at : scan_name_characters(at);
}

const char* scan_name(const char* at) {
  const char* end = scan_identifier(at);
  if (end == at) return at;
  while (end[0] == '.' && is_name_character(end[1])) end = scan_qualified(end + 1);
  return end;
}

const char* scan_keyword(const char* at) {
  return at[0] == '.' && is_name_character(at[1]) ? scan_qualified(at + 1) : at;
}

const char* scan_number(const char* at) {
  if (!is_digit(at[0]) && !(at[0] == '.' && is_digit(at[1]))) return at;
  const char radix = radix_letter(at);
  const char* end = scan_name_characters(at);
  if (radix != '\0' && radix != 'e') return end;
  // In `.align 4.b8` the dot starts a keyword.
  if (end[0] == '.' && (!is_letter(end[1]) || (end[1] | 0x20) == 'e')) {
    end = scan_name_characters(end + 1);
  }
  if ((end[-1] | 0x20) == 'e' && (*end == '+' || *end == '-')) end = scan_name_characters(end + 1);
  return end;
}

const char* scan_string(const char* at) {
  if (*at != '"') return at;
  for (const char* end = at + 1; *end != '\0' && *end != '\n'; ++end) {
    if (*end == '"') return end + 1;
    if (*end == '\\' && end[1] != '\0') ++end;
  }
  return at;
}

const char* scan_prefix_operator(const char* at) {
  return scan_one_of(at, {"-", "!", "+", "~", "(.s64)", "(.u64)"});
}

const char* scan_infix_operator(const char* at) {
  if (*at == ',' || *at == ';' || (*at == '%' && is_letter(at[1]))) return at;
  return scan_one_of(at, {"+", "-", "||", "|",  "*",  "/", "%", "<<", ">>", "<=", ">=",
                          "<", ">", "==", "!=", "&&", "&", "^", "?",  ":",  "="});
}

const char* scan_braced(const char* at) {
  if (*at != '{') return at;
  std::size_t depth = 0;
  for (const char* next = at; next != nullptr; next = std::strpbrk(next, "{}/\"")) {
    if (*next == '{') ++depth;
    if (*next == '}' && --depth == 0) return next + 1;
    const char* after = *next == '"' ? scan_string(next) : scan_comment(next);
    if (after == next && *next == '"') after = next + std::strcspn(next, "\n");
    next = after == next ? next + 1 : after;
  }
  return at;
}

const char* scan_source_section(const char* at) {
  if (*at != '{') return at;
  std::size_t depth = 0;
  for (const char* next = at; next != nullptr && *next != '\0';) {
    if (*next == '{') ++depth;
    if (*next == '}' && --depth == 0) return next + 1;
    const std::string_view word(next, scan_keyword(next));
    next = word == ".source_begin" ? std::strstr(next, ".source_end")
                                   : scan_blank(next + std::max<std::size_t>(word.size(), 1));
  }
  return at;
}

const char* scan_table(const char* at) {
  constexpr std::ptrdiff_t kMostDigits = 18;
  constexpr std::ptrdiff_t kLeastLength = 256;
  if (*at != '{') return at;
  const char* next = at;
  do {
    next += next[1] == ' ' ? 2 : 1;
    const char* first = next;
    while (is_digit(*next)) ++next;
    if (next == first || next - first > (*first == '0' ? 1 : kMostDigits)) return at;
  } while (*next == ',');
  return *next == '}' && next - at >= kLeastLength ? next + 1 : at;
}

Number number_value(const Source& source, std::string_view token) {
  if (const auto integer = integer_value(token)) return *integer;
  if (const auto real = float_value(token)) return *real;
  source.fail(token, "this number is malformed, or does not fit in 64 bits");
}

std::uint32_t small_integer(const Source& source, const Node* node, const Node& owner) {
  if (node == nullptr) source.fail(owner.text, "an integer is missing here");
  const auto value = node->kind == Syntax::number ? integer_value(node->text) : std::nullopt;
  if (!value || value->bits > std::numeric_limits<std::uint32_t>::max()) {
    source.fail(node->text, "expected an integer below 2^32");
  }
  return static_cast<std::uint32_t>(value->bits);
}

std::string string_value(std::string_view token) {
  token = token.substr(1, token.size() - 2);
  std::string value;
  while (!token.empty()) {
    const bool escaped = token[0] == '\\' && token.size() > 1;
    const auto octal = escaped ? parse_number<std::uint8_t>(token.substr(1, 3), 8) : std::nullopt;
    std::size_t length = 1;
    if (octal) {
      value += static_cast<char>(*octal);
      length = std::min<std::size_t>(4, token.size());
    } else {
      // Any other backslash is part of a Windows path.
      if (escaped && (token[1] == '\\' || token[1] == '"')) length = 2;
      value += token[length - 1];
    }
    token.remove_prefix(length);
  }
  return value;
}

}  // namespace warpstep::ptx
