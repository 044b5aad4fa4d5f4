// From a PTX statement to the lines that a user wrote.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "interpreter/code/instruction.hpp"

namespace warpstep {

struct SourcePlace {
  std::string file;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  /// Demangled.
  std::string function;

  friend auto operator<=>(const SourcePlace&, const SourcePlace&) = default;
};

/// The file of a host frame that names a stand-in: a library call or an operator.
inline constexpr std::string_view kStandInFile = "<stand-in>";

/// Which of a stack's frames, given innermost first, is the innermost outside library files. If
/// all are inside, it is the innermost that is more than a wrapper of an instruction.
[[nodiscard]] std::size_t user_frame(const std::vector<SourcePlace>& frames);

/// By where toolkits, kernel libraries, Python wheels and distributions put their files.
[[nodiscard]] bool is_library_file(std::string_view file);

/// The statement's source line, then the lines of the calls that the compiler inlined it through.
/// Where the compiler gave line 0, a neighbouring statement's line; with no line information, the
/// PTX line. It does not follow `origin.caller`.
[[nodiscard]] std::vector<SourcePlace> source_places(const Origin& origin);

/// The PTX line of the statement.
[[nodiscard]] SourcePlace ptx_place(const Origin& origin);

}  // namespace warpstep
