#include "interpreter/instructions/function_builder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "interpreter/instructions/core/stack.hpp"
#include "interpreter/instructions/decoder.hpp"
#include "ptx/demangle.hpp"

namespace warpstep {
namespace {

using Kind = ptx::Symbol::Kind;
using ptx::Space;

/// A GPU allows a call 32 KiB of arguments.
constexpr std::uint64_t kLargestParameter = 32 << 10;

}  // namespace

std::vector<Width> chunk_widths(const ptx::Variable& parameter) {
  if (parameter.size > kLargestParameter) {
    throw Refusal(fmt::format("parameter {} is larger than a GPU allows", parameter.name));
  }
  if (parameter.size % 8 == 0) return std::vector<Width>(parameter.size / 8, Width::wide);
  return std::vector<Width>((parameter.size + 3) / 4, Width::word);
}

FunctionBuilder::FunctionBuilder(Draft& of_draft, std::uint32_t index)
    : draft(of_draft), result(of_draft.functions[index]) {
  const FunctionRef function = result.info->definition;
  result.info->body = &function.body();
  result.info->statements.resize(body().instructions.size());
  flow = ptx::control_flow(*unit().ptx, function.index);
  first_label_ = draft.label_count;
  draft.label_count += static_cast<Label>(flow.blocks.size());
  for (const ptx::Register& reg : body().registers) {
    result.registers.push_back(draft.variable(width_of(reg.type)));
    if (reg.type == ptx::Type::b128) draft.variable(Width::wide);
  }
  // First, so that the kernel's own local variables start at address 0.
  place_variables();
  place_signature();
}

Values FunctionBuilder::new_chunks(const ptx::Variable& variable) {
  Values chunks;
  if (variable.reg) {
    const std::uint64_t length = variable.size / ptx::size_of(variable.type);
    for (std::uint32_t i = 0; i < length; ++i) chunks.push_back(reg(*variable.reg + i));
    return chunks;
  }
  for (const Width width : chunk_widths(variable)) chunks.push_back(draft.variable(width));
  return chunks;
}

Place FunctionBuilder::place_in_frame(const ptx::Variable& variable) {
  const std::uint32_t alignment =
      std::max(variable.alignment, variable.space == Space::param ? 8U : 1U);
  const std::uint64_t offset = round_up(result.info->frame_size, alignment);
  if (variable.size > kLargestStack || offset + variable.size > kLargestStack) {
    throw Refusal("its local variables take more than the 512 KiB that a GPU allows a thread");
  }
  result.info->frame_size = static_cast<std::uint32_t>(
      offset + (variable.space == Space::param ? round_up(variable.size, 4) : variable.size));
  result.frame_alignment = std::max(result.frame_alignment, alignment);
  if (!result.frame) result.frame = draft.variable(Width::wide);
  return {Space::local, offset};
}

void FunctionBuilder::place_variables() {
  for (const ptx::Variable& variable : body().variables) {
    result.variable_chunks.push_back(variable.space == Space::param ? new_chunks(variable)
                                                                    : Values{});
    Place place{variable.space};
    if (variable.space == Space::local) place = place_in_frame(variable);
    if (variable.space == Space::shared) {
      draft.place_shared(variable);
      place.offset = draft.shared_address(variable).value_or(0);
    }
    if (variable.space == Space::global || variable.space == Space::constant) {
      place.offset = draft.static_address(unit(), variable);
    }
    result.info->variables.push_back(place);
  }
}

void FunctionBuilder::place_signature() {
  const ptx::Function& function = signature();
  if (function.is_kernel) {
    const std::vector<std::uint32_t> offsets = parameter_offsets(function);
    for (std::size_t i = 0; i < function.parameters.size(); ++i) {
      result.info->parameters.push_back({Space::param, offsets[i]});
    }
    result.parameter_chunks.resize(function.parameters.size());
    return;
  }
  const std::vector<bool> addressed = find_addressed_parameters();
  for (std::uint32_t i = 0; i < function.parameters.size(); ++i) {
    const Values& chunks = result.parameter_chunks.emplace_back(new_chunks(function.parameters[i]));
    result.parameters.insert(result.parameters.end(), chunks.begin(), chunks.end());
    result.info->parameters.push_back(addressed[i] ? place_in_frame(function.parameters[i])
                                                   : Place{Space::param});
    if (addressed[i]) parameters_in_frame.push_back(i);
  }
  for (const ptx::Variable& variable : function.results) {
    const Values& chunks = result.result_chunks.emplace_back(new_chunks(variable));
    results.insert(results.end(), chunks.begin(), chunks.end());
    result.info->results.push_back({Space::param});
  }
}

std::vector<bool> FunctionBuilder::find_addressed_parameters() const {
  std::vector<bool> addressed(signature().parameters.size());
  for (const ptx::Instruction& statement : body().instructions) {
    for (const ptx::Operand& operand : statement.operands) {
      if (operand.kind == ptx::Operand::Kind::symbol && operand.symbol.kind == Kind::parameter) {
        addressed[operand.symbol.index] = true;
      }
    }
  }
  return addressed;
}

Value FunctionBuilder::carry() {
  if (!carry_) carry_ = draft.variable(Width::predicate);
  return *carry_;
}

Value FunctionBuilder::guard(const ptx::Instruction& statement) const {
  const ptx::Operand& operand = *statement.guard;
  if (operand.kind == ptx::Operand::Kind::reg && reg(operand.index).width == Width::predicate) {
    return reg(operand.index);
  }
  throw Refusal("its guard is not a predicate register");
}

const ptx::Variable* FunctionBuilder::variable(ptx::Symbol symbol) const {
  switch (symbol.kind) {
    case Kind::module_variable:
      return &unit().variables[symbol.index].variable();
    case Kind::body_variable:
      return &body().variables[symbol.index];
    case Kind::parameter:
      return &signature().parameters[symbol.index];
    case Kind::result:
      return &signature().results[symbol.index];
    case Kind::function:
      break;
  }
  return nullptr;
}

const Values* FunctionBuilder::chunks(ptx::Symbol symbol) const {
  if (symbol.kind == Kind::result) return &result.result_chunks[symbol.index];
  if (symbol.kind == Kind::body_variable && variable(symbol)->space == Space::param) {
    return &result.variable_chunks[symbol.index];
  }
  const bool is_in_registers = symbol.kind == Kind::parameter && !signature().is_kernel &&
                               result.info->parameters[symbol.index].space == Space::param;
  return is_in_registers ? &result.parameter_chunks[symbol.index] : nullptr;
}

FunctionBuilder::SymbolAddress FunctionBuilder::shared_address(const ptx::Variable& variable) {
  draft.place_shared(variable);
  if (const auto address = draft.shared_address(variable)) return {Space::shared, {}, *address};
  const Value start = draft.add_value({Width::wide, Storage::constant, true});
  draft.past_static_shared.push_back(start);
  return {Space::shared, start};
}

FunctionBuilder::SymbolAddress FunctionBuilder::address_of(ptx::Symbol symbol) {
  if (symbol.kind == Kind::function) {
    return {Space::global, {}, unit().functions[symbol.index].address()};
  }
  const ptx::Variable& named = *variable(symbol);
  if (named.space == Space::shared) return shared_address(named);
  if (symbol.kind == Kind::module_variable) {
    const Address address = unit().variables[symbol.index].address();
    if (address != 0) return {named.space, {}, address};
    throw Refusal(
        fmt::format("{} is not defined in any unit that was linked", ptx::demangle(named.name)));
  }
  if (chunks(symbol) != nullptr) {
    throw Refusal(fmt::format("the address of call parameter {} cannot be taken", named.name));
  }
  const Place& place = symbol.kind == Kind::parameter ? result.info->parameters[symbol.index]
                                                      : result.info->variables[symbol.index];
  return {place.space, place.space == Space::local ? result.frame : std::nullopt, place.offset};
}

std::optional<Label> FunctionBuilder::reconvergence(std::uint32_t statement) const {
  const std::optional<std::uint32_t> block = flow.blocks[flow.block_of[statement]].reconvergence;
  return block ? std::optional(first_label_ + *block) : std::nullopt;
}

}  // namespace warpstep
