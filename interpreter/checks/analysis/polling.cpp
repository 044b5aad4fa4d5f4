#include "interpreter/checks/analysis/polling.hpp"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "interpreter/checks/analysis/statements.hpp"
#include "interpreter/code/program.hpp"
#include "ptx/control_flow.hpp"

namespace warpstep::checks {
namespace {

using OperandKind = ptx::Operand::Kind;

constexpr std::uint32_t kNowhere = ~std::uint32_t{0};

/// A register, a parameter, or the memory at a register plus an offset.
using Holder = std::tuple<OperandKind, int, std::uint32_t, std::uint64_t>;

std::optional<Holder> holder_of(const ptx::Operand& operand) {
  switch (operand.kind) {
    case OperandKind::reg:
      return Holder{operand.kind, 0, operand.index, 0};
    case OperandKind::symbol:
      return Holder{operand.kind, static_cast<int>(operand.symbol.kind), operand.symbol.index, 0};
    case OperandKind::address:
      if (operand.elements[0].kind != OperandKind::reg) return holder_of(operand.elements[0]);
      return Holder{operand.kind, 0, operand.elements[0].index, operand.bits};
    default:
      return std::nullopt;
  }
}

/// All in one function that the result of a statement bears on.
class Influence {
 public:
  explicit Influence(const Origin& origin)
      : function_(*origin.function),
        body_(*origin.function->body),
        flow_(ptx::control_flow(*origin.function->definition.unit->ptx,
                                origin.function->definition.index)),
        source_(*origin.statement),
        decided_(flow_.blocks.size()),
        followed_(flow_.blocks.size()) {
    mark_results(source_);
    for (std::size_t known = 0; std::exchange(known, size()) != size();) {
      for (std::uint32_t index = 0; index < body_.instructions.size(); ++index) follow(index);
    }
  }

  [[nodiscard]] bool repeats_source() const {
    for (std::uint32_t index = 0; index < body_.instructions.size(); ++index) {
      const std::uint32_t block = flow_.block_of[index];
      if (decided_[block] && is_turn_of_source(body_.instructions[index])) return true;
    }
    return false;
  }

  [[nodiscard]] bool reaches_result() const {
    return std::any_of(marked_.begin(), marked_.end(), [](const Holder& holder) {
      return std::get<0>(holder) == OperandKind::symbol &&
             std::get<1>(holder) == static_cast<int>(ptx::Symbol::Kind::result);
    });
  }

 private:
  [[nodiscard]] std::size_t size() const { return marked_.size() + branches_; }

  /// The source itself; or its twin in a loop whose first turn the compiler or the author split
  /// off.
  [[nodiscard]] bool is_turn_of_source(const ptx::Instruction& statement) const {
    if (&statement == &source_) return true;
    const ptx::Operand* address = only_address_of(statement);
    const ptx::Operand* own = only_address_of(source_);
    return function_.effects_of(statement).effects == function_.effects_of(source_).effects &&
           address != nullptr && own != nullptr && holder_of(*address) == holder_of(*own) &&
           address->bits == own->bits &&
           is_in_cycle(flow_.block_of[&statement - body_.instructions.data()]);
  }

  [[nodiscard]] std::vector<bool> reachable_from(std::uint32_t block, std::uint32_t stop) const {
    std::vector<bool> seen(flow_.blocks.size());
    for (std::vector<std::uint32_t> open = flow_.blocks[block].successors; !open.empty();) {
      const std::uint32_t next = open.back();
      open.pop_back();
      if (seen[next] || next == stop) continue;
      seen[next] = true;
      const std::vector<std::uint32_t>& successors = flow_.blocks[next].successors;
      open.insert(open.end(), successors.begin(), successors.end());
    }
    return seen;
  }

  [[nodiscard]] bool is_in_cycle(std::uint32_t block) const {
    return reachable_from(block, kNowhere)[block];
  }

  void mark_results(const ptx::Instruction& statement) {
    const auto mark = [&](const ptx::Operand& part) {
      if (const std::optional<Holder> holder = holder_of(part)) marked_.insert(*holder);
    };
    if (const ptx::Operand* destination = destination_of(function_, statement)) {
      for_each_part(*destination, mark);
    } else if (function_.effects_of(statement).pointers == PointerFlow::stored) {
      mark(statement.operands.front());
    }
  }

  void follow(std::uint32_t index) {
    const ptx::Instruction& statement = body_.instructions[index];
    const std::uint32_t block = flow_.block_of[index];
    bool depends = false;
    const auto look = [&](const ptx::Operand& part) {
      const std::optional<Holder> holder = holder_of(part);
      depends |= holder && marked_.contains(*holder);
    };
    if (statement.guard) look(*statement.guard);
    for (const ptx::Operand& operand : statement.operands) for_each_part(operand, look);

    if (depends || decided_[block]) mark_results(statement);
    const Effects& effects = function_.effects_of(statement).effects;
    const bool is_branch =
        effects.is_branch() || effects.control == Control::ret || effects.control == Control::exit;
    if (!depends || !is_branch || followed_[block]) return;
    followed_[block] = true;
    ++branches_;
    // Where the other way only ends the thread, the reconvergence point is still decided here.
    const std::vector<std::uint32_t>& ways = flow_.blocks[block].successors;
    std::uint32_t meeting = flow_.blocks[block].reconvergence.value_or(kNowhere);
    if (std::any_of(ways.begin(), ways.end(), [&](std::uint32_t way) {
          return meeting != kNowhere && way != meeting && !reachable_from(way, kNowhere)[meeting];
        })) {
      meeting = kNowhere;
    }
    const std::vector<bool> region = reachable_from(block, meeting);
    for (std::size_t each = 0; each < region.size(); ++each) {
      if (region[each]) decided_[each] = true;
    }
  }

  const FunctionInfo& function_;
  const ptx::Body& body_;
  ptx::ControlFlow flow_;
  const ptx::Instruction& source_;
  std::set<Holder> marked_;
  /// The blocks that run or not as the value says, and those whose branch has been followed.
  std::vector<bool> decided_;
  std::vector<bool> followed_;
  std::size_t branches_ = 0;
};

}  // namespace

bool is_polling(std::span<const Origin* const> stack) {
  for (const Origin* origin : stack) {
    const Influence influence(*origin);
    if (influence.repeats_source()) return true;
    if (!influence.reaches_result()) break;
  }
  return false;
}

}  // namespace warpstep::checks
