// The C expressions that conditions are written in.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace warpstep::gdb {

struct Syntax {
  enum class Kind : std::uint8_t {
    /// `text` is a name or a literal.
    word,
    /// `text` is the operator: one operand for a prefix, two for an infix or `[`, three for `?`.
    operation,
    /// `text` is the member's name.
    member,
    /// `text` is the type's name.
    cast,
    /// Something that only gdb can evaluate, such as a call; `text` is where it starts.
    opaque,
  };
  Kind kind = Kind::word;
  std::string_view text;
  std::vector<Syntax> operands;
};

/// Nothing for text that is malformed, nested too deeply, or that assigns. It takes any bytes.
[[nodiscard]] std::optional<Syntax> parse_condition(std::string_view text);

}  // namespace warpstep::gdb
