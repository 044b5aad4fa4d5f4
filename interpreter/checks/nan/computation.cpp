#include "interpreter/checks/nan/computation.hpp"

#include "interpreter/checks/analysis/statements.hpp"
#include "interpreter/checks/nan/float_inputs.hpp"

namespace warpstep::checks {
namespace {

using OperandKind = ptx::Operand::Kind;

const StatementEffects& statement_effects(const Instruction& in) {
  return in.info->origin.function->effects_of(*in.info->origin.statement);
}

/// A statement may be several instructions, with other types between them. So the inputs are the
/// statement's own operands, and the results only those that the statement names.
class Computation {
 public:
  Computation(const Step& step, const MarkedMemory& memory)
      : step_(step),
        memory_(memory),
        info_(*step.in->info),
        operands_(info_.origin.statement->operands),
        effects_(statement_effects(*step.in)) {}

  void mark_results() {
    std::vector<std::pair<Register, LaneMark>> made;
    const FloatLayout layout = layout_of(0).value();
    std::size_t position = 0;
    for_each_part(operands_.front(), [&](const ptx::Operand& part) {
      if (!part.elements.empty()) return;
      const std::size_t own = position++;
      if (part.kind != OperandKind::reg || !result_index(register_of(part))) return;
      const Register reg = register_of(part);
      for (const unsigned lane : EachLane{step_.lanes}) {
        const std::uint64_t bits = memory_.warp().get(reg, lane);
        for (unsigned element = 0; element < layout.count; ++element) {
          if (!layout.has_top_exponent(bits, element)) continue;
          auto birth = birth_of(layout.value(bits, element), own, lane, element);
          if (!birth) continue;
          made.push_back({reg,
                          {lane, Mark::offset_of(layout, element),
                           Mark::on(bits, layout, element, std::move(birth))}});
        }
      }
    });
    WarpMarks& marks = memory_.warp_marks();
    for (const Register reg : info_.results()) marks.clear(reg, step_.lanes);
    for (auto& [reg, mark] : made) marks.registers[reg.slot].push_back(std::move(mark));
  }

  LaneMarks marks_after_update(std::size_t write) {
    const Piece& piece = step_.writes[write];
    const FloatLayout layout{layout_of(1).value().format};
    LaneMarks marks;
    for (unsigned offset = 0; offset < piece.size; offset += layout.bytes()) {
      const std::uint64_t bits = memory_.bits(piece, offset);
      if (!layout.has_top_exponent(bits, 0)) continue;
      // Other lanes may have added to the same place.
      FloatInputs inputs;
      for (const Piece& other : step_.writes) {
        if (other.address != piece.address) continue;
        add_operand(inputs, info_.result_count != 0 ? 2 : 1, other.lane, std::nullopt);
      }
      std::uint64_t old = 0;
      std::memcpy(&old, &step_.old_bytes[write][offset], layout.bytes());
      const unsigned top = offset + Mark::offset_of(layout, 0);
      inputs.add(layout.value(old, 0), memory_.mark(piece, top));
      auto birth = inputs.birth_of(layout.value(bits, 0), [&] { return made_by(piece.lane); });
      if (birth) marks.push_back({piece.lane, top, Mark::on(bits, layout, 0, std::move(birth))});
    }
    return marks;
  }

 private:
  [[nodiscard]] bool is_product() const {
    return info_.effects.undefined == UndefinedBits::multiplied;
  }
  [[nodiscard]] bool is_wide(std::size_t operand) const {
    return info_.effects.is_pure() && operand < operands_.size() &&
           operands_[operand].kind == OperandKind::reg &&
           register_of(operands_[operand]).width == Width::wide;
  }
  [[nodiscard]] std::optional<FloatLayout> layout_of(std::size_t operand) const {
    if (operand >= effects_.float_types.size()) return std::nullopt;
    const ptx::Type type = effects_.float_types[operand];
    if (type == ptx::Type::f32 && is_wide(operand)) return FloatLayout{kF32Layout.format, 2};
    const std::optional<FloatLayout> layout = float_layout(type);
    return layout && is_product() ? layout->packed() : layout;
  }
  [[nodiscard]] Register register_of(const ptx::Operand& operand) const {
    return info_.origin.function->registers[operand.index];
  }
  [[nodiscard]] std::optional<std::size_t> result_index(Register reg) const {
    const auto found = std::ranges::find(info_.results(), reg);
    if (found == info_.results().end()) return std::nullopt;
    return found - info_.results().begin();
  }
  [[nodiscard]] Birth made_by(unsigned lane) const {
    return {memory_.doer(step_.site, lane), step_.in};
  }

  /// As it was before the step.
  [[nodiscard]] std::uint64_t bits_of(Register reg, unsigned lane) const {
    const std::optional<std::size_t> index = result_index(reg);
    return index ? step_.old_results[*index][lane] : memory_.warp().get(reg, lane);
  }
  [[nodiscard]] const Mark* mark_of(Register reg, unsigned lane, unsigned offset) const {
    const auto& registers = memory_.warp_marks().registers;
    const auto found = registers.find(reg.slot);
    if (found == registers.end()) return nullptr;
    const auto own = std::ranges::find_if(found->second, [&](const LaneMark& each) {
      return each.lane == lane && each.offset == offset;
    });
    return own != found->second.end() ? &own->mark : nullptr;
  }

