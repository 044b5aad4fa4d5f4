#include "interpreter/instructions/decoder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "interpreter/instructions/core/collectives.hpp"
#include "interpreter/instructions/core/moves.hpp"
#include "interpreter/instructions/function_builder.hpp"
#include "interpreter/memory/address_map.hpp"
#include "interpreter/numeric/narrow_float.hpp"

namespace warpstep {
namespace {

using Kind = ptx::Operand::Kind;
using ptx::Space;
using ptx::Type;

std::uint64_t float_bits(double value, Type type) {
  if (type == Type::f16) return numeric::narrow(numeric::kF16, value);
  if (type == Type::bf16) return numeric::narrow(numeric::kBf16, value);
  if (ptx::size_of(type) == 8) return std::bit_cast<std::uint64_t>(value);
  return std::bit_cast<std::uint32_t>(static_cast<float>(value));
}

template <class Each>
Values flatten(const Decoder& decoder, const ptx::Operand& operand, Type type, Each each) {
  Values values;
  const bool is_vector = operand.kind == Kind::vector;
  for (const ptx::Operand& element :
       is_vector ? std::span(operand.elements) : std::span(&operand, 1)) {
    const Value value = each(element, type == Type::b128 ? Type::b64 : type);
    values.push_back(value);
    if (type != Type::b128) continue;
    if (element.kind == Kind::reg && decoder.body().registers[element.index].type == Type::b128) {
      values.push_back({value.id + 1, Width::wide});
    } else if (element.kind == Kind::sink) {
      values.push_back(each(element, Type::b64));
    } else {
      decoder.reject("a .b128 operand must be a .b128 register");
    }
  }
  return values;
}

}  // namespace

Width width_of(Type type) {
  if (type == Type::pred) return Width::predicate;
  return ptx::size_of(type) >= 8 ? Width::wide : Width::word;
}

Decoder::Decoder(FunctionBuilder& function, std::uint32_t index, std::string_view mnemonic)
    : function_(function), index_(index), first_operation_(function.result.code.size()) {
  std::string_view rest = statement().name.substr(mnemonic.size());
  while (!rest.empty()) {
    const std::size_t end = std::min(rest.find('.', 1), rest.size());
    modifiers_.push_back(rest.substr(1, end - 1));
    rest.remove_prefix(end);
  }
}

bool Decoder::take(std::string_view modifier) {
  const auto found = std::find(modifiers_.begin(), modifiers_.end(), modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

Type Decoder::take_type() {
  for (const std::string_view modifier : modifiers_) {
    if (const std::optional<Type> type = ptx::type_named(modifier)) {
      take(modifier);
      return *type;
    }
  }
  reject("a type is missing or unknown");
}

Type Decoder::take_type(std::initializer_list<Type> allowed) {
  const Type type = take_type();
  if (std::find(allowed.begin(), allowed.end(), type) == allowed.end()) {
    reject(fmt::format("the type .{} is not supported here", ptx::name_of(type)));
  }
  return type;
}

Space Decoder::take_space() {
  return take<Space>({{"global", Space::global},
                      {"const", Space::constant},
                      {"shared", Space::shared},
                      {"shared::cta", Space::shared},
                      {"shared::cluster", Space::shared},
                      {"local", Space::local},
                      {"param", Space::param},
                      {"param::entry", Space::param},
                      {"param::func", Space::param}})
      .value_or(Space::generic);
}

void Decoder::expect_operands(std::size_t least, std::size_t most) const {
  if (operand_count() >= least && operand_count() <= most) return;
  reject(fmt::format("it has {} operands instead of {}", operand_count(),
                     operand_count() < least ? least : most));
}

const ptx::Operand& Decoder::operand(std::size_t index) const {
  if (index >= operand_count()) reject("an operand is missing");
  return statement().operands[index];
}

std::uint64_t Decoder::integer(const ptx::Operand& operand) const {
  if (operand.kind != Kind::integer) reject("an operand must be an integer constant");
  return operand.bits;
}

Value Decoder::resized(Value value, Width width) {
  if (value.width == width) return value;
  if (value.width == Width::predicate || width == Width::predicate) {
    reject("a predicate and a number are mixed up");
  }
  const Value result = temporary(width);
  emit_extract(*this, result, value, 0, 4);
  return result;
}

Value Decoder::register_source(const ptx::Operand& operand, Type type) {
  const Value value = resized(function_.reg(operand.index), width_of(type));
  return operand.negated && type == Type::pred ? emit_not(*this, value) : value;
}

Value Decoder::literal(const ptx::Operand& operand, Type type) {
  std::uint64_t bits = operand.bits;
  const bool is_scalar_float = type == Type::f16 || type == Type::bf16 || type == Type::f32 ||
                               type == Type::tf32 || type == Type::f64;
  if (operand.kind == Kind::integer && is_scalar_float) {
    bits = float_bits(static_cast<double>(static_cast<std::int64_t>(bits)), type);
  } else if (operand.kind == Kind::float32 && ptx::size_of(type) < 4) {
    // ptxas does not widen a 0f literal: a 64-bit instruction gets its bare bits.
    bits = float_bits(std::bit_cast<float>(static_cast<std::uint32_t>(bits)), type);
  } else if (operand.kind == Kind::float64 && ptx::size_of(type) != 8) {
    bits = float_bits(std::bit_cast<double>(bits), type);
  }
  return constant(bits, width_of(type));
}

Value Decoder::source(const ptx::Operand& operand, Type type) {
  // A fused sum does not read its product, which has the type of the other source.
  if (ptx::is_float(type))
    std::ranges::fill(std::span(statement_effects().float_types).subspan(1), type);
  switch (operand.kind) {
    case Kind::reg:
      return register_source(operand, type);
    case Kind::integer:
    case Kind::float32:
    case Kind::float64:
      return literal(operand, type);
    case Kind::special:
      return resized(special_value(*this, operand.name), width_of(type));
    case Kind::symbol: {
      const FunctionBuilder::SymbolAddress address = function_.address_of(operand.symbol);
      const std::uint64_t offset = address.offset + operand.bits;
      if (width_of(type) != Width::wide && address.space != Space::shared &&
          address.space != Space::local && address.space != Space::param) {
        reject("32-bit global and constant addresses are not supported");
      }
      const bool is_tagged = address.space == Space::shared && works_in_pairs(*this);
      if (!address.base && !is_tagged) return constant(offset, width_of(type));
      const Value whole =
          address.base ? emit_offset(*this, *address.base, offset) : constant(offset, Width::wide);
      return resized(is_tagged ? tagged_as_own(*this, whole) : whole, width_of(type));
    }
    case Kind::vector:
      if (operand.elements.size() == 1) return source(operand.elements.front(), type);
      [[fallthrough]];
    default:
      reject("an operand must be a register or a constant");
  }
}

Value Decoder::destination(const ptx::Operand& operand, Type type) {
  statement_effects().writes_first_operand = true;
  if (ptx::is_float(type)) statement_effects().float_types[0] = type;
  const Width width = width_of(type);
  if (operand.kind == Kind::sink) return temporary(width);
  if (operand.kind == Kind::vector && operand.elements.size() == 1) {
    return destination(operand.elements.front(), type);
  }
  if (operand.kind != Kind::reg) reject("a result must go to a register");
  const Value reg = function_.reg(operand.index);
  if (reg.width == width) return reg;
  if (reg.width != Width::wide || width != Width::word) {
    reject("a result's register does not suit its type");
  }
  extensions_.push_back({reg, temporary(width), ptx::is_signed(type)});
  return extensions_.back().from;
}

Values Decoder::sources(const ptx::Operand& operand, Type type) {
  return flatten(*this, operand, type,
                 [this](const ptx::Operand& element, Type of) { return source(element, of); });
}

Values Decoder::destinations(const ptx::Operand& operand, Type type) {
  return flatten(*this, operand, type,
                 [this](const ptx::Operand& element, Type of) { return destination(element, of); });
}

Decoder::AddressParts Decoder::address_parts(const ptx::Operand& operand, Space space) {
  if (operand.kind != Kind::address) reject("an operand must be an address in brackets");
  auto offset = static_cast<std::int64_t>(operand.bits);
  if (operand.elements.empty()) return {constant(0, Width::wide), offset};
  const ptx::Operand& base = operand.elements.front();
  if (base.kind == Kind::reg && function_.reg(base.index).width != Width::predicate) {
    return {function_.reg(base.index), offset};
  }
  if (base.kind != Kind::symbol) return {source(base, Type::u64), offset};
  const FunctionBuilder::SymbolAddress address = function_.address_of(base.symbol);
  const std::uint64_t start =
      address.offset + base.bits + (space == Space::generic ? window_of(address.space) : 0);
  if (address.base) return {*address.base, offset + static_cast<std::int64_t>(start)};
  return {constant(start, space == Space::shared ? Width::word : Width::wide), offset};
}

Value Decoder::address(const ptx::Operand& operand, Space space) {
  const AddressParts parts = address_parts(operand, space);
  const Value sum = emit_offset(*this, parts.base, static_cast<std::uint64_t>(parts.offset));
  // A 32-bit address wraps round.
  const bool may_wrap = parts.base.width == Width::word && parts.offset != 0;
  return may_wrap ? resized(resized(sum, Width::word), Width::wide) : sum;
}

Value Decoder::constant(std::uint64_t bits, Width width) {
  return function_.draft.constant(bits, width);
}

Value Decoder::temporary(Width width) { return function_.draft.variable(width); }

Value Decoder::carry() { return function_.carry(); }

Operation& Decoder::emit(Handler run, Effects effects, Values results, Values sources) {
  function_.result.code.push_back({.run = run,
                                   .effects = effects,
                                   .results = std::move(results),
                                   .sources = std::move(sources)});
  return function_.result.code.back();
}

void Decoder::emit_copy(Value to, Value from) {
  if (to.width != from.width) reject("a value does not have the size that it needs");
  function_.result.code.push_back(copy_operation(isa(), to, from));
}

Operation& Decoder::emit_computation(const HandlerSet& run, std::initializer_list<Type> types,
                                     UndefinedBits rule) {
  expect_operands(types.size());
  Values inputs;
  for (std::size_t i = 1; i < types.size(); ++i) inputs.push_back(source(i, types.begin()[i]));
  return emit(run, Effects::pure(rule), {destination(0, *types.begin())}, std::move(inputs));
}

StatementEffects& Decoder::statement_effects() { return function_.result.info->statements[index_]; }

void Decoder::emit_warp_convergence() { emit_convergence(*this); }

void Decoder::at_block_exit(void (*hook)(WarpContext&)) {
  auto& hooks = function_.draft.program.at_block_exit;
  if (std::find(hooks.begin(), hooks.end(), hook) == hooks.end()) hooks.push_back(hook);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): families say decoder.reject()
void Decoder::reject(const std::string& why) const { throw Refusal(why); }

VectorIsa Decoder::isa() const { return function_.draft.isa; }
const ptx::Module& Decoder::module() const { return *function_.unit().ptx; }
std::uint32_t Decoder::function_index() const { return function_.result.info->definition.index; }
const ptx::Body& Decoder::body() const { return function_.body(); }
Attachments& Decoder::function_state() { return function_.state; }

void Decoder::finish() {
  if (!modifiers_.empty()) {
    reject(fmt::format("the modifier .{} is not supported here", modifiers_.front()));
  }
  for (const Extension& extension : extensions_) {
    emit_extract(*this, extension.to, extension.from, 0, 4, extension.is_signed);
  }
  for (const Operation& operation : std::span(function_.result.code).subspan(first_operation_)) {
    if (operation.effects.is_pure()) continue;
    statement_effects().effects = operation.effects;
    function_.draft.program.syncs |= 1U << static_cast<unsigned>(operation.effects.sync);
  }
}

}  // namespace warpstep
