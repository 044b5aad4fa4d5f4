#include "gdbstub/symbols/macros.hpp"

#include <algorithm>
#include <tuple>

namespace warpstep::gdb {
namespace {

constexpr std::size_t kMostNested = 16;

/// The arguments in the brackets that open at `open`, and the token after them.
std::pair<std::vector<Tokens>, std::size_t> read_arguments(Tokens tokens, std::size_t open) {
  std::vector<Tokens> arguments;
  int depth = 0;
  for (std::size_t at = open, start = open + 1; at < tokens.size(); ++at) {
    const std::string_view text = tokens[at].text;
    depth += static_cast<int>(text == "(") - static_cast<int>(text == ")");
    if (depth == 0 || (depth == 1 && text == ",")) {
      arguments.push_back(tokens.subspan(start, at - start));
      start = at + 1;
    }
    if (depth == 0) return {arguments, at + 1};
  }
  return {arguments, tokens.size()};
}

}  // namespace

void Macros::obey(std::string_view directive) {
  std::vector<SourceToken> words = tokenize(directive.substr(1), Language::cxx);
  std::erase_if(words, [](const SourceToken& word) { return word.text == "\\"; });
  const std::string_view verb = text_at(words, 0);
  const std::string_view name = text_at(words, 1);
  if (verb == "include" && name.size() > 2 && name.starts_with('"'))
    include_(name.substr(1, name.size() - 2));
  if (verb == "undef") definitions_.erase(name);
  if (verb != "define" || name.empty()) return;
  Definition definition{text_at(words, 2) == "(" &&
                        words[2].text.data() == name.data() + name.size()};
  std::size_t body = 2;
  if (definition.takes_arguments) {
    const auto [parameters, after] = read_arguments(words, body);
    for (const Tokens parameter : parameters) {
      definition.parameters.push_back(text_at(parameter, 0) == "..." ? "__VA_ARGS__"
                                                                     : text_at(parameter, 0));
    }
    body = after;
  }
  definition.body.assign(words.begin() + static_cast<std::ptrdiff_t>(body), words.end());
  definitions_[name].push_back(std::move(definition));
}

std::vector<SourceToken> Macros::substitute(const Definition& definition,
                                            const std::vector<Tokens>& arguments,
                                            std::uint32_t line) {
  std::vector<SourceToken> result;
  for (std::size_t at = 0; at < definition.body.size() && result.size() < budget_; ++at) {
    const SourceToken& token = definition.body[at];
    if (token.text == "##") continue;
    const std::size_t index =
        std::ranges::find(definition.parameters, token.text) - definition.parameters.begin();
    Tokens pieces(&token, 1);
    if (index < definition.parameters.size())
      pieces = index < arguments.size() ? arguments[index] : Tokens();
    if (token.text == "__VA_ARGS__" && index < arguments.size()) {
      pieces = {arguments[index].data(), arguments.back().data() + arguments.back().size()};
    }
    if (text_at(definition.body, at - 1) == "##" && !result.empty() && !pieces.empty()) {
      result.back().text =
          names_.emplace_back(std::string(result.back().text).append(pieces.front().text));
      budget_ -= std::min(budget_, names_.back().size());
      pieces = pieces.subspan(1);
    }
    for (const SourceToken& piece : pieces) result.push_back({piece.text, line});
  }
  budget_ -= std::min(budget_, result.size() + 1);
  return result;
}

void Macros::expand_into(Tokens tokens, std::vector<SourceToken>& out) {
  for (std::size_t at = 0; at < tokens.size();) {
    const SourceToken& token = tokens[at++];
    if (token.is_directive()) {
      if (open_.empty()) obey(token.text);
      continue;
    }
    const auto found = definitions_.find(token.text);
    const bool takes_arguments =
        found != definitions_.end() && found->second.back().takes_arguments;
    if (found == definitions_.end() || budget_ == 0 || open_.size() == kMostNested ||
        std::ranges::count(open_, token.text) != 0 ||
        (takes_arguments && text_at(tokens, at) != "(")) {
      out.push_back(token);
      continue;
    }
    std::vector<Tokens> arguments;
    if (takes_arguments) std::tie(arguments, at) = read_arguments(tokens, at);
    open_.push_back(token.text);
    for (const Definition& definition : found->second)
      expand_into(substitute(definition, arguments, token.line), out);
    open_.pop_back();
  }
}

std::vector<SourceToken> Macros::expand(Tokens tokens) {
  std::vector<SourceToken> out;
  expand_into(tokens, out);
  return out;
}

void Macros::learn(Tokens tokens) {
  for (const SourceToken& token : tokens) {
    if (token.is_directive()) obey(token.text);
  }
}

}  // namespace warpstep::gdb
