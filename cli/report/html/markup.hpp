// HTML in the making. Any string that is put into it is escaped, so users' text stays text.
#pragma once

#include <fmt/core.h>

#include <concepts>
#include <string>
#include <string_view>

namespace warpstep::cli::html {

class Markup {
 public:
  /// `pattern` is the only markup. Its `{}` take strings, numbers and other Markup.
  template <std::size_t Size, class... Values>
  Markup& add(const char (&pattern)[Size], const Values&... values) {  // NOLINT(*-avoid-c-arrays)
    text_ += fmt::format(fmt::runtime(pattern), safe(values)...);
    return *this;
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  static std::string safe(std::string_view text);
  static std::string safe(const Markup& markup) { return markup.text_; }
  static std::string safe(std::integral auto number) { return std::to_string(number); }

  std::string text_;
};

/// "12,345".
[[nodiscard]] std::string grouped(std::uint64_t number);

}  // namespace warpstep::cli::html
