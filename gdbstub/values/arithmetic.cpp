#include "gdbstub/values/arithmetic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "interpreter/checks/analysis/statements.hpp"
#include "interpreter/checks/nan/float_layout.hpp"
#include "text/text.hpp"

namespace warpstep::gdb {
namespace {

using checks::FloatLayout;
using Kind = ptx::Operand::Kind;

class Statement {
 public:
  explicit Statement(const Step& step)
      : step_(step),
        function_(*step.in->info->origin.function),
        text_(*step.in->info->origin.statement),
        types_(function_.effects_of(text_).float_types) {}

  [[nodiscard]] const ptx::Instruction& text() const { return text_; }
  [[nodiscard]] bool is_product() const { return rule() == UndefinedBits::multiplied; }
  [[nodiscard]] bool is_atomic() const { return rule() == UndefinedBits::accumulated; }
  [[nodiscard]] ptx::Type type_of(std::size_t operand) const {
    return operand < types_.size() ? types_[operand] : ptx::Type::pred;
  }
  [[nodiscard]] std::optional<FloatLayout> layout_of(std::size_t operand) const {
    const std::optional<FloatLayout> layout = checks::float_layout(type_of(operand));
    return layout && is_product() ? layout->packed() : layout;
  }
  [[nodiscard]] Register register_of(const ptx::Operand& part) const {
    return function_.registers[part.index];
  }
  [[nodiscard]] std::vector<const ptx::Operand*> parts_of(std::size_t operand) const {
    std::vector<const ptx::Operand*> parts;
    if (operand >= text_.operands.size()) return parts;
    checks::for_each_part(text_.operands[operand], [&](const ptx::Operand& part) {
      if (part.elements.empty()) parts.push_back(&part);
    });
    return parts;
  }

  /// One element of a register or a literal, or else all.
  void add_part(std::vector<Float>& inputs, const ptx::Operand& part, FloatLayout layout,
                unsigned lane, std::optional<unsigned> only) const {
    if (part.kind == Kind::float32) inputs.push_back({checks::kF32Layout.value(part.bits, 0)});
    if (part.kind == Kind::float64) inputs.push_back({checks::kF64Layout.value(part.bits, 0)});
    if (part.kind != Kind::reg || register_of(part).width == Width::predicate) return;
    for (unsigned element = 0; element < layout.count; ++element) {
      if (only && layout.count > 1 && element != *only) continue;
      add_spot(inputs, {register_of(part), 0, lane, element * layout.bytes(), layout.bytes()},
               layout);
    }
  }
  void add_operand(std::vector<Float>& inputs, std::size_t operand, unsigned lane,
                   std::optional<unsigned> only) const {
    const std::optional<FloatLayout> layout = layout_of(operand);
    // A product's other operands are descriptors and settings.
    if (!layout || operand >= text_.operands.size() ||
        (is_product() && text_.operands[operand].kind != Kind::vector)) {
      return;
    }
    for (const ptx::Operand* part : parts_of(operand)) add_part(inputs, *part, *layout, lane, only);
  }
  void add_spot(std::vector<Float>& inputs, const Spot& spot, FloatLayout layout) const {
    if (const auto bits = step_.before(spot)) inputs.push_back({layout.value(*bits, 0), spot});
  }

  void add_product_inputs(std::vector<Float>& inputs, const Float& result) const {
    const bool has_addend = text_.operands.size() > 3 && text_.operands[3].kind == Kind::vector;
    const std::size_t addend = has_addend ? 3 : 0;
    const std::vector<const ptx::Operand*> sums = parts_of(addend);
    const bool keeps_type = type_of(addend) == type_of(0);
    if (keeps_type && result.index < sums.size()) {
      add_part(inputs, *sums[result.index], layout_of(0).value(), result.spot->lane,
               result.element);
    }
    for (const unsigned lane : EachLane{step_.lanes}) {
      add_operand(inputs, 1, lane, std::nullopt);
      add_operand(inputs, 2, lane, std::nullopt);
      if (!keeps_type) add_operand(inputs, addend, lane, std::nullopt);
    }
    const FloatLayout layout = layout_of(2).value_or(checks::kF32Layout);
    for (std::size_t piece = 0; piece < step_.pieces.size() && layout.bytes() != 0; ++piece) {
      for (unsigned at = 0; at < step_.pieces[piece].before.size(); at += layout.bytes()) {
        add_spot(inputs, {{}, piece, step_.pieces[piece].lane, at, layout.bytes()}, layout);
      }
    }
  }

  void add_atomic_inputs(std::vector<Float>& inputs, const Spot& result) const {
    add_spot(inputs, result, layout_of(1).value());
    add_operand(inputs, step_.results.empty() ? 1 : 2, result.lane, std::nullopt);
  }

 private:
  [[nodiscard]] UndefinedBits rule() const { return step_.in->info->effects.undefined; }

