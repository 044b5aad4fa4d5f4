#include "interpreter/code/linked_module.hpp"
#include "ptx/machine_code/resources.hpp"

#include <algorithm>

namespace warpstep {

const ptx::Function& FunctionRef::function() const { return unit->ptx->functions[index]; }

const ptx::Body& FunctionRef::body() const { return unit->ptx->body(index); }

Address FunctionRef::address() const { return unit->code_address + index * kFunctionSpacing; }

const ptx::Variable& VariableRef::variable() const { return unit->ptx->variables[index]; }

Address VariableRef::address() const { return unit->variable_addresses[index]; }

std::optional<FunctionRef> LinkedModule::find_function(std::string_view name) const {
  for (const Unit& unit : units) {
    const std::optional<std::uint32_t> index = unit.ptx->find_function(name);
    if (index && unit.functions[*index].function().is_defined) return unit.functions[*index];
  }
  return std::nullopt;
}

std::optional<VariableRef> LinkedModule::find_variable(std::string_view name) const {
  for (const Unit& unit : units) {
    const std::optional<std::uint32_t> index = unit.ptx->find_variable(name);
    if (index && unit.variables[*index].address() != 0) return unit.variables[*index];
  }
  return std::nullopt;
}

std::optional<FunctionRef> LinkedModule::function_at(Address address) const {
  for (const Unit& unit : units) {
    const std::uint64_t offset = address - unit.code_address;
    if (offset % kFunctionSpacing == 0 && offset / kFunctionSpacing < unit.functions.size()) {
      return unit.functions[offset / kFunctionSpacing];
    }
  }
  return std::nullopt;
}

const ptx::KernelResources* Kernel::resources() const {
  return module->resources ? module->resources->of(entry.function().name) : nullptr;
}

std::vector<std::uint32_t> parameter_offsets(const ptx::Function& kernel) {
  std::vector<std::uint32_t> offsets;
  std::uint64_t end = 0;
  for (const ptx::Variable& parameter : kernel.parameters) {
    const std::uint64_t offset = round_up(end, std::max(parameter.alignment, 1U));
    offsets.push_back(static_cast<std::uint32_t>(offset));
    end = offset + parameter.size;
  }
  offsets.push_back(static_cast<std::uint32_t>(end));
  return offsets;
}

}  // namespace warpstep
