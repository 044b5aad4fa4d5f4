#include "gdbstub/image/code_map.hpp"

#include <algorithm>

#include "interpreter/code/program.hpp"

namespace warpstep::gdb {
namespace {

constexpr std::uint64_t kFunctionAlignment = 16;

const ptx::Body* readable_body(const FunctionRef& function) {
  try {
    return function.function().is_defined ? &function.body() : nullptr;
  } catch (const ptx::Error&) {
    return nullptr;
  }
}

}  // namespace

std::vector<UnitCode*> units_of(const std::vector<ModuleCode*>& modules) {
  std::vector<UnitCode*> units;
  for (ModuleCode* module : modules) {
    for (UnitCode& unit : module->units) units.push_back(&unit);
  }
  return units;
}

ModuleCode& CodeMap::add(std::shared_ptr<const LinkedModule> module) {
  ModuleCode& code = modules_[module.get()];
  code = {std::move(module), next_};
  next_ += kFunctionAlignment;
  for (const Unit& unit : code.module->units) add_unit(unit, code.units.emplace_back());
  code.end = next_;
  return code;
}

void CodeMap::add_unit(const Unit& unit, UnitCode& code) {
  code = {&unit, next_};
  for (std::uint32_t index = 0; index < unit.ptx->functions.size(); ++index) {
    const FunctionRef definition{&unit, index};
    const ptx::Body* body = readable_body(definition);
    if (body == nullptr || find(*body, unit) != nullptr) continue;
    FunctionCode& function = functions_[next_] = {definition, body, next_, next_};
    by_body_[{&unit, body}] = &function;
    code.functions.push_back(&function);
    next_ = round_up(function.end() + 1, kFunctionAlignment);
  }
  next_ += kFunctionAlignment;
  code.end = next_;
}

void CodeMap::remove(const LinkedModule& module) {
  const auto found = modules_.find(&module);
  if (found == modules_.end()) return;
  for (const UnitCode& unit : found->second.units) {
    for (const FunctionCode* function : unit.functions) by_body_.erase({unit.unit, function->body});
    functions_.erase(functions_.lower_bound(unit.begin), functions_.lower_bound(unit.end));
  }
  modules_.erase(found);
}

std::pair<Address, Address> CodeMap::range_of(const LinkedModule& module) const {
  const auto found = modules_.find(&module);
  if (found == modules_.end()) return {};
  return {found->second.steering_marker, found->second.end};
}

const FunctionCode* CodeMap::function_at(Address address) const {
  const auto after = functions_.upper_bound(address);
  if (after == functions_.begin()) return nullptr;
  const FunctionCode& function = std::prev(after)->second;
  return address < function.end() ? &function : nullptr;
}

const FunctionCode* CodeMap::find(const ptx::Body& body, const Unit& unit) const {
  const auto found = by_body_.find({&unit, &body});
  return found == by_body_.end() ? nullptr : found->second;
}

const FunctionCode* CodeMap::function_of(const Instruction& in) const {
  const FunctionInfo* function = in.info->origin.function;
  return function == nullptr ? nullptr : find(*function->body, *function->definition.unit);
}

Address CodeMap::address_of(const Instruction& in) const {
  const FunctionCode* function = function_of(in);
  return function == nullptr ? 0 : function->address_of(in);
}

bool CodeMap::is_steering_marker(Address address) const {
  return std::any_of(modules_.begin(), modules_.end(), [address](const auto& entry) {
    return entry.second.steering_marker == address;
  });
}

Address CodeMap::add_shared_pointer(const ptx::Variable& variable) {
  shared_names_.push_back({std::string(variable.name), variable.size == 0});
  return context::kBase + context::kSharedTable + (shared_names_.size() - 1) * sizeof(Address);
}

}  // namespace warpstep::gdb
