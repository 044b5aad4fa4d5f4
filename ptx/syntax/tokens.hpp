// PTX's tokens. Each scanner returns the end of the token that starts at `at`, or `at` where none
// does. The text ends in a NUL, which no token holds, so scanners need no other bound.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ptx/syntax/source.hpp"
#include "ptx/syntax/tree.hpp"

namespace warpstep::ptx {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
constexpr bool is_name_character(char c) {
  return is_letter(c) || is_digit(c) || c == '_' || c == '$';
}

/// White space and comments.
const char* scan_blank(const char* at);
const char* scan_identifier(const char* at);
/// An identifier with any `.suffixes`.
const char* scan_name(const char* at);
const char* scan_keyword(const char* at);
const char* scan_number(const char* at);
const char* scan_string(const char* at);
const char* scan_prefix_operator(const char* at);
const char* scan_infix_operator(const char* at);
/// From an opening brace to its partner, looking at nothing but braces, comments and strings.
const char* scan_braced(const char* at);
/// The same, where any text may stand between `.source_begin` and `.source_end`.
const char* scan_source_section(const char* at);
/// `{1, 2, ...}` on one line, with many plain decimal numbers that fit in 64 bits.
const char* scan_table(const char* at);

struct Number {
  enum class Kind : std::uint8_t { s64, u64, f32, f64 };
  Kind kind = Kind::s64;
  std::uint64_t bits = 0;
};

[[nodiscard]] Number number_value(const Source& source, std::string_view token);
/// The value of a node that must be a plain integer of 32 bits; `owner` is blamed if it is null.
[[nodiscard]] std::uint32_t small_integer(const Source& source, const Node* node,
                                          const Node& owner);
/// A string token without its quotes and escapes.
[[nodiscard]] std::string string_value(std::string_view token);

}  // namespace warpstep::ptx
