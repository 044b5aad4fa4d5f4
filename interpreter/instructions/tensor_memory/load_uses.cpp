#include "interpreter/instructions/tensor_memory/load_uses.hpp"

#include <map>

#include "interpreter/instructions/function_builder.hpp"
#include "interpreter/instructions/matrix/product_registers.hpp"
#include "interpreter/instructions/tensor_memory/event.hpp"

namespace warpstep::tmem {
namespace {

using matrix::Registers;
using matrix::registers_in;
using Loads = std::vector<const ptx::Instruction*>;

bool is_load(const ptx::Instruction& statement) {
  return statement.name.starts_with("tcgen05.ld.");
}

/// Empty for a store, a branch and the like.
Registers results_of(const ptx::Instruction& statement) {
  const bool has_results =
      !statement.operands.empty() && statement.operands[0].kind != ptx::Operand::Kind::address;
  if (!has_results) return {};
  Registers results = registers_in(statement.operands[0]);
  if (is_load(statement) && statement.name.find(".red") != std::string_view::npos &&
      statement.operands.size() > 1) {
    results.push_back(statement.operands[1].index);
  }
  return results;
}

/// For each statement without results, the loads that its sources may be computed from.
class LoadUses {
 public:
  explicit LoadUses(const ptx::Body& body) {
    const std::vector<ptx::Instruction>& statements = body.instructions;
    if (std::ranges::none_of(statements, is_load)) return;
    std::vector<Registers> results;
    std::vector<std::vector<std::uint32_t>> readers(body.registers.size());
    for (const ptx::Instruction& statement : statements) {
      const auto index = static_cast<std::uint32_t>(results.size());
      const bool has_results = !results.emplace_back(results_of(statement)).empty();
      for (const ptx::Operand& operand :
           std::span(statement.operands).subspan(has_results ? 1 : 0)) {
        for (const std::uint32_t reg : registers_in(operand)) readers[reg].push_back(index);
      }
      if (statement.guard) readers[statement.guard->index].push_back(index);
    }
    std::vector<const ptx::Instruction*> reached_from(statements.size());
    for (const ptx::Instruction& load : statements) {
      for (Registers open = is_load(load) ? results_of(load) : Registers{}; !open.empty();) {
        const std::uint32_t reg = open.back();
        open.pop_back();
        for (const std::uint32_t reader : readers[reg]) {
          if (std::exchange(reached_from[reader], &load) == &load) continue;
          if (results[reader].empty()) uses_[reader].push_back(&load);
          open.insert(open.end(), results[reader].begin(), results[reader].end());
        }
      }
    }
  }

  [[nodiscard]] const Loads* find(std::uint32_t statement) const {
    const auto found = uses_.find(statement);
    return found != uses_.end() ? &found->second : nullptr;
  }

 private:
  std::map<std::uint32_t, Loads> uses_;
};

void probe(WarpContext& warp, const Instruction& in) {
  notify(warp, {.kind = TensorEvent::Kind::use_loads, .loads = in.detail<Loads>()});
}

}  // namespace

std::optional<Operation> load_use_probe(FunctionBuilder& function, std::uint32_t statement) {
  if (function.unit().ptx->target.number < 100) return std::nullopt;
  auto& analysis = function.state.get<std::optional<LoadUses>>();
  if (!analysis) analysis.emplace(function.body());
  const Loads* loads = analysis->find(statement);
  if (loads == nullptr) return std::nullopt;
  return Operation{.run = straight<probe>, .effects = Effects::query(UndefinedBits::none)}
      .with_detail(*loads);
}

}  // namespace warpstep::tmem
