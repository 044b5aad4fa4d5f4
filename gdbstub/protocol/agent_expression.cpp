#include "gdbstub/protocol/agent_expression.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <map>
#include <span>

#include "interpreter/numeric/narrow_float.hpp"

namespace warpstep::gdb {
namespace {

using Word = std::uint64_t;
using Step = AgentExpression::Step;

constexpr std::size_t kMaxDepth = 24;
constexpr unsigned kWordBits = 64;

bool is_binary(std::uint8_t code) {
  return (code >= kAdd && code <= kShiftRightUnsigned) ||
         (code >= kAnd && code <= kLessUnsigned && code != kNot);
}

bool is_known(std::uint8_t code) {
  return is_binary(code) || (code >= kLogicalNot && code <= kRef64) ||
         (code >= kIfGoto && code <= kSwap) || code == kPick || code == kRotate;
}

bool is_jump(std::uint8_t code) { return code == kIfGoto || code == kGoto; }

std::size_t operand_size(std::uint8_t code) {
  if (code >= kConst8 && code <= kConst64) return std::size_t{1} << (code - kConst8);
  if (is_jump(code) || code == kRegister) return 2;
  return code == kSignExtend || code == kZeroExtend || code == kPick ? 1 : 0;
}

std::int64_t as_signed(Word value) { return static_cast<std::int64_t>(value); }

double as_real(Word value) { return std::bit_cast<double>(value); }
Word as_word(double value) { return std::bit_cast<Word>(value); }
Word as_word(bool value) { return value ? 1 : 0; }
Word from_float(Word bits) {
  return as_word(double{std::bit_cast<float>(static_cast<std::uint32_t>(bits))});
}

/// A stack entry. Most are addresses and constants that every lane shares, kept in `lanes[0]`.
struct Value {
  bool uniform;
  LaneValues lanes;

  void spread() {
    if (uniform) lanes.fill(lanes[0]);
    uniform = false;
  }
  [[nodiscard]] LaneMask nonzero() const {
    if (uniform) return lanes[0] != 0 ? kAllLanes : 0;
    LaneMask mask = 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) mask |= LaneMask{lanes[lane] != 0} << lane;
    return mask;
  }
};

/// Runs the lanes that take the same way. Where they part, a copy runs the others.
class Machine {
 public:
  // NOLINTNEXTLINE(*-member-init): only entries below depth_ are read, and this is the hot path.
  Machine(const AgentContext& context, LaneMask lanes) : context_(context), lanes_(lanes) {}

  LaneMask run(std::span<const Step> steps, std::size_t at) {
    while (at < steps.size() && lanes_ != 0) {
      const Step& step = steps[at++];
      if (step.code == kEnd && depth_ > 0) return stopping_ | (lanes_ & top().nonzero());
      if (step.code == kGoto) {
        at = step.operand;
      } else if (step.code == kIfGoto && depth_ > 0) {
        if (branch(steps, step.operand)) at = step.operand;
      } else if (!execute(step)) {
        break;
      }
    }
    return stopping_ | lanes_;
  }

 private:
  Value& top() { return stack_[depth_ - 1]; }

  bool branch(std::span<const Step> steps, std::size_t target) {
    const LaneMask taken = stack_[--depth_].nonzero() & lanes_;
    if (taken == lanes_) return true;
    if (taken != 0) {
      Machine others(context_, taken);
      others.depth_ = depth_;
      std::copy_n(stack_.begin(), depth_, others.stack_.begin());
      stopping_ |= others.run(steps, target);
      lanes_ &= ~taken;
    }
    return false;
  }

  bool execute(const Step& step) {
    if (step.code >= kConst8 && step.code <= kConst64) return push(step.operand);
    if (step.code == kRegister) return push(context_.read_register(step.operand));
    if (depth_ == 0) return false;
    if (step.code >= kFromSigned) return convert(step.code);
    if (step.code >= kAddReal) return depth_ >= 2 && binary_real(step.code);
    if (is_binary(step.code)) return depth_ >= 2 && binary(step.code);
    if (step.code >= kRef8 && step.code <= kRef64) return load(1U << (step.code - kRef8));
    const unsigned spare = kWordBits - std::clamp<unsigned>(step.operand, 1, kWordBits);
    switch (step.code) {
      case kLogicalNot:
        return map([](Word a) { return a == 0; });
      case kNot:
        return map(std::bit_not<>());
      case kSignExtend:
        return map([spare](Word a) { return as_signed(a << spare) >> spare; });
      case kZeroExtend:
        return map([spare](Word a) { return a << spare >> spare; });
      default:
        return rearrange(step);
    }
  }

  bool rearrange(const Step& step) {
    if (step.code == kPop) {
      --depth_;
    } else if (step.code == kDup || step.code == kPick) {
      if (step.operand >= depth_ || depth_ == kMaxDepth) return false;
      stack_[depth_] = stack_[depth_ - 1 - step.operand];
      ++depth_;
    } else {
      const std::size_t count = step.code == kSwap ? 2 : 3;
      if (depth_ < count) return false;
      std::rotate(&top() + 1 - count, &top(), &top() + 1);
    }
    return true;
  }

