// Bytecode for C's arithmetic, as gdb does it. Integers are held extended to 64 bits, and every
// floating value as a double.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "gdbstub/protocol/agent_expression.hpp"

namespace warpstep::gdb {

/// `what()` names the part of a condition that only gdb can evaluate.
class BeyondCompiler : public std::runtime_error {
 public:
  explicit BeyondCompiler(std::string_view part) : std::runtime_error(std::string(part)) {}
};

/// Steps that leave one value on the stack. A jump's operand is the number of steps that it skips.
struct Bytecode {
  std::vector<AgentExpression::Step> steps;

  Bytecode& add(AgentCode code, std::uint64_t operand = 0) {
    steps.push_back({code, operand});
    return *this;
  }
  Bytecode& add(const Bytecode& more) {
    steps.insert(steps.end(), more.steps.begin(), more.steps.end());
    return *this;
  }
};

struct NumberType {
  bool is_real = false;
  bool is_signed = true;
  unsigned size = 4;

  friend bool operator==(const NumberType&, const NumberType&) = default;
};

struct Number {
  Bytecode code;
  NumberType type;
};

// These throw BeyondCompiler.

[[nodiscard]] Number literal(std::string_view text);
[[nodiscard]] Number integer(std::uint64_t value, NumberType type = {});
[[nodiscard]] Number convert(Number number, NumberType type);
/// 0 or 1.
[[nodiscard]] Number truth_of(Number number);
[[nodiscard]] Number apply_prefix(std::string_view name, Number operand);
/// For `&&` and `||` too.
[[nodiscard]] Number apply_infix(std::string_view name, Number left, Number right);
[[nodiscard]] Number choose(const Number& test, const Number& first, const Number& second);

}  // namespace warpstep::gdb
