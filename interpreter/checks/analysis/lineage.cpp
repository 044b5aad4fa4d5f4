#include "interpreter/checks/analysis/lineage.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "interpreter/checks/analysis/statements.hpp"
#include "ptx/control_flow.hpp"

namespace warpstep::checks {
namespace {

using Sort = Lineage::Kind;
using OperandKind = ptx::Operand::Kind;
using Registers = std::vector<Lineage>;

constexpr Lineage kNumber{Sort::number};
constexpr Lineage kUnknown{Sort::unknown};

Lineage either(const Lineage& a, const Lineage& b) {
  if (std::min(a.kind, b.kind) <= Sort::zero) return a.kind < b.kind ? b : a;
  if (a.kind == Sort::allocated && b.kind == a.kind && a.statement == b.statement)
    return a.offset < b.offset ? b : a;
  return a == b ? a : kUnknown;
}

Lineage sum(const Lineage& a, const Lineage& b) {
  if (a.kind == Sort::unset || b.kind == Sort::unset) return {};
  if (std::min(a.kind, b.kind) <= Sort::number) return a.kind < b.kind ? b : a;
  return kUnknown;
}

Lineage lineage_of(const ptx::Operand& operand, const Registers& registers) {
  if (operand.kind == OperandKind::reg) return registers[operand.index];
  if (operand.kind == OperandKind::integer && operand.bits == 0) return {Sort::zero};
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

  [[nodiscard]] Lineage result(const ptx::Operand& reg) const {
    const bool is_wide = ptx::size_of(body_.registers[reg.index].type) == 8;
    const PointerFlow flow = function_.effects_of(statement_).pointers;
    const ptx::Operand& all = statement_.operands[0];
    const bool is_alone = &reg == &all;
    if (flow == PointerFlow::loaded) return loaded(is_alone ? 0 : 8 * (&reg - all.elements.data()));
    if (!is_alone) return is_wide ? kUnknown : kNumber;
    switch (flow) {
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
      case PointerFlow::allocated:
        return {Sort::allocated, {}, 0, &statement_};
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

  /// `skip` bytes into what the statement loads.
  [[nodiscard]] Lineage loaded(std::uint64_t skip) const {
    const ptx::Operand* address = only_address_of(statement_);
    if (address == nullptr) return kUnknown;
    const ptx::Operand& base = address->elements[0];
    const std::uint64_t offset = address->bits + base.bits + skip;
    if (names(address, ptx::Symbol::Kind::parameter)) return {Sort::parameter, base.symbol, offset};
    if (function_.effects_of(statement_).effects.memory == MemoryUse::load) {
      return {Sort::loaded, {}, skip, &statement_};
    }
    // The compiler loads a call's results just after it.
    for (const ptx::Instruction* earlier = &statement_; earlier != body_.instructions.data();) {
      const StatementEffects& effects = function_.effects_of(*--earlier);
      if (effects.effects.control == Control::call) return {Sort::returned, {}, offset, earlier};
      if (!names(only_address_of(*earlier), base.symbol.kind)) break;
    }
    return kUnknown;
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

void propagate(const FunctionInfo& function, Registers& registers) {
  const ptx::Body& body = *function.body;
  for (bool changed = true; std::exchange(changed, false);) {
    for (const ptx::Instruction& statement : body.instructions) {
      const ptx::Operand* destination = destination_of(function, statement);
      if (destination == nullptr) continue;
      for_each_part(*destination, [&](const ptx::Operand& part) {
        if (part.kind != OperandKind::reg) return;
        Lineage& known = registers[part.index];
        const Lineage now =
            either(known, StatementLineage(function, registers, statement).result(part));
        changed |= std::exchange(known, now) != now;
      });
    }
  }
}

/// What a store to parameters puts at `offset` in the one that it names, if it writes there.
const ptx::Operand* stored_at(const ptx::Instruction& store, const ptx::Operand& address,
                              std::uint64_t offset) {
  const ptx::Operand& data = store.operands.back();
  return address.bits == offset && data.kind != OperandKind::vector ? &data : nullptr;
}

enum class Mention : std::uint8_t { none, read, overwritten };

Mention mention_of(std::uint32_t reg, const FunctionInfo& function,
                   const ptx::Instruction& statement) {
  Mention mention = Mention::none;
  for (const ptx::Operand& operand : statement.operands) {
    const bool is_result = &operand == destination_of(function, statement);
    for_each_part(operand, [&](const ptx::Operand& part) {
      if (part.kind != OperandKind::reg || part.index != reg) return;
      if (!is_result) mention = Mention::read;
      if (is_result && !statement.guard) mention = Mention::overwritten;
    });
  }
  return mention;
}

/// Whether some way on from the statement reads the register before it writes it. A lane that the
/// statement's own guard leaves out has not run it.
bool is_live_at(std::uint32_t reg, const FunctionInfo& function, const ptx::ControlFlow& flow,
                const ptx::Instruction& start) {
  const std::vector<ptx::Instruction>& statements = function.body->instructions;
  bool is_own_result = false;
  if (const ptx::Operand* destination = destination_of(function, start)) {
    for_each_part(*destination, [&](const ptx::Operand& part) {
      is_own_result |= part.kind == OperandKind::reg && part.index == reg;
    });
  }
  if (is_own_result) return mention_of(reg, function, start) == Mention::read;

  std::vector<bool> is_visited(flow.blocks.size());
  std::vector<std::uint32_t> pending = {static_cast<std::uint32_t>(&start - statements.data())};
  while (!pending.empty()) {
    std::uint32_t at = pending.back();
    pending.pop_back();
    const ptx::BasicBlock& block = flow.blocks[flow.block_of[at]];
    Mention mention = Mention::none;
    while (mention == Mention::none && at != block.end) {
      mention = mention_of(reg, function, statements[at++]);
    }
    if (mention == Mention::read) return true;
    for (const std::uint32_t next : block.successors) {
      if (mention != Mention::none || is_visited[next]) continue;
      is_visited[next] = true;
      pending.push_back(flow.blocks[next].begin);
    }
  }
  return false;
}

/// Marks the pointers to an `alloca`'s room that are kept while it runs again, if there are any.
bool mark_earlier_rooms(const FunctionInfo& function, Registers& registers) {
  std::optional<ptx::ControlFlow> flow;
  bool has_marked = false;
  for (std::uint32_t reg = 0; reg < registers.size(); ++reg) {
    if (registers[reg].kind != Sort::allocated) continue;
    if (!flow) flow = ptx::control_flow(*function.definition.unit->ptx, function.definition.index);
    if (!is_live_at(reg, function, *flow, *registers[reg].statement)) continue;
    registers[reg].offset = 1;
    has_marked = true;
  }
  return has_marked;
}

Registers analyse(const FunctionInfo& function) {
  Registers registers(function.body->registers.size());
  for (const ptx::Variable& parameter : function.definition.function().parameters) {
    if (parameter.reg) registers[*parameter.reg] = kUnknown;
  }
  propagate(function, registers);
  if (mark_earlier_rooms(function, registers)) propagate(function, registers);
  return registers;
}

}  // namespace

FunctionLineage::FunctionLineage(const FunctionInfo& function)
    : function_(function), registers_(analyse(function)) {
  const auto note = [&](const ptx::Operand& operand) {
    const Lineage lineage = of(operand);
    if (lineage.kind == Sort::loaded) pointer_loads_.push_back(lineage.statement);
  };
  for (const ptx::Instruction& statement : function.body->instructions) {
    const StatementEffects& effects = function.effects_of(statement);
    if (const ptx::Operand* address = only_address_of(statement)) note(address->elements[0]);
    const bool is_passed =
        effects.pointers == PointerFlow::stored && effects.effects.memory == MemoryUse::none;
    if (is_passed || effects.effects.control == Control::call) {
      for (const ptx::Operand& operand : statement.operands) for_each_part(operand, note);
    }
  }
  std::ranges::sort(pointer_loads_);
}

Lineage FunctionLineage::of(const ptx::Operand& operand) const {
  return lineage_of(operand, registers_);
}

Lineage FunctionLineage::argument(const ptx::Instruction& call, const Lineage& parameter) const {
  const auto arguments =
      std::find_if(call.operands.begin() + 1, call.operands.end(),
                   [](const auto& operand) { return operand.kind == OperandKind::list; });
  if (arguments == call.operands.end() || parameter.symbol.index >= arguments->elements.size()) {
    return kUnknown;
  }
  const ptx::Operand& passed = arguments->elements[parameter.symbol.index];
  if (passed.kind != OperandKind::symbol) return of(passed);

  // The compiler stores the arguments just before the call, and may compute some between those.
  for (const ptx::Instruction* statement = &call;
       statement != function_.body->instructions.data();) {
    const StatementEffects& effects = function_.effects_of(*--statement);
    if (effects.effects.control == Control::call) break;
    if (effects.pointers != PointerFlow::stored) continue;
    const ptx::Operand* address = only_address_of(*statement);
    if (!names(address, passed.symbol.kind) || address->elements[0].symbol != passed.symbol)
      continue;
    if (const ptx::Operand* data = stored_at(*statement, *address, parameter.offset))
      return of(*data);
  }
  return kUnknown;
}

Lineage FunctionLineage::result(std::uint64_t offset) const {
  Lineage found;
  for (const ptx::Instruction& statement : function_.body->instructions) {
    const ptx::Operand* address = only_address_of(statement);
    if (!names(address, ptx::Symbol::Kind::result)) continue;
    if (statement.operands.back().kind == OperandKind::vector) return kUnknown;
    if (const ptx::Operand* data = stored_at(statement, *address, offset)) {
      found = either(found, of(*data));
    }
  }
  return found;
}

bool FunctionLineage::loads_pointer(const ptx::Instruction& statement) const {
  return std::ranges::binary_search(pointer_loads_, &statement);
}

bool FunctionLineage::outlives(const Lineage& lineage, const ptx::Instruction& statement) const {
  const FunctionRef definition = function_.definition;
  const ptx::ControlFlow flow = ptx::control_flow(*definition.unit->ptx, definition.index);
  for (std::uint32_t reg = 0; reg < registers_.size(); ++reg) {
    if (registers_[reg] == lineage && is_live_at(reg, function_, flow, statement)) return true;
  }
  return false;
}

}  // namespace warpstep::checks
