#include <fmt/core.h>

#include <algorithm>

#include "interpreter/instructions/core/control.hpp"
#include "interpreter/instructions/core/loads_and_stores.hpp"
#include "interpreter/instructions/function_builder.hpp"
#include "interpreter/instructions/instruction_set.hpp"
#include "interpreter/instructions/matrix/warpgroup_rules.hpp"
#include "interpreter/instructions/tensor_memory/load_uses.hpp"
#include "interpreter/lowering/passes.hpp"
#include "interpreter/memory/address_map.hpp"
#include "ptx/availability.hpp"
#include "ptx/demangle.hpp"
#include "ptx/validity.hpp"

namespace warpstep {
namespace {

/// Stands for a statement that does nothing, so that a debugger can stop at it.
const Instruction* do_nothing(WarpContext& /*warp*/, const Instruction& in) { return &in + 1; }

/// No GPU loads code that its own target lacks. Code for a newer GPU runs as far as it can.
void require_target(const FunctionBuilder& function, const ptx::Instruction& statement) {
  const ptx::Module& module = *function.unit().ptx;
  if (const auto problem = ptx::target_problem(module, statement)) {
    throw ptx::invalid_statement(module, statement, *problem);
  }
  const model::DeviceModel& gpu = function.draft.program.gpu;
  if (gpu.runs(module.target)) return;
  if (const auto needed = ptx::targets_needed(statement, gpu.target())) {
    throw Refusal(fmt::format("it needs {}, and the device is sm_{}; --arch chooses another",
                              *needed, gpu.capability));
  }
}

void decode_with_family(FunctionBuilder& function, std::uint32_t index) {
  const ptx::Instruction& statement = function.body().instructions[index];
  if (function.draft.checks_targets) require_target(function, statement);
  const InstructionSpec* spec = find_instruction(statement.name);
  if (spec == nullptr) throw Refusal("warpstep does not know this instruction");
  Decoder decoder(function, index, spec->mnemonic);
  spec->decode(decoder);
  decoder.finish();
}

/// A lone plain operation takes the guard itself. Anything else gets a branch around it.
void apply_guard(FunctionBuilder& function, const ptx::Instruction& statement, std::size_t first) {
  std::vector<Operation>& code = function.result.code;
  if (first == code.size() || code[first].idiom == Idiom::branch) return;
  const Value guard = function.guard(statement);
  Operation& only = code[first];
  const bool steers = only.effects.control != Control::next;
  if (code.size() == first + 1 && !only.may_wait && !steers) {
    only.guard = guard;
    only.guard_negated = statement.guard->negated;
    return;
  }
  const auto index = static_cast<std::uint32_t>(&statement - function.body().instructions.data());
  const Label skip = function.draft.new_label();
  const bool comes_back =
      code.back().effects.control != Control::ret && !code.back().effects.is_branch();
  code.insert(code.begin() + static_cast<std::ptrdiff_t>(first),
              branch_operation(guard, !statement.guard->negated, skip,
                               comes_back ? skip : function.reconvergence(index)));
  code.push_back(label_operation(skip));
}

void decode_statement(FunctionBuilder& function, std::uint32_t index) {
  const ptx::Instruction& statement = function.body().instructions[index];
  std::vector<Operation>& code = function.result.code;
  const std::size_t first = code.size();
  const auto decode = [&](auto emit) {
    code.erase(code.begin() + static_cast<std::ptrdiff_t>(first), code.end());
    emit();
    if (statement.guard) apply_guard(function, statement, first);
  };
  try {
    decode([&] { decode_with_family(function, index); });
    for (const auto probe_of : {matrix::register_probe, tmem::load_use_probe}) {
      if (std::optional<Operation> probe = probe_of(function, index))
        code.insert(code.begin() + static_cast<std::ptrdiff_t>(first), std::move(*probe));
    }
  } catch (const Refusal& refusal) {
    const std::string reason = fmt::format(
        "cannot run `{}` at {}:{}:{}: {}. The manual's table of instructions lists what runs",
        statement.text, function.unit().ptx->name, statement.position.line,
        statement.position.column, refusal.what());
    function.draft.program.unsupported.push_back(
        {function.result.info->definition, &statement, reason});
    decode([&] { code.push_back(refusal_operation(reason)); });
  }
  if (code.size() == first && function.draft.program.fidelity == Fidelity::exact) {
    code.push_back({.run = do_nothing, .effects = Effects::query(UndefinedBits::none)});
  }
  for (std::size_t i = first; i < code.size(); ++i) {
    code[i].origin = {function.result.info, &statement};
    code[i].starts_statement = i == first;
  }
}

void store_addressed_parameters(FunctionBuilder& function) {
  Decoder decoder(function, 0, function.body().instructions.front().name);
  for (const std::uint32_t parameter : function.parameters_in_frame) {
    auto offset = static_cast<std::int32_t>(function.result.info->parameters[parameter].offset);
    for (const Value chunk : function.result.parameter_chunks[parameter]) {
      emit_local_store(decoder, function.result.frame.value(), offset, chunk);
      offset += chunk.width == Width::wide ? 8 : 4;
    }
  }
  for (Operation& operation : function.result.code)
    operation.origin = entry_origin(function.result);
}

void decode_function(Draft& draft, std::uint32_t index) {
  FunctionBuilder function(draft, index);
  store_addressed_parameters(function);
  for (const ptx::BasicBlock& block : function.flow.blocks) {
    function.result.code.push_back(label_operation(function.label_at(block.begin)));
    for (std::uint32_t statement = block.begin; statement < block.end; ++statement) {
      decode_statement(function, statement);
    }
  }
}

/// `extern __shared__` arrays all start past the others.
void place_dynamic_shared(Draft& draft) {
  Program& program = draft.program;
  std::uint64_t alignment = 128;
  for (const SharedVariable& placed : program.shared_variables) {
    if (placed.address == 0)
      alignment = std::max<std::uint64_t>(alignment, placed.variable->alignment);
  }
  const auto start = static_cast<std::uint32_t>(
      round_up(std::max(program.dynamic_shared_address, kFirstSharedAddress),
               std::min<std::uint64_t>(alignment, 1 << 16)));
  program.dynamic_shared_address = start;
  for (const Value value : draft.past_static_shared) draft[value].bits = start;
  for (SharedVariable& placed : program.shared_variables) {
    if (placed.address == 0) placed.address = start;
  }
  std::stable_sort(program.shared_variables.begin(), program.shared_variables.end(),
                   [](const auto& a, const auto& b) { return a.address < b.address; });
  for (FunctionInfo& function : program.functions) {
    for (Place& place : function.variables) {
      if (place.space == ptx::Space::shared && place.offset == 0) place.offset = start;
    }
  }
}

}  // namespace

void decode_functions(Draft& draft) {
  draft.function_index(draft.program.kernel.entry);
  for (std::uint32_t index = 0; index < draft.functions.size(); ++index) {
    try {
      decode_function(draft, index);
    } catch (const Refusal& refusal) {
      const FunctionRef function = draft.functions[index].info->definition;
      throw ptx::Error(fmt::format("{}:{}: cannot run {}: {}", function.unit->ptx->name,
                                   function.function().position.line,
                                   ptx::demangle(function.function().name), refusal.what()));
    }
  }
  place_dynamic_shared(draft);
}

}  // namespace warpstep
