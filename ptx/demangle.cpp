#include "ptx/demangle.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <numeric>
#include <vector>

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
  text = without_template_arguments(short_name(name), kLongest);
  return text.size() <= kLongest ? text : "..." + text.substr(text.size() - kLongest);
}

}  // namespace warpstep::ptx