  /// One element of a register or a literal, or else all.
  void add_part(FloatInputs& inputs, const ptx::Operand& part, FloatLayout layout, unsigned lane,
                std::optional<unsigned> only) {
    const bool is_register = part.kind == OperandKind::reg;
    if (part.kind == OperandKind::float32) layout = kF32Layout;
    if (part.kind == OperandKind::float64) layout = kF64Layout;
    if (!is_register && part.kind != OperandKind::float32 && part.kind != OperandKind::float64)
      return;
    if (is_register && register_of(part).width == Width::predicate) return;
    const std::uint64_t bits = is_register ? bits_of(register_of(part), lane) : part.bits;
    for (unsigned element = 0; element < layout.count; ++element) {
      if (only && layout.count > 1 && element != *only) continue;
      const double value = layout.value(bits, element);
      const bool may_have_mark = is_register && !std::isfinite(value);
      inputs.add(value, may_have_mark
                            ? mark_of(register_of(part), lane, Mark::offset_of(layout, element))
                            : nullptr);
      if (info_.effects.is_pure()) values_.push_back(value);
      if (effects_.has_pole && &part == &operands_.back() &&
          layout.has_least_exponent(bits, element)) {
        inputs.reach_pole();
      }
    }
  }
  void add_operand(FloatInputs& inputs, std::size_t operand, unsigned lane,
                   std::optional<unsigned> only) {
    const std::optional<FloatLayout> layout = layout_of(operand);
    if (!layout || operand >= operands_.size()) return;
    // A product's other operands are descriptors and settings.
    if (is_product() && operands_[operand].kind != OperandKind::vector) return;
    for_each_part(operands_[operand],
                  [&](const ptx::Operand& part) { add_part(inputs, part, *layout, lane, only); });
  }

  /// The operand that a product's results are added to.
  [[nodiscard]] std::size_t addend() const {
    return operands_.size() > 3 && operands_[3].kind == OperandKind::vector ? 3 : 0;
  }
  /// If so, each result has its addend at the same place.
  [[nodiscard]] bool keeps_sum_type() const {
    return effects_.float_types[addend()] == effects_.float_types[0];
  }
  /// Which lanes hold a result's row and column is not known here, so all count.
  const FloatInputs& factors() {
    if (factors_) return *factors_;
    FloatInputs& inputs = factors_.emplace();
    for (const unsigned lane : EachLane{step_.lanes}) {
      add_operand(inputs, 1, lane, std::nullopt);
      add_operand(inputs, 2, lane, std::nullopt);
      if (!keeps_sum_type()) add_operand(inputs, addend(), lane, std::nullopt);
    }
    const FloatLayout layout = layout_of(2).value_or(kF32Layout);
    for (const Piece& piece : step_.reads) {
      for (unsigned offset = 0; offset < piece.size; offset += layout.bytes()) {
        inputs.add(layout.value(memory_.bits(piece, offset), 0),
                   memory_.mark(piece, offset + Mark::offset_of(layout, 0)));
      }
    }
    return inputs;
  }

  std::shared_ptr<const Birth> birth_of(double result, std::size_t position, unsigned lane,
                                        unsigned element) {
    FloatInputs inputs;
    values_.clear();
    if (is_product()) {
      const std::vector<ptx::Operand>& sums = operands_[addend()].elements;
      if (keeps_sum_type() && position < sums.size()) {
        add_part(inputs, sums[position], layout_of(0).value(), lane, element);
      }
      inputs.add(factors());
    } else if (layout_of(0)->count > 1 && layout_of(1) && layout_of(1)->count == 1) {
      // A conversion packs its first source into the upper half.
      add_operand(inputs, 2 - element, lane, element);
    } else {
      for (std::size_t operand = 1; operand < operands_.size(); ++operand) {
        add_operand(inputs, operand, lane, element);
      }
    }
    return inputs.birth_of(result, [&] {
      Birth birth = made_by(lane);
      birth.operands = values_;
      return birth;
    });
  }

  const Step& step_;
  const MarkedMemory& memory_;
  const InstructionInfo& info_;
  const std::vector<ptx::Operand>& operands_;
  const StatementEffects& effects_;
  std::optional<FloatInputs> factors_;
  /// Those that have been added for the result in hand.
  std::vector<double> values_;
};

}  // namespace

bool computes_floats(const Instruction& in) {
  const UndefinedBits rule = in.info->effects.undefined;
  const bool is_atomic = rule == UndefinedBits::accumulated;
  // The two results of an f32x2 are joined in a last step.
  const bool is_arithmetic = rule == UndefinedBits::spread || rule == UndefinedBits::multiplied ||
                             rule == UndefinedBits::mixed;
  if ((!is_atomic && !is_arithmetic) || in.info->origin.statement == nullptr) return false;
  return ptx::is_float(statement_effects(in).float_types[is_atomic ? 1 : 0]);
}

void mark_results(const Step& step, const MarkedMemory& memory) {
  Computation(step, memory).mark_results();
}

LaneMarks marks_after_update(const Step& step, std::size_t write, const MarkedMemory& memory) {
  return Computation(step, memory).marks_after_update(write);
}

}  // namespace warpstep::checks
