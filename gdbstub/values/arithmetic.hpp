// The floats that a statement has computed, and those that it computed them from.
#pragma once

#include <string>

#include "gdbstub/values/step.hpp"

namespace warpstep::gdb {

struct Float {
  double value = 0;
  /// Empty for a literal.
  std::optional<Spot> spot;
  /// Of a result: which of its operand's registers it lies in, and which of that one's elements.
  std::size_t index = 0;
  unsigned element = 0;

  /// Both are NaNs, or both are infinities.
  [[nodiscard]] bool is_odd_like(const Float& other) const;
};

// These take a step that has absorbed all of its statement.

/// The results that are not finite.
[[nodiscard]] std::vector<Float> odd_results(const Step& statement);
/// The inputs of such a result that are odd like it. If there are none, the statement made it. For
/// a matrix product they are those of any row and column.
[[nodiscard]] std::vector<Float> odd_inputs(const Step& statement, const Float& result);
/// The statement's text on one line, and on the next the values that a lane gave it.
[[nodiscard]] std::string describe(const Step& statement, unsigned lane);

/// As its type suggests, narrow floats too.
[[nodiscard]] std::string number_text(std::uint64_t bits, ptx::Type type);

}  // namespace warpstep::gdb
