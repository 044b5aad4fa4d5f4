#include "cli/inspect/obstacles.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "interpreter/device/device.hpp"
#include "interpreter/lowering/lower.hpp"
#include "ptx/availability.hpp"
#include "ptx/demangle.hpp"
#include "ptx/validity.hpp"
#include "runtime_shim/service/linking.hpp"

namespace warpstep::cli {
namespace {

using Modules = std::vector<std::shared_ptr<const ptx::Module>>;

bool names_undefined_symbol(const Unit& unit, const ptx::Operand& operand) {
  if (operand.kind == ptx::Operand::Kind::symbol) {
    const auto [kind, index] = operand.symbol;
    if (kind == ptx::Symbol::Kind::function) return !unit.functions[index].function().is_defined;
    return kind == ptx::Symbol::Kind::module_variable && unit.variables[index].address() == 0;
  }
  return std::ranges::any_of(operand.elements, [&](const ptx::Operand& element) {
    return names_undefined_symbol(unit, element);
  });
}

class Search {
 public:
  Search(const model::DeviceModel& gpu, bool awaits_link)
      : device_({.gpu = gpu}), awaits_link_(awaits_link) {}

  void add(Modules modules) {
    const std::size_t earlier = obstacles.size();
    for (const auto& module : modules) add_invalid_statements(*module);
    if (obstacles.size() != earlier) return;
    service::add_built_in_units(modules);
    noting_errors([&] {
      const std::shared_ptr<const LinkedModule> linked = device_.load(std::move(modules));
      for (const Unit& unit : linked->units) {
        for (std::uint32_t index = 0; index < unit.functions.size(); ++index) {
          noting_errors([&] { add_kernel({linked, {&unit, index}}); });
        }
      }
      device_.unload(*linked);
    });
  }

  std::vector<std::string> obstacles;

 private:
  template <class Step>
  void noting_errors(Step step) {
    try {
      step();
    } catch (const ptx::Error& error) {
      obstacles.emplace_back(error.what());
    }
  }

  /// Lowering would stop at the first.
  void add_invalid_statements(const ptx::Module& module) {
    for (std::uint32_t index = 0; index < module.functions.size(); ++index) {
      if (!module.functions[index].is_defined) continue;
      noting_errors([&] {
        for (const ptx::Instruction& statement : module.body(index).instructions) {
          const std::optional<std::string> problem = ptx::target_problem(module, statement);
          if (!problem || !forms_.emplace(statement.name).second) continue;
          obstacles.emplace_back(ptx::invalid_statement(module, statement, *problem).what());
        }
      });
    }
  }

  void add_kernel(const Kernel& kernel) {
    const ptx::Function& function = kernel.entry.function();
    if (!function.is_kernel || !function.is_defined) return;
    // Nothing runs, so any address will do, and no program is kept.
    const auto anywhere = [](const Unit&, const ptx::Variable&) { return Address{1}; };
    const auto program = lower(kernel, {.static_address = anywhere, .gpu = device_.options().gpu});
    for (const UnsupportedStatement& each : program->unsupported) {
      const auto is_undefined = [&](const ptx::Operand& operand) {
        return names_undefined_symbol(*each.function.unit, operand);
      };
      if (awaits_link_ && std::ranges::any_of(each.statement->operands, is_undefined)) continue;
      if (!forms_.emplace(each.statement->name).second) continue;
      obstacles.push_back(fmt::format("A launch of {} ends where a thread finds that it {}.",
                                      ptx::short_name(function.name), each.reason));
    }
  }

  Device device_;
  bool awaits_link_;
  /// One line is enough for each form of an instruction.
  std::set<std::string> forms_;
};

}  // namespace

std::vector<std::string> find_obstacles(const ptx::Inventory& inventory,
                                        const model::DeviceModel& gpu) {
  Search search(gpu, inventory.awaits_device_link);
  Modules relocatable;
  for (const ptx::Unit& unit : inventory.units) {
    if (!unit.module) continue;
    unit.is_relocatable ? relocatable.push_back(unit.module) : search.add({unit.module});
  }
  search.add(std::move(relocatable));
  return std::move(search.obstacles);
}

}  // namespace warpstep::cli
