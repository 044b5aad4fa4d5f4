#include "interpreter/device/code_store.hpp"

#include <algorithm>

#include "interpreter/device/linker.hpp"
#include "interpreter/lowering/lower.hpp"

namespace warpstep {
namespace {

bool has_variable_at(const LinkedModule& module, Address address) {
  return std::any_of(module.units.begin(), module.units.end(), [&](const Unit& unit) {
    return std::count(unit.variable_addresses.begin(), unit.variable_addresses.end(), address) != 0;
  });
}

}  // namespace

std::shared_ptr<const LinkedModule> CodeStore::load(
    std::vector<std::shared_ptr<const ptx::Module>> units, int ordinal,
    std::span<const Placement> placements, std::shared_ptr<const ptx::Resources> resources) {
  auto module = std::make_shared<LinkedModule>();
  module->id = next_id_;
  module->ordinal = ordinal;
  module->resources = std::move(resources);
  for (auto& unit : units) module->units.push_back({.ptx = std::move(unit)});
  try {
    link(*module, placements, next_code_,
         [this](const AllocationRequest& request) { return device_.allocate(request); });
  } catch (const ptx::Error&) {
    free_variables(*module);
    throw;
  }
  ++next_id_;
  return modules_.emplace_back(std::move(module));
}

void CodeStore::unload(const LinkedModule& module) {
  // The list may be its last owner.
  const auto kept =
      *std::ranges::find(modules_, &module, &std::shared_ptr<const LinkedModule>::get);
  free_variables(module);
  std::erase(modules_, kept);
  if (keeps_code) return;
  for (const Unit& unit : module.units) {
    waypoints_.erase(waypoints_.lower_bound({&unit, 0}),
                     waypoints_.upper_bound({&unit, UINT32_MAX}));
  }
  std::erase_if(programs_,
                [&](const auto& entry) { return entry.second->kernel.module.get() == &module; });
}

void CodeStore::free_variables(const LinkedModule& module) {
  for (const Unit& unit : module.units) {
    for (std::size_t index = 0; index < unit.variable_addresses.size(); ++index) {
      const Address address = unit.variable_addresses[index];
      const bool is_shared = unit.ptx->variables[index].managed &&
                             std::any_of(modules_.begin(), modules_.end(), [&](const auto& other) {
                               return other.get() != &module && has_variable_at(*other, address);
                             });
      if (address != 0 && !is_shared) device_.free(address);
    }
    std::erase_if(statics_, [&](const auto& entry) {
      return entry.first.first == &unit && device_.free(entry.second);
    });
  }
}

std::shared_ptr<const Program> CodeStore::program(const Kernel& kernel) {
  if (const auto found = programs_.find(kernel.entry); found != programs_.end())
    return found->second;
  const DeviceOptions& options = device_.options();
  const auto place = [&](const Unit& unit, const ptx::Variable& variable) {
    return static_address(*kernel.module, unit, variable);
  };
  const std::shared_ptr<Program> program =
      lower(kernel, {options.fidelity, options.isa, place, options.gpu, !options.is_lenient,
                     &waypoints_, nullptr, instrumenter_});
  for (Instruction& in : program->code) {
    in.watched = in.starts_statement && watched_.contains(in.info->origin.statement);
  }
  return programs_[kernel.entry] = program;
}

void CodeStore::set_waypoints(FunctionRef function, const Waypoints& waypoints) {
  waypoints_[function] = waypoints;
  std::erase_if(programs_, [&](const auto& entry) {
    return std::ranges::count(entry.second->functions, function, &FunctionInfo::definition) != 0;
  });
}

void CodeStore::watch(const ptx::Instruction& statement, bool watched) {
  watched ? (void)watched_.insert(&statement) : (void)watched_.erase(&statement);
  for (const auto& [entry, program] : programs_) {
    for (Instruction& in : program->code) {
      if (in.starts_statement && in.info->origin.statement == &statement) in.watched = watched;
    }
  }
}

Address CodeStore::static_address(const LinkedModule& module, const Unit& unit,
                                  const ptx::Variable& variable) {
  if (const auto found = statics_.find({&unit, &variable}); found != statics_.end())
    return found->second;
  const Allocate allocate = [this](const auto& request) { return device_.allocate(request); };
  const Allocation& allocation =
      allocate_variable(variable, module.ordinal, std::nullopt, allocate);
  relocate(unit, variable, allocation.bytes);
  return statics_[{&unit, &variable}] = allocation.address;
}

}  // namespace warpstep