  const Step& step_;
  const FunctionInfo& function_;
  const ptx::Instruction& text_;
  std::array<ptx::Type, 4> types_;
};

std::string floats_text(std::uint64_t bits, FloatLayout layout) {
  std::vector<std::string> elements;
  for (unsigned element = 0; element < layout.count; ++element) {
    const double value = layout.value(bits, element);
    elements.push_back(std::isnan(value)     ? "nan"
                       : layout.bytes() == 8 ? fmt::format("{}", value)
                                             : fmt::format("{}", static_cast<float>(value)));
  }
  return layout.count == 1 ? elements.front() : "{" + join(elements, ", ") + "}";
}

std::string one_line(std::string_view text) {
  constexpr std::size_t kLongest = 160;
  std::string line;
  for (const char c : text) {
    const bool is_blank = static_cast<unsigned char>(c) <= ' ';
    if (!is_blank || (!line.empty() && line.back() != ' ')) line += is_blank ? ' ' : c;
  }
  return fmt::format("{:.{}}{}", line, kLongest, line.size() > kLongest ? " ..." : "");
}

}  // namespace

bool Float::is_odd_like(const Float& other) const {
  return !std::isfinite(value) && std::fpclassify(value) == std::fpclassify(other.value);
}

std::vector<Float> odd_results(const Step& step) {
  std::vector<Float> results;
  if (!step.computes_floats) return results;
  const Statement statement(step);
  const std::optional<FloatLayout> layout = statement.layout_of(statement.is_atomic() ? 1 : 0);
  if (!layout || layout->bytes() == 0) return results;
  const unsigned size = layout->bytes();
  const auto add = [&](const Spot& spot, std::size_t index) {
    const std::optional<std::uint64_t> bits = step.after(spot);
    if (!bits || !layout->has_top_exponent(*bits, 0)) return;
    const double value = layout->value(*bits, 0);
    if (!std::isfinite(value)) results.push_back({value, spot, index, spot.offset / size});
  };
  if (statement.is_atomic()) {
    for (std::size_t piece = 0; piece < step.pieces.size(); ++piece) {
      for (unsigned at = 0; at < step.pieces[piece].after.size(); at += size) {
        add({{}, piece, step.pieces[piece].lane, at, size}, 0);
      }
    }
    return results;
  }
  const std::vector<const ptx::Operand*> parts = statement.parts_of(0);
  for (std::size_t index = 0; index < parts.size(); ++index) {
    if (parts[index]->kind != Kind::reg) continue;
    const Register reg = statement.register_of(*parts[index]);
    for (const unsigned lane : EachLane{reg.width != Width::predicate ? step.lanes : 0}) {
      for (unsigned element = 0; element < layout->count; ++element) {
        add({reg, 0, lane, element * size, size}, index);
      }
    }
  }
  return results;
}

std::vector<Float> odd_inputs(const Step& step, const Float& result) {
  const Statement statement(step);
  const unsigned lane = result.spot->lane;
  std::vector<Float> inputs;
  if (statement.is_atomic()) {
    statement.add_atomic_inputs(inputs, *result.spot);
  } else if (statement.is_product()) {
    statement.add_product_inputs(inputs, result);
  } else if (statement.layout_of(0)->count == 2 && statement.layout_of(1) &&
             statement.layout_of(1)->count == 1) {
    // A conversion packs its first source into the upper half.
    statement.add_operand(inputs, 2 - result.element, lane, std::nullopt);
  } else {
    for (std::size_t operand = 1; operand < statement.text().operands.size(); ++operand) {
      statement.add_operand(inputs, operand, lane, result.element);
    }
  }
  std::erase_if(inputs, [&](const Float& input) { return !input.is_odd_like(result); });
  return inputs;
}

std::string number_text(std::uint64_t bits, ptx::Type type) {
  const unsigned spare = 64 - 8 * std::clamp<unsigned>(ptx::size_of(type), 1, 8);
  if (const std::optional<FloatLayout> layout = checks::float_layout(type)) {
    return floats_text(bits, *layout);
  }
  if (ptx::is_signed(type) || type == ptx::Type::b32) {
    return std::to_string(static_cast<std::int64_t>(bits << spare) >> spare);
  }
  bits = bits << spare >> spare;
  return type == ptx::Type::b64 ? fmt::format("{:#x}", bits) : std::to_string(bits);
}

std::string describe(const Step& step, unsigned lane) {
  constexpr std::size_t kMostInputs = 12;
  const Origin& origin = step.in->info->origin;
  if (origin.statement == nullptr) return {};
  const Statement statement(step);
  std::vector<std::string> inputs;
  const bool has_result = origin.function->effects_of(*origin.statement).writes_first_operand;
  for (std::size_t operand = has_result ? 1 : 0; operand < origin.statement->operands.size();
       ++operand) {
    if (origin.statement->operands[operand].kind == Kind::address) continue;
    for (const ptx::Operand* part : statement.parts_of(operand)) {
      if (part->kind != Kind::reg) continue;
      const Register reg = statement.register_of(*part);
      const auto& declared = origin.function->body->registers[part->index];
      const ptx::Type type = statement.type_of(operand);
      const auto bits = step.before({reg, 0, lane, 0, size_of(reg)});
      if (!bits) continue;
      const bool is_float = type != ptx::Type::pred && reg.width != Width::predicate;
      const auto layout = is_float ? statement.layout_of(operand) : std::nullopt;
      inputs.push_back(fmt::format("{} = {}", declared.name,
                                   layout ? floats_text(*bits, *layout)
                                          : number_text(*bits, is_float ? type : declared.type)));
    }
  }
  const auto own = std::ranges::find(step.pieces, lane, &Piece::lane);
  if (own != step.pieces.end() && own->kind == AccessKind::atomic) {
    const auto size = static_cast<unsigned>(std::min<std::size_t>(own->before.size(), 8));
    const ptx::Type whole = size == 8 ? ptx::Type::b64 : ptx::Type::b32;
    const Spot old{{}, static_cast<std::size_t>(own - step.pieces.begin()), lane, 0, size};
    inputs.push_back("in memory " +
                     number_text(step.before(old).value_or(0),
                                 step.computes_floats ? statement.type_of(1) : whole));
  }
  if (inputs.size() > kMostInputs) {
    inputs.resize(kMostInputs);
    inputs.emplace_back("...");
  }
  return "    " + one_line(origin.statement->text) + "\n" +
         (inputs.empty() ? "" : "    with " + join(inputs, ", ") + "\n");
}

}  // namespace warpstep::gdb
