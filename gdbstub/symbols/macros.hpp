// Enough of the preprocessor to see the assignments in macros.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "gdbstub/symbols/source_text.hpp"

namespace warpstep::gdb {

/// Conditions are not evaluated: every branch is kept, and a macro with several definitions expands
/// to all of them. What a macro expands to has the line of its name.
class Macros {
 public:
  /// `include` is called with the name in each `#include "name"`. Pasted names go into `names`.
  Macros(std::function<void(std::string_view)> include, std::deque<std::string>& names)
      : include_(std::move(include)), names_(names) {}

  /// Without directives.
  [[nodiscard]] std::vector<SourceToken> expand(Tokens tokens);
  /// Takes only the directives.
  void learn(Tokens tokens);

 private:
  struct Definition {
    bool takes_arguments = false;
    std::vector<std::string_view> parameters;
    std::vector<SourceToken> body;
  };

  void obey(std::string_view directive);
  void expand_into(Tokens tokens, std::vector<SourceToken>& out);
  [[nodiscard]] std::vector<SourceToken> substitute(const Definition& definition,
                                                    const std::vector<Tokens>& arguments,
                                                    std::uint32_t line);

  std::function<void(std::string_view)> include_;
  std::deque<std::string>& names_;
  std::map<std::string_view, std::vector<Definition>> definitions_;
  /// Those being expanded, which do not expand again.
  std::vector<std::string_view> open_;
  /// Macros can multiply text without end.
  std::size_t budget_ = 1 << 20;
};

}  // namespace warpstep::gdb
