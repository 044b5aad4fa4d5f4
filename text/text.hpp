// Small helpers for reading and writing text.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpstep {

/// Nothing unless all of `text` is a number that fits.
template <class Number = std::uint64_t, class... Format>
[[nodiscard]] std::optional<Number> parse_number(std::string_view text, Format... format) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, format...);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);
[[nodiscard]] std::string join(const std::vector<std::string>& parts, std::string_view separator);
[[nodiscard]] std::string_view trimmed(std::string_view text);
[[nodiscard]] std::string_view without_byte_order_mark(std::string_view text);
[[nodiscard]] bool has_any(std::string_view text, std::initializer_list<std::string_view> marks);
/// Its first so many bytes and "...", if it is longer. No UTF-8 character is cut in two.
[[nodiscard]] std::string cut_to(std::string_view text, std::size_t size);
/// The last part of a path.
[[nodiscard]] std::string_view base_name(std::string_view path);

/// "1 block", "2 blocks".
[[nodiscard]] std::string counted(std::uint64_t count, std::string_view noun);
/// A line that a POSIX shell splits into these words.
[[nodiscard]] std::string shell_line(const std::vector<std::string>& words);

/// Sixteen hexadecimal digits that are the same on every machine.
[[nodiscard]] std::string digest_of(std::string_view bytes);

/// Ascending numbers as "0-3,7"; "none" for no numbers.
[[nodiscard]] std::string format_ranges(const std::vector<std::uint64_t>& numbers);
/// The reverse, sorted. Nothing if the text is malformed or names more than `limit` numbers.
[[nodiscard]] std::optional<std::vector<std::uint64_t>> parse_ranges(std::string_view text,
                                                                     std::size_t limit);

}  // namespace warpstep
