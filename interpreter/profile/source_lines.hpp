// Which source lines a PTX statement counts for.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "interpreter/profile/profile.hpp"
#include "ptx/module.hpp"

namespace warpstep::profile {

/// Its file's name lives as long as the module.
struct Line {
  std::string_view file;
  std::uint32_t number = 0;

  friend auto operator<=>(const Line&, const Line&) = default;
};

/// What a statement counts for if none of its lines is the user's.
enum class Fallback : std::uint8_t { nothing, library_line, library_or_ptx_line };

class FunctionLines {
 public:
  /// Throws ptx::Error.
  FunctionLines(const ptx::Module& module, std::uint32_t function, Fallback fallback);

  /// A line is here once for each call that it was inlined through.
  [[nodiscard]] const std::vector<Line>& copies() const { return copies_; }
  /// The statement's own line and those of the inlined calls around it, from the inside out, as
  /// indices into copies(). Empty where the compiler gave it line 0.
  [[nodiscard]] std::span<const std::uint32_t> copies_of(std::size_t statement) const {
    return lists_[list_of_[statement]];
  }
  /// The line that bears the statement's costs: its innermost, or in place of line 0 a neighbour's.
  [[nodiscard]] std::optional<Line> bearer_of(std::size_t statement) const;

 private:
  class Builder;

  std::vector<Line> copies_;
  /// The first is for line 0.
  std::vector<std::vector<std::uint32_t>> lists_{{}};
  std::vector<std::uint32_t> list_of_;
};

/// For the functions that a kernel calls, given the kernel. Only a library's kernel shows the
/// library's lines, and only a kernel with no line information shows those of the PTX.
[[nodiscard]] Fallback fallback_under(const ptx::Module& module, std::uint32_t kernel);

/// The user's lines in all of the module's code, with no counts. A kernel with no line information
/// gets its first line of PTX.
[[nodiscard]] Profile lines_in(const ptx::Module& module);

}  // namespace warpstep::profile
