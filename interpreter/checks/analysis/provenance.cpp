#include "interpreter/checks/analysis/provenance.hpp"

#include <algorithm>
#include <utility>

#include "interpreter/checks/analysis/statements.hpp"

namespace warpstep::checks {
namespace {

using Sort = Lineage::Kind;
using OperandKind = ptx::Operand::Kind;
using Registers = std::vector<Lineage>;

constexpr Lineage kNumber{Sort::number};
constexpr Lineage kUnknown{Sort::unknown};

Lineage either(const Lineage& a, const Lineage& b) {
  if (a.kind == Sort::unset) return b;
  return b.kind == Sort::unset || a == b ? a : kUnknown;
}

Lineage sum(const Lineage& a, const Lineage& b) {
  if (a.kind == Sort::unset || b.kind == Sort::unset) return {};
  if (a.kind == Sort::number) return b;
  return b.kind == Sort::number ? a : kUnknown;
}

Lineage lineage_of(const ptx::Operand& operand, const Registers& registers) {
  if (operand.kind == OperandKind::reg) return registers[operand.index];
  return operand.kind == OperandKind::symbol ? Lineage{Sort::symbol, operand.symbol} : kNumber;
}

bool names(const ptx::Operand* address, ptx::Symbol::Kind kind) {
  return address != nullptr && address->elements[0].kind == OperandKind::symbol &&
         address->elements[0].symbol.kind == kind;
}

/// What a statement gives to one of its result registers.
class StatementLineage {
 public:
  StatementLineage(const FunctionInfo& function, const Registers& registers,
                   const ptx::Instruction& statement)
      : function_(function), body_(*function.body), registers_(registers), statement_(statement) {}

  [[nodiscard]] Lineage result(std::uint32_t reg) const {
    const bool is_wide = ptx::size_of(body_.registers[reg].type) == 8;
    if (statement_.operands[0].kind != OperandKind::reg) return is_wide ? kUnknown : kNumber;
    switch (function_.effects_of(statement_).pointers) {
      case PointerFlow::loaded:
        return loaded();
      case PointerFlow::copied:
      case PointerFlow::to_shared:
        return source(1);
      case PointerFlow::converted:
        return converted(is_wide);
      case PointerFlow::sum:
        return added();
      case PointerFlow::difference:
        return source(2).kind <= Sort::number ? sum(source(1), source(2)) : kUnknown;
      case PointerFlow::addend:
        return source(3);
      case PointerFlow::selected:
        return either(source(1), source(2));
      case PointerFlow::scaled:
        return other(false);
      default:
        return other(is_wide);
    }
  }

 private:
  [[nodiscard]] const ptx::Operand& operand(std::size_t index) const {
    return statement_.operands[std::min(index, statement_.operands.size() - 1)];
  }
  [[nodiscard]] Lineage source(std::size_t index) const {
    return lineage_of(operand(index), registers_);
  }

  [[nodiscard]] Lineage loaded() const {
    const ptx::Operand* address = only_address_of(statement_);
    if (!names(address, ptx::Symbol::Kind::parameter)) return kUnknown;
    return {Sort::parameter, address->elements[0].symbol,
            address->bits + address->elements[0].bits};
  }

  /// A shared address fits in 32 bits. Any other parameter that is cut so is taken for a number.
  [[nodiscard]] Lineage converted(bool is_wide) const {
    const bool is_shared =
        &statement_ != body_.instructions.data() &&
        function_.effects_of(*(&statement_ - 1)).pointers == PointerFlow::to_shared;
    return is_wide || is_shared || source(1).kind <= Sort::symbol ? source(1) : kNumber;
  }

