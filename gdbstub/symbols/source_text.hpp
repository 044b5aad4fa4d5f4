// Source text as tokens. They tell what the compiler's debug information leaves out.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

namespace warpstep::gdb {

struct SourceToken {
  /// A name, a number, a quoted literal or an operator.
  std::string_view text;
  std::uint32_t line = 0;

  [[nodiscard]] bool is_name() const;
  [[nodiscard]] bool is_directive() const { return text.starts_with('#') && text.size() > 2; }
};

using Tokens = std::span<const SourceToken>;

enum class Language : std::uint8_t { cxx, python };

/// Leaves out comments. A line for the preprocessor is one token. It takes any bytes.
[[nodiscard]] std::vector<SourceToken> tokenize(std::string_view text, Language language);

/// The text of a token; empty outside the list.
[[nodiscard]] inline std::string_view text_at(Tokens tokens, std::size_t index) {
  return index < tokens.size() ? tokens[index].text : std::string_view();
}
[[nodiscard]] inline bool is_one_of(std::string_view text,
                                    std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}
/// The first token on or after the line.
[[nodiscard]] std::size_t first_token_of(Tokens tokens, std::uint32_t line);

}  // namespace warpstep::gdb
