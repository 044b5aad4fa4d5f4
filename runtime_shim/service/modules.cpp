#include "runtime_shim/service/modules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "interpreter/device/linker.hpp"
#include "ptx/bytes.hpp"
#include "ptx/demangle.hpp"
#include "ptx/elf.hpp"
#include "ptx/fat_binary.hpp"
#include "ptx/inventory.hpp"
#include "ptx/mapped_file.hpp"
#include "runtime_shim/service/linking.hpp"
#include "text/text.hpp"

namespace warpstep::service {
namespace {

using wire::Status;

constexpr unsigned kUnitShift = 32;

std::string explain_missing_ptx(std::optional<ptx::Problem> problem, const std::string& origin) {
  if (ptx::is_closed_library(origin)) problem = ptx::Problem::closed_library;
  return ptx::explain(problem.value_or(ptx::Problem::no_device_code), origin);
}

std::vector<wire::Variable> variables_of(const LinkedModule& module, const GlobalMemory& memory) {
  std::vector<wire::Variable> variables;
  for (const Unit& unit : module.units) {
    for (std::uint32_t index = 0; index < unit.variables.size(); ++index) {
      const VariableRef own{&unit, index};
      const Allocation* allocation = memory.find(own.address());
      if (unit.variables[index] != own || allocation == nullptr) continue;
      variables.push_back({std::string(own.variable().name),
                           {own.address(), allocation->file_offset.value_or(0)},
                           allocation->size,
                           allocation->kind == MemoryKind::managed});
    }
  }
  return variables;
}

bool calls_any(const Program& program, std::initializer_list<std::string_view> names) {
  for (const FunctionInfo& function : program.functions) {
    for (const ptx::Instruction& statement : function.body->instructions) {
      if (statement.opcode() != "call") continue;
      for (const ptx::Operand& operand : statement.operands) {
        if (operand.kind != ptx::Operand::Kind::symbol) continue;
        const auto& callee = function.definition.unit->ptx->functions[operand.symbol.index];
        if (std::count(names.begin(), names.end(), callee.name) != 0) return true;
      }
    }
  }
  return false;
}

/// The driver tells text that is no PTX at all from PTX that is wrong.
bool is_unknown_text(const wire::Code& code) {
  if (code.units.size() != 1) return false;
  const std::string_view text = ptx::as_text(code.units.front());
  return !ptx::is_fat_binary(code.units.front()) && !ptx::ElfFile::is_elf(code.units.front()) &&
         text.find(".version") == text.npos;
}

wire::KernelFacts facts_of(const Program& program) {
  const FunctionRef entry = program.kernel.entry;
  const ptx::LaunchBounds& bounds = entry.function().bounds;
  const auto unit = static_cast<std::uint64_t>(entry.unit - program.kernel.module->units.data());
  wire::KernelFacts facts{.status = Status::success,
                          .id = unit << kUnitShift | entry.index,
                          .architecture = entry.unit->ptx->target.number,
                          .known_stack = program.known_stack_bytes,
                          .most_registers = bounds.max_registers.value_or(0),
                          .uses_heap = calls_any(program, {"malloc", "free"}),
                          .prints = calls_any(program, {"vprintf"}),
                          .limits = limits_of(entry.function(), program.static_shared_bytes)};
  for (const ptx::Variable& variable : entry.unit->ptx->variables) {
    if (variable.space == ptx::Space::constant) facts.constant += variable.size;
  }
  return facts;
}

/// Nothing unless the file's static runtime is stripped; then, whether it has kernels.
std::optional<bool> stripped_with_kernels(const std::string& path) {
  try {
    const ptx::MappedFile file(path);
    const ptx::Inventory inventory =
        ptx::take_inventory(path, file.bytes(), model::device_model(), true);
    if (inventory.runtime != ptx::Inventory::Runtime::stripped) return std::nullopt;
    return !inventory.units.empty();
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

std::optional<std::string> closed_archive_in(const std::string& path) {
  try {
    const ptx::MappedFile file(path);
    for (const std::string& library :
         ptx::take_inventory(path, file.bytes(), model::device_model(), true).closed_libraries) {
      if (library.ends_with(".a")) return library;
    }
  } catch (const std::runtime_error&) {
  }
  return std::nullopt;
}

}  // namespace

std::string Modules::next_name(const std::string& origin) const {
  const auto earlier = loads_by_origin_.find(origin);
  std::string name(base_name(origin));
  if (name.ends_with(".ptx")) name.resize(name.rfind('.'));
  return earlier == loads_by_origin_.end() ? name : fmt::format("{}-{}", name, earlier->second + 1);
}

wire::Loaded Modules::load_units(Device& device, const wire::Load& request) {
  const model::DeviceModel& gpu = device.options().gpu;
  Units units = read_units(request.code, next_name(request.origin), gpu, options_.is_gpu_given);
  if (units.modules.empty()) {
    return {Status::no_binary_for_gpu, explain_missing_ptx(units.problem, request.origin)};
  }
  if (!request.is_embedded) check_calls_resolve(units);
  if (const model::Target target = units.modules.front()->target; !gpu.runs(target)) {
    remarks_.notes.push_back(
        fmt::format("{} was built for {}, and runs on a device that reports sm_{}; --arch sm_{} "
                    "changes that",
                    request.is_embedded ? request.origin : "code loaded at run time",
                    to_string(target), gpu.capability, target.number));
  }
  const std::vector<Placement> placements =
      request.twin ? placements_beside(*at(*request.twin).code) : std::vector<Placement>{};
  const auto code =
      device.load(std::move(units.modules), request.device, placements, units.resources);
  ++loads_by_origin_[request.origin];
  entries_[code->id] = {{code, request.origin, units.from_cubin}, units.problem};
  return {Status::success, "", code->id, variables_of(*code, device.memory())};
}

wire::Loaded Modules::load(Device& device, const wire::Load& request) {
  wire::Loaded loaded;
  try {
    loaded = load_units(device, request);
  } catch (const ptx::Error& error) {
    loaded = {Status::invalid_ptx, fmt::format("cannot load {}: {}", request.origin, error.what())};
  }
  if (loaded.status == Status::success || request.is_early) return loaded;
  // A real driver refuses bad PTX too, and a program that makes its own is ready for that.
  if (loaded.status == Status::invalid_ptx && !request.is_embedded) {
    remarks_.notes.push_back(loaded.log);
    if (is_unknown_text(request.code)) loaded.status = Status::invalid_image;
  } else {
    remarks_.cannot_run = loaded.log;
  }
  return loaded;
}

wire::Loaded Modules::vet(const model::DeviceModel& gpu, const wire::Vet& request) {
  try {
    const Units units = read_units(request.code, "input", gpu, options_.is_gpu_given);
    // What has no PTX is explained when it is loaded.
    if (request.is_whole && !units.problem) check_calls_resolve(units);
    return {};
  } catch (const ptx::Error& error) {
    remarks_.notes.push_back(fmt::format("cannot link: {}", error.what()));
    return {Status::invalid_ptx, error.what()};
  }
}

void Modules::unload(Device& device, wire::ModuleId id) {
  device.unload(*at(id).code);
  entries_.erase(id);
}

wire::KernelInfo Modules::find_kernel(Device& device, const wire::FindKernel& request) {
  const Entry& entry = entries_.at(request.module);
  const std::optional<FunctionRef> found = entry.module.code->find_function(request.name);
  if (!found || !found->function().is_kernel || !found->function().is_defined) {
    if (entry.problem)
      remarks_.cannot_run = explain_missing_ptx(entry.problem, entry.module.origin);
    return {};
  }
  try {
    wire::KernelInfo info{facts_of(*device.program({entry.module.code, *found}))};
    const std::vector<std::uint32_t> offsets = parameter_offsets(found->function());
    for (const ptx::Variable& parameter : found->function().parameters) {
      info.parameters.push_back({offsets[info.parameters.size()], parameter.size});
    }
    return info;
  } catch (const ptx::Error& error) {
    remarks_.cannot_run = error.what();
    return {{Status::invalid_ptx}};
  }
}

wire::KernelUsage Modules::find_usage(const wire::FindUsage& request) const {
  const ptx::KernelResources* resources = kernel(request.module, request.kernel).resources();
  if (resources == nullptr) return {};
  return {static_cast<std::uint16_t>(resources->registers), resources->barriers,
          resources->stack_bytes};
}

std::vector<std::string> Modules::kernel_names(wire::ModuleId id) const {
  std::vector<std::string> names;
  for (const Unit& unit : entries_.at(id).module.code->units) {
    for (std::uint32_t index = 0; index < unit.functions.size(); ++index) {
      const FunctionRef own{&unit, index};
      if (unit.functions[index] == own && own.function().is_kernel && own.function().is_defined) {
        names.emplace_back(own.function().name);
      }
    }
  }
  return names;
}

Kernel Modules::kernel(wire::ModuleId id, std::uint64_t kernel_id) const {
  const std::shared_ptr<const LinkedModule>& code = entries_.at(id).module.code;
  const Unit& unit = code->units.at(kernel_id >> kUnitShift);
  return {code, unit.functions.at(static_cast<std::uint32_t>(kernel_id))};
}

void explain_hidden_runtime(const std::string& file, const std::string& program, Remarks& remarks) {
  // The compilers ask too, and do without.
  if (base_name(file).starts_with("libnv")) return;
  if (base_name(file).starts_with("libcute_dsl_runtime")) {
    remarks.cannot_check.push_back(
        "the CuTe DSL is not supported: " + file +
        " launches its kernels through a stripped copy of the CUDA runtime; docs/hosts.md says how "
        "to run their PTX");
  } else if (ptx::is_closed_library(file)) {
    remarks.cannot_run = ptx::explain(ptx::Problem::closed_library, file);
  } else if (const std::optional<std::string> archive = closed_archive_in(file)) {
    remarks.cannot_run = ptx::explain(ptx::Problem::closed_library, *archive);
  } else if (const std::optional<bool> has_kernels = stripped_with_kernels(file)) {
    const std::string text = ptx::explain(ptx::Problem::stripped_runtime, file);
    // A library with no kernels may only be probing, on behalf of a program that can do without it.
    if (file == program) remarks.cannot_run = text;
    if (file != program) (*has_kernels ? remarks.cannot_check : remarks.notes).push_back(text);
  }
}

}  // namespace warpstep::service