  /// The compiler takes a local variable's address by adding a constant to the frame's.
  [[nodiscard]] Lineage added() const {
    const Lineage base = source(1);
    const bool is_frame = base.kind == Sort::symbol &&
                          base.symbol.kind == ptx::Symbol::Kind::body_variable &&
                          body_.variables[base.symbol.index].space == ptx::Space::local;
    if (is_frame && operand(2).kind == OperandKind::integer) {
      return {Sort::member, base.symbol, operand(2).bits};
    }
    return sum(base, source(2));
  }

  /// A number, unless an address may have gone into it.
  [[nodiscard]] Lineage other(bool may_be_address) const {
    for (std::size_t index = 1; index < statement_.operands.size(); ++index) {
      const Sort kind = source(index).kind;
      if (kind == Sort::symbol || kind == Sort::member) return kUnknown;
      if (may_be_address && (kind > Sort::member || !operand(index).elements.empty())) {
        return kUnknown;
      }
    }
    return kNumber;
  }

  const FunctionInfo& function_;
  const ptx::Body& body_;
  const Registers& registers_;
  const ptx::Instruction& statement_;
};

Registers analyse(const FunctionInfo& function) {
  const ptx::Body& body = *function.body;
  Registers registers(body.registers.size());
  for (const ptx::Variable& parameter : function.definition.function().parameters) {
    if (parameter.reg) registers[*parameter.reg] = kUnknown;
  }
  for (bool changed = true; std::exchange(changed, false);) {
    for (const ptx::Instruction& statement : body.instructions) {
      const ptx::Operand* destination = destination_of(function, statement);
      if (destination == nullptr) continue;
      for_each_part(*destination, [&](const ptx::Operand& part) {
        if (part.kind != OperandKind::reg) return;
        Lineage& known = registers[part.index];
        const Lineage now =
            either(known, StatementLineage(function, registers, statement).result(part.index));
        changed |= std::exchange(known, now) != now;
      });
    }
  }
  return registers;
}

}  // namespace

const Registers& ProvenanceAnalysis::registers_of(const FunctionInfo& function) {
  const auto [entry, is_new] = bodies_.try_emplace(function.body);
  if (is_new) entry->second = analyse(function);
  return entry->second;
}

Lineage ProvenanceAnalysis::argument(const Origin& call, const Lineage& parameter) {
  const std::vector<ptx::Operand>& operands = call.statement->operands;
  const auto arguments =
      std::find_if(operands.begin() + 1, operands.end(),
                   [](const auto& operand) { return operand.kind == OperandKind::list; });
  if (arguments == operands.end() || parameter.symbol.index >= arguments->elements.size()) {
    return kUnknown;
  }
  const Registers& registers = registers_of(*call.function);
  const ptx::Operand& passed = arguments->elements[parameter.symbol.index];
  if (passed.kind != OperandKind::symbol) return lineage_of(passed, registers);

  // The compiler stores the arguments just before the call.
  for (const ptx::Instruction* statement = call.statement;
       statement != call.function->body->instructions.data();) {
    if (call.function->effects_of(*--statement).pointers != PointerFlow::stored) break;
    const ptx::Operand* address = only_address_of(*statement);
    if (names(address, passed.symbol.kind) && address->elements[0].symbol == passed.symbol &&
        address->bits == parameter.offset && statement->operands.back().kind == OperandKind::reg) {
      return lineage_of(statement->operands.back(), registers);
    }
  }
  return kUnknown;
}

std::optional<Provenance> ProvenanceAnalysis::of_access(std::span<const Origin* const> stack) {
  const ptx::Operand* address = only_address_of(*stack.front()->statement);
  if (address == nullptr) return std::nullopt;
  std::size_t frame = 0;
  Lineage lineage = lineage_of(address->elements[0], registers_of(*stack.front()->function));
  while (lineage.kind == Sort::parameter && frame + 1 < stack.size()) {
    lineage = argument(*stack[++frame], lineage);
  }
  if (lineage.kind < Sort::symbol || lineage.kind == Sort::unknown) return std::nullopt;
  return Provenance{stack[frame]->function, lineage};
}

}  // namespace warpstep::checks
