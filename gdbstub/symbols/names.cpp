#include "gdbstub/symbols/names.hpp"

#include <algorithm>
#include <cctype>

#include "ptx/demangle.hpp"
#include "text/text.hpp"

namespace warpstep::gdb {
namespace {

constexpr std::string_view kOperator = "operator";

int nesting_of(char c) {
  return static_cast<int>(c == '<' || c == '(' || c == '{') -
         static_cast<int>(c == '>' || c == ')' || c == '}');
}

bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// The list whose opening bracket starts the text.
std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> items;
  int depth = 0;
  for (std::size_t at = 0, start = 1; at < text.size(); ++at) {
    depth += nesting_of(text[at]);
    if (depth == 0 || (depth == 1 && text[at] == ',')) {
      if (at > start) items.emplace_back(trimmed(text.substr(start, at - start)));
      start = at + 1;
    }
    if (depth == 0) break;
  }
  return items;
}

/// An operator's own name may hold brackets.
std::size_t end_of_operator(std::string_view scope) {
  if (identifier_of(scope) != kOperator) return 0;
  const std::size_t end = scope.find_first_not_of("+-*/%^&|~!=<>[],", kOperator.size());
  return std::min(end, scope.size()) + (scope.starts_with("operator()") ? 2 : 0);
}

}  // namespace

std::vector<std::string> split_scopes(std::string_view name) {
  std::vector<std::string> parts(1);
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    depth += nesting_of(name[at]);
    if (depth == 0 && name.substr(at).starts_with("::") &&
        identifier_of(parts.back()) != kOperator) {
      parts.emplace_back();
      ++at;
    } else {
      parts.back() += name[at];
    }
  }
  parts.erase(
      std::remove_if(parts.begin(), parts.end() - 1,
                     [](const std::string& part) { return part.starts_with("_INTERNAL_"); }),
      parts.end() - 1);
  return parts;
}

std::vector<std::string> template_arguments(std::string_view scope) {
  const std::size_t open = scope.find_first_of("<({", end_of_operator(scope));
  if (open == std::string_view::npos || scope[open] != '<') return {};
  return split_list(scope.substr(open));
}

std::vector<std::string> parameter_types(std::string_view function) {
  int depth = 0;
  for (std::size_t at = function.rfind(')') + 1; at-- > 0;) {
    depth += nesting_of(function[at]);
    if (depth == 0) return split_list(function.substr(at));
  }
  return {};
}

std::string_view identifier_of(std::string_view scope) {
  return scope.substr(0, std::ranges::find_if_not(scope, is_in_word) - scope.begin());
}

std::string unqualified(std::string_view type) {
  std::string result;
  while (!type.empty()) {
    std::string_view word = type.substr(0, std::max<std::size_t>(identifier_of(type).size(), 1));
    type.remove_prefix(word.size());
    if (type.starts_with("::")) {
      type.remove_prefix(2);
      continue;
    }
    if (std::isdigit(static_cast<unsigned char>(word.front())) != 0) {
      word = word.substr(0, word.find_first_of("ulUL"));
    }
    if (word != " ") result += word;
  }
  return result;
}

std::string demangle_type(std::string_view mangled) {
  constexpr std::string_view kPrefix = "vtable for ";
  const std::string name = ptx::demangle("_ZTV" + std::string(mangled));
  return name.starts_with(kPrefix) ? name.substr(kPrefix.size()) : std::string(mangled);
}

}  // namespace warpstep::gdb
