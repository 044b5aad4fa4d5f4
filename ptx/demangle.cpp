#include "ptx/demangle.hpp"

#include <cxxabi.h>

#include <cctype>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <vector>

#include "text/text.hpp"

namespace warpstep::ptx {
namespace {

/// The last `wanted` that no brackets enclose.
std::size_t find_last_outside_brackets(std::string_view text, std::string_view wanted) {
  int depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    if (text[at] == '(' || text[at] == '<' || text[at] == '{') --depth;
    if (depth == 0 && text.substr(at).starts_with(wanted)) return at;
    if (text[at] == ')' || text[at] == '>' || text[at] == '}') ++depth;
  }
  return std::string_view::npos;
}

/// Each character's depth in template arguments. The brackets themselves are outside them.
std::vector<std::size_t> template_depths(std::string_view text) {
  std::vector<std::size_t> depths(text.size());
  std::vector<std::size_t> open;
  std::vector<int> changes(text.size() + 1);
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view before = text.substr(0, at);
    const bool is_operator = before.ends_with("operator") || before.ends_with("operator<") ||
                             before.ends_with("operator>") || before.ends_with('-');
    if (text[at] == '<' && !is_operator) open.push_back(at);
    if (text[at] != '>' || is_operator || open.empty()) continue;
    ++changes[open.back() + 1];
    --changes[at];
    open.pop_back();
  }
  std::inclusive_scan(changes.begin(), changes.end() - 1, depths.begin());
  return depths;
}

/// Reads only the scopes and the name from a linkage name. The C++ library refuses one of more
/// than 1,024 characters, and those of layout libraries have several thousand.
class NameSkimmer {
 public:
  explicit NameSkimmer(std::string_view name) : rest_(name.substr(2)) {}

  /// "ns::Mainloop<...>::load<...>", as far as it is understood.
  std::string skim() {
    std::string text;
    const bool is_nested = take('N');
    take('K');
    do {
      const std::string_view part = take_identifier();
      if (part.empty()) break;
      text.append(text.empty() ? "" : "::").append(part);
      if (!take('I')) continue;
      text += "<...>";
      skip_arguments();
    } while (is_nested);
    return is_nested && rest_.starts_with("cl") ? text + "::operator()" : text;
  }

 private:
  bool take(char wanted) {
    const bool is_there = rest_.starts_with(wanted);
    rest_.remove_prefix(is_there ? 1 : 0);
    return is_there;
  }

  std::string_view take_bytes(std::size_t count) {
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  std::string_view take_digits() { return take_bytes(rest_.find_first_not_of("0123456789")); }

  std::string_view take_identifier() { return take_bytes(parse_number(take_digits()).value_or(0)); }

  void skip_arguments() {
    for (std::string open = "I"; !open.empty() && !rest_.empty();) {
      if (std::isdigit(static_cast<unsigned char>(rest_.front())) != 0) {
        const std::size_t length = parse_number(take_digits()).value_or(0);
        const bool is_value = open.back() == 'L' && rest_.starts_with('E');
        if (!is_value && !take('_')) take_bytes(length);
        continue;
      }
      const char code = take_bytes(1).front();
      if (code == 'E') open.pop_back();
      if (std::string_view("FIJLNX").find(code) != std::string_view::npos) open += code;
      // A reference to an earlier part, such as S1A_.
      if (code == 'S' || code == 'T') {
        take_bytes(rest_.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
      }
    }
  }

  std::string_view rest_;
};

}  // namespace

std::string demangle(std::string_view name) {
  std::string linkage_name(name);
  // Without this test, a variable `f` would be read as the type float.
  if (!name.starts_with("_Z")) return linkage_name;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(linkage_name.c_str(), nullptr, nullptr, nullptr), &std::free);
  return text ? text.get() : linkage_name;
}

std::string short_name(std::string_view name) {
  const std::string full = demangle(name);
  std::string_view text = full;
  constexpr std::size_t kNone = std::string_view::npos;
  const std::size_t scope = find_last_outside_brackets(text, "::");
  const std::size_t parameters = find_last_outside_brackets(text, "(");
  if (parameters == kNone || (scope != kNone && scope > parameters)) {
    return name.starts_with("_ZZ") && scope != kNone ? full.substr(scope + 2) : full;
  }
  text = text.substr(0, parameters);
  // The name of an operator may itself hold blanks and brackets.
  const std::size_t result = find_last_outside_brackets(text.substr(0, text.find("operator")), " ");
  return std::string(result == kNone ? text : text.substr(result + 1));
}

std::string without_template_arguments(std::string_view text, std::size_t limit) {
  constexpr std::size_t kDeepestKept = 3;
  std::string result(text);
  const std::vector<std::size_t> depths = template_depths(text);
  for (std::size_t dropped = kDeepestKept + 1; result.size() > limit && dropped != 0; --dropped) {
    result.clear();
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (depths[at] < dropped) {
        result += text[at];
      } else if (depths[at - 1] < dropped) {
        result += "...";
      }
    }
  }
  return result;
}

std::string brief_name(std::string_view name) {
  constexpr std::size_t kLongest = 90;
  std::string text = demangle(name);
  if (text.size() <= kLongest) return text;
  const std::string skimmed = text.starts_with("_Z") ? NameSkimmer(text).skim() : "";
  text = skimmed.empty() ? without_template_arguments(short_name(name), kLongest) : skimmed;
  return text.size() <= kLongest ? text : "..." + text.substr(text.size() - kLongest);
}

}  // namespace warpstep::ptx