  bool binary(std::uint8_t code) {
    switch (code) {
      case kAdd:
        return zip(std::plus<>());
      case kSub:
        return zip(std::minus<>());
      case kMul:
        return zip(std::multiplies<>());
      case kAnd:
        return zip(std::bit_and<>());
      case kOr:
        return zip(std::bit_or<>());
      case kXor:
        return zip(std::bit_xor<>());
      case kEqual:
        return zip(std::equal_to<>());
      case kLessUnsigned:
        return zip(std::less<>());
      case kLessSigned:
        return zip([](Word a, Word b) { return as_signed(a) < as_signed(b); });
      case kShiftLeft:
        return zip([](Word a, Word b) { return a << (b % kWordBits); });
      case kShiftRightUnsigned:
        return zip([](Word a, Word b) { return a >> (b % kWordBits); });
      case kShiftRightSigned:
        return zip([](Word a, Word b) { return as_signed(a) >> (b % kWordBits); });
      default:
        return divide(code);
    }
  }

  bool binary_real(std::uint8_t code) {
    const auto in_doubles = [this](auto function) {
      return zip([function](Word a, Word b) { return as_word(function(as_real(a), as_real(b))); });
    };
    switch (code) {
      case kAddReal:
        return in_doubles(std::plus<>());
      case kSubReal:
        return in_doubles(std::minus<>());
      case kMulReal:
        return in_doubles(std::multiplies<>());
      case kDivReal:
        return in_doubles(std::divides<>());
      case kEqualReal:
        return in_doubles(std::equal_to<>());
      case kLessReal:
        return in_doubles(std::less<>());
      default:
        return in_doubles(std::less_equal<>());
    }
  }

  bool convert(std::uint8_t code) {
    switch (code) {
      case kFromSigned:
        return map([](Word a) { return as_word(static_cast<double>(as_signed(a))); });
      case kFromUnsigned:
        return map([](Word a) { return as_word(static_cast<double>(a)); });
      case kFromFloat:
        return map(from_float);
      case kFromHalf:
        return map([](Word a) {
          return as_word(double{numeric::widen(numeric::kF16, static_cast<std::uint32_t>(a))});
        });
      case kFromBfloat:
        return map([](Word a) { return from_float(a << 16); });
      case kRoundToFloat:
        return map([](Word a) { return as_word(double{static_cast<float>(as_real(a))}); });
      default:
        return map([](Word a) { return static_cast<Word>(std::llrint(std::trunc(as_real(a)))); });
    }
  }

  bool divide(std::uint8_t code) {
    const LaneMask defined = top().nonzero();
    stopping_ |= lanes_ & ~defined;
    lanes_ &= defined;
    return zip([code](Word a, Word b) -> Word {
      if (b == 0) return 0;
      if (code == kDivUnsigned) return a / b;
      if (code == kRemUnsigned) return a % b;
      if (as_signed(b) == -1) return code == kDivSigned ? -a : 0;
      return code == kDivSigned ? as_signed(a) / as_signed(b) : as_signed(a) % as_signed(b);
    });
  }

  bool push(Word value) {
    if (depth_ == kMaxDepth) return false;
    ++depth_;
    top().uniform = true;
    top().lanes[0] = value;
    return true;
  }

  template <class Function>
  bool map(Function function) {
    Value& value = top();
    if (value.uniform) {
      value.lanes[0] = function(value.lanes[0]);
    } else {
      for (Word& cell : value.lanes) cell = function(cell);
    }
    return true;
  }

  template <class Function>
  bool zip(Function function) {
    const Value& right = stack_[--depth_];
    if (right.uniform)
      return map([&function, b = right.lanes[0]](Word a) { return function(a, b); });
    Value& left = top();
    left.spread();
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      left.lanes[lane] = function(left.lanes[lane], right.lanes[lane]);
    }
    return true;
  }

  bool load(unsigned size) {
    Value& value = top();
    LaneValues loaded{};
    if (!value.uniform || !context_.load(value.lanes[0], size, lanes_, loaded)) {
      value.spread();
      for (const unsigned lane : EachLane{lanes_}) {
        if (context_.load(value.lanes[lane], size, lane_bit(lane), loaded)) continue;
        stopping_ |= lane_bit(lane);
        lanes_ &= ~lane_bit(lane);
      }
    }
    value = {false, loaded};
    return true;
  }

  const AgentContext& context_;
  LaneMask lanes_;
  /// Lanes that have already been found to stop.
  LaneMask stopping_ = 0;
  std::size_t depth_ = 0;
  std::array<Value, kMaxDepth> stack_;
};

}  // namespace

std::optional<AgentExpression> AgentExpression::decode(std::string_view bytecode) {
  AgentExpression expression;
  std::map<Word, std::size_t> step_at;
  for (std::size_t at = 0; at < bytecode.size();) {
    step_at[at] = expression.steps_.size();
    Step step{static_cast<std::uint8_t>(bytecode[at++])};
    const std::size_t size = operand_size(step.code);
    if (!is_known(step.code) || size > bytecode.size() - at) return std::nullopt;
    for (const char byte : bytecode.substr(at, size)) {
      step.operand = step.operand << 8 | static_cast<std::uint8_t>(byte);
    }
    at += size;
    // Conditions only jump forwards, so every evaluation ends.
    if (is_jump(step.code) && step.operand < at) return std::nullopt;
    expression.steps_.push_back(step);
  }
  for (Step& step : expression.steps_) {
    if (!is_jump(step.code)) continue;
    const auto target = step_at.find(step.operand);
    if (target == step_at.end()) return std::nullopt;
    step.operand = target->second;
  }
  return expression;
}

LaneMask AgentExpression::holds(const AgentContext& context, LaneMask lanes) const {
  return Machine(context, lanes).run(steps_, 0);
}

}  // namespace warpstep::gdb
