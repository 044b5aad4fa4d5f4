// gdb's bytecode for breakpoint conditions, run for all lanes of a warp at once.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "interpreter/base/lanes.hpp"

namespace warpstep::gdb {

// clang-format off
enum AgentCode : std::uint8_t {
  kAdd = 0x02, kSub, kMul, kDivSigned, kDivUnsigned, kRemSigned, kRemUnsigned,
  kShiftLeft, kShiftRightSigned, kShiftRightUnsigned,
  kLogicalNot = 0x0e, kAnd, kOr, kXor, kNot, kEqual, kLessSigned, kLessUnsigned,
  kSignExtend, kRef8, kRef16, kRef32, kRef64,
  kIfGoto = 0x20, kGoto, kConst8, kConst16, kConst32, kConst64, kRegister, kEnd,
  kDup, kPop, kZeroExtend, kSwap,
  kPick = 0x32, kRotate,
  // These are our own, and gdb never sends them. A real number is held as the bits of a double.
  kAddReal = 0x80, kSubReal, kMulReal, kDivReal, kEqualReal, kLessReal, kAtMostReal,
  kFromSigned, kFromUnsigned, kFromFloat, kFromHalf, kFromBfloat, kRoundToFloat, kTruncate,
};
// clang-format on

using LaneValues = Lanes<std::uint64_t>;

/// What an expression can see of a warp.
class AgentContext {
 public:
  AgentContext() = default;
  AgentContext(const AgentContext&) = delete;
  AgentContext& operator=(const AgentContext&) = delete;
  virtual ~AgentContext() = default;

  /// An x86-64 register, by gdb's number. It is the same for every lane.
  [[nodiscard]] virtual std::uint64_t read_register(unsigned number) const = 0;
  /// Reads `size` bytes at one address, as each of `lanes` sees it. False if any cannot.
  virtual bool load(std::uint64_t address, unsigned size, LaneMask lanes,
                    LaneValues& values) const = 0;
};

class AgentExpression {
 public:
  struct Step {
    std::uint8_t code = 0;
    /// For a jump, the index of a later step.
    std::uint64_t operand = 0;
  };

  explicit AgentExpression(std::vector<Step> steps = {}) : steps_(std::move(steps)) {}
  /// Nothing for bytecode that is malformed, or is no plain condition.
  [[nodiscard]] static std::optional<AgentExpression> decode(std::string_view bytecode);

  /// Those of `lanes` where it is not zero. A lane where it cannot be computed counts too, so that
  /// gdb gets to say why.
  [[nodiscard]] LaneMask holds(const AgentContext& context, LaneMask lanes) const;

 private:
  std::vector<Step> steps_;
};

}  // namespace warpstep::gdb
