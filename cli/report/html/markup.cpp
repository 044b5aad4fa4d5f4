#include "cli/report/html/markup.hpp"

#include "cli/system/console.hpp"

namespace warpstep::cli::html {

std::string Markup::safe(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (c == '<' || c == '>' || c == '&' || c == '"' || c == '\'') {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    } else {
      escaped += c;
    }
  }
  return escaped;
}

std::string grouped(std::uint64_t number) {
  if (number < 1000) return std::to_string(number);
  return fmt::format("{},{:03}", grouped(number / 1000), number % 1000);
}

}  // namespace warpstep::cli::html
