#include "gdbstub/symbols/templates.hpp"

#include <algorithm>
#include <optional>

#include "gdbstub/symbols/names.hpp"

namespace warpstep::gdb {
namespace {

using Bindings = std::vector<std::pair<std::string_view, std::string>>;

/// The items of the list whose `<` is at `open`, and the token after its end.
std::pair<std::vector<Tokens>, std::size_t> read_list(Tokens tokens, std::size_t open) {
  std::vector<Tokens> items;
  int angles = 0;
  int brackets = 0;
  for (std::size_t at = open, start = open + 1; at < tokens.size(); ++at) {
    const std::string_view text = tokens[at].text;
    brackets += static_cast<int>(text == "(") - static_cast<int>(text == ")");
    if (brackets != 0) continue;
    angles +=
        static_cast<int>(text == "<") - static_cast<int>(text == ">") - (text == ">>" ? 2 : 0);
    if (angles <= 0 || (angles == 1 && text == ",")) {
      // `>>` may end the last item's own list too.
      const std::size_t end = text == ">>" && angles == 0 ? at + 1 : at;
      if (end > start) items.push_back(tokens.subspan(start, end - start));
      start = at + 1;
    }
    if (angles <= 0) return {items, at + 1};
  }
  return {{}, tokens.size()};
}

/// What comes before a function's parameters, or before the brace of a class or a function.
class Heading {
 public:
  Heading(Tokens tokens, std::size_t end) {
    std::size_t begin = end;
    while (begin > 0 && !is_one_of(tokens[begin - 1].text, {";", "{", "}"})) --begin;
    rest_ = tokens.subspan(begin, end - begin);
    for (std::size_t at = 0; at < rest_.size(); ++at) {
      if (rest_[at].text != "template" || text_at(rest_, at + 1) != "<") continue;
      const auto [items, after] = read_list(rest_, at + 1);
      add_list(items);
      rest_ = rest_.subspan(after);
      at = -1;
    }
  }

  /// False if it does not declare or qualify that name.
  bool bind(std::string_view name, const std::vector<std::string>& arguments, bool may_declare,
            Bindings& bindings) const {
    for (std::size_t at = 0; at < rest_.size(); ++at) {
      if (rest_[at].text != name) continue;
      const bool has_pattern = text_at(rest_, at + 1) == "<" && name != "operator";
      const auto [pattern, after] =
          has_pattern ? read_list(rest_, at + 1) : std::pair(std::vector<Tokens>{}, at + 1);
      const bool qualifies = text_at(rest_, after) == "::";
      const bool declares =
          name == "operator" || is_one_of(text_at(rest_, after), {"(", ":", "final", ""});
      if (has_pattern && (qualifies || (may_declare && declares))) {
        bind_pattern(pattern, arguments, bindings);
        return true;
      }
      if (!may_declare || !declares) continue;
      for (std::size_t index = 0; index < std::min(last_list_.size(), arguments.size()); ++index) {
        if (!last_list_[index].empty()) bindings.emplace_back(last_list_[index], arguments[index]);
      }
      return true;
    }
    return false;
  }

 private:
  static bool is_pack(Tokens item) {
    return std::ranges::count(item, "...", &SourceToken::text) != 0;
  }

  void add_list(const std::vector<Tokens>& items) {
    last_list_.clear();
    for (Tokens item : items) {
      // The arguments after a pack's first cannot be told apart.
      if (is_pack(item)) break;
      item = item.first(std::ranges::find(item, "=", &SourceToken::text) - item.begin());
      const bool is_named =
          item.size() > 1 && item.back().is_name() && item[item.size() - 2].text != "::";
      last_list_.push_back(is_named ? item.back().text : "");
    }
    parameters_.insert(parameters_.end(), last_list_.begin(), last_list_.end());
  }

  /// As in a partial specialisation.
  void bind_pattern(const std::vector<Tokens>& pattern, const std::vector<std::string>& arguments,
                    Bindings& bindings) const {
    for (std::size_t index = 0; index < std::min(pattern.size(), arguments.size()); ++index) {
      Tokens item = pattern[index];
      std::string_view argument = arguments[index];
      if (is_pack(item)) break;
      for (; item.size() > 1 && item.back().text == "*" && argument.ends_with('*');
           item = item.first(item.size() - 1)) {
        argument.remove_suffix(1);
      }
      const std::size_t open = std::ranges::find(item, "<", &SourceToken::text) - item.begin();
      const std::string own = split_scopes(argument).back();
      if (item.size() == 1 && std::ranges::count(parameters_, item.front().text) != 0) {
        bindings.emplace_back(item.front().text, argument);
      } else if (open < item.size() && text_at(item, open - 1) == identifier_of(own)) {
        bind_pattern(read_list(item, open).first, template_arguments(own), bindings);
      }
    }
  }

  Tokens rest_;
  std::vector<std::string_view> parameters_;
  std::vector<std::string_view> last_list_;
};

/// The brace that opens the block around a token.
std::optional<std::size_t> enclosing_brace(Tokens tokens, std::size_t at) {
  for (int depth = 0; at-- > 0;) {
    const std::string_view text = tokens[at].text;
    if (text.size() != 1) continue;
    depth += static_cast<int>(text[0] == '}') - static_cast<int>(text[0] == '{');
    if (depth < 0) return at;
  }
  return std::nullopt;
}

}  // namespace

Bindings bind_template_parameters(Tokens tokens, std::uint32_t line,
                                  const std::vector<std::string>& scopes) {
  Bindings bindings;
  std::size_t end = first_token_of(tokens, line);
  while (end < tokens.size() && tokens[end].line == line &&
         tokens[end].text != identifier_of(scopes.back())) {
    ++end;
  }
  // A lambda has no name, but lies inside the same blocks as the start of its line.
  const bool is_named = end < tokens.size() && tokens[end].line == line;
  if (!is_named) end = first_token_of(tokens, line);
  while (is_named && end < tokens.size() && !is_one_of(tokens[end].text, {"{", ";"})) ++end;
  const Heading own(tokens, is_named ? end : 0);
  for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
    const std::vector<std::string> arguments = template_arguments(*scope);
    const std::string_view name = identifier_of(*scope);
    if (arguments.empty() || own.bind(name, arguments, scope == scopes.rbegin(), bindings))
      continue;
    while (const auto brace =
               scope != scopes.rbegin() ? enclosing_brace(tokens, end) : std::nullopt) {
      end = *brace;
      if (Heading(tokens, end).bind(name, arguments, true, bindings)) break;
    }
  }
  return bindings;
}

}  // namespace warpstep::gdb
