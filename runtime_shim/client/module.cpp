#include "runtime_shim/client/module.hpp"

#include <sys/auxv.h>

#include <algorithm>
#include <unordered_map>

#include "runtime_shim/client/call_site.hpp"
#include "runtime_shim/client/code_image.hpp"
#include "runtime_shim/client/debug_points.hpp"
#include "runtime_shim/client/session.hpp"
#include "runtime_shim/client/thread.hpp"

namespace warpstep::client {
namespace {

struct HostSymbol {
  Module* module = nullptr;
  Function* function = nullptr;
  std::string variable;
};

struct Registry {
  std::vector<Module*> modules;
  /// A template's stub can be registered by several modules; any of them will do.
  std::unordered_map<const void*, std::vector<HostSymbol>> symbols;
};

Registry& registry() { return immortal<Registry>(); }

const HostSymbol* host_symbol(const void* address) {
  const auto found = registry().symbols.find(address);
  return found == registry().symbols.end() ? nullptr : &found->second.front();
}

bool is_ours(const Instance& loaded) { return loaded.generation == connection_generation(); }

bool is_in_executable(const void* address) {
  return object_path(address) == object_path(pointer_to(getauxval(AT_PHDR)));
}

wire::Loaded send(const Module& module, const Context& context, bool is_early) {
  std::optional<wire::ModuleId> twin;
  for (const auto& [owner, other] : module.instances) {
    if (is_ours(other)) twin = other.id;
  }
  if (module.embedded == nullptr) {
    return service().ask(
        wire::Load{module.origin, module.code, false, false, context.device, twin});
  }
  return service().ask(wire::Load{object_path(module.embedded), code_in(module.embedded), true,
                                  is_early, context.device, twin});
}

std::vector<wire::Shadow> shadows_of(const Module& module, const Instance& loaded) {
  std::vector<wire::Shadow> shadows;
  for (const void* address : module.host_symbols) {
    const auto found = loaded.variables.find(host_symbol(address)->variable);
    if (found == loaded.variables.end()) continue;
    shadows.push_back({address_of(address), {found->second, allocation_at(found->second)->size}});
  }
  return shadows;
}

Instance& add_instance(Module& module, Context& context, const wire::Loaded& loaded) {
  Instance& added = module.instances[context.id] = {loaded.module, connection_generation()};
  for (const wire::Variable& variable : loaded.variables) {
    added.variables[variable.name] = variable.place.address;
    if (Allocation* shared = allocation_at(variable.place.address)) {
      ++shared->instances;
      continue;
    }
    record({.address = variable.place.address,
            .size = variable.size,
            .kind = variable.managed ? MemoryKind::managed : MemoryKind::device,
            .owner = Allocation::Owner::module,
            .file_offset = variable.place.file_offset,
            .context = variable.managed ? nullptr : &context,
            .device = context.device});
    const auto pointer = module.managed.find(variable.name);
    if (pointer != module.managed.end()) *pointer->second = pointer_to(variable.place.address);
  }
  if (is_debuggable()) {
    pass_debug_point({.kind = wire::DebugPoint::Kind::loaded,
                      .module = loaded.module,
                      .shadows = shadows_of(module, added)});
  }
  return added;
}

void unload(const Instance& loaded) {
  for (const auto& [name, address] : loaded.variables) {
    Allocation* variable = allocation_at(address);
    if (variable != nullptr && --variable->instances == 0) forget(*variable);
  }
  if (!is_ours(loaded)) return;
  pass_debug_point({wire::DebugPoint::Kind::unloading, loaded.id});
  service().tell(wire::Unload{loaded.id});
}

}  // namespace

const wire::KernelInfo& Function::info() {
  if (!known) {
    wire::KernelInfo found =
        service().ask(wire::FindKernel{instance(module, context_for_queries()).id, name});
    if (found.facts.status == Status::not_found && stub != nullptr) {
      refuse(Status::invalid_device_function);
    }
    require(found.facts.status == Status::success, found.facts.status);
    known = std::move(found);
  }
  return *known;
}

void Function::add_usage(model::KernelLimits& limits) {
  limits.registers = usage().registers;
  limits.barriers = static_cast<std::uint8_t>(usage().barriers);
}

const wire::KernelUsage& Function::usage() {
  if (!known_usage) {
    const std::uint64_t id = info().facts.id;
    known_usage = service().ask(wire::FindUsage{instance(module, context_for_queries()).id, id});
  }
  return *known_usage;
}

Module::Module() { registry().modules.push_back(this); }

Module::~Module() {
  std::erase(registry().modules, this);
  for (const void* address : host_symbols) {
    std::vector<HostSymbol>& symbols = registry().symbols[address];
    std::erase_if(symbols, [this](const HostSymbol& symbol) { return symbol.module == this; });
    if (symbols.empty()) registry().symbols.erase(address);
  }
  for (const auto& [owner, loaded] : instances) unload(loaded);
}

Instance& instance(Module& module, Context& context, std::string* log) {
  // A forked child has its parent's, which are of no use to it.
  while (!module.instances.empty() && !is_ours(module.instances.begin()->second)) {
    unload(module.instances.extract(module.instances.begin()).mapped());
  }
  const auto found = module.instances.find(context.id);
  if (found != module.instances.end()) return found->second;
  const wire::Loaded loaded = send(module, context, false);
  give(log, loaded.log);
  require(loaded.status == Status::success, loaded.status);
  return add_instance(module, context, loaded);
}

void load_early(Module& module) {
  const Debuggability level = debuggability_of(module.embedded);
  if (level == Debuggability::none) return;
  if (level == Debuggability::ptx && !is_in_executable(module.embedded))
    return note_deferred_code();
  const wire::Loaded loaded = send(module, primary_context(0), true);
  if (loaded.status == Status::success) add_instance(module, primary_context(0), loaded);
}

void unload_instances(const Context& context) {
  for (Module* module : registry().modules) {
    if (const auto loaded = module->instances.extract(context.id)) unload(loaded.mapped());
  }
}

void reload_managed_variables(Context& context) {
  for (Module* module : registry().modules) {
    if (module->host_uses_managed) instance(*module, context);
  }
}

Function& function_named(Module& module, const std::string& name) {
  std::unique_ptr<Function>& function = module.functions[name];
  if (!function) function = std::make_unique<Function>(module, name);
  return *function;
}

Function& function_for(const void* handle) {
  if (auto* function = find<Function>(handle)) return *function;
  const HostSymbol* symbol = host_symbol(handle);
  if (symbol != nullptr && symbol->function != nullptr) return *symbol->function;
  const int version = this_thread().call.runtime_version;
  refuse(version == 12 || (version != 0 && handle == nullptr) ? Status::invalid_device_function
                                                              : Status::invalid_handle);
}

Allocation* variable_named(Module& module, const std::string& name) {
  const Instance& loaded = instance(module, current_context());
  const auto found = loaded.variables.find(name);
  return found == loaded.variables.end() ? nullptr : allocation_at(found->second);
}

Allocation& variable_for(const void* shadow) {
  current_context();
  // The host names a __managed__ variable by its own address.
  Allocation* variable = allocation_at(address_of(shadow));
  if (const HostSymbol* symbol = host_symbol(shadow)) {
    variable = variable_named(*symbol->module, symbol->variable);
  }
  require(variable != nullptr && variable->owner == Allocation::Owner::module,
          Status::invalid_symbol);
  return *variable;
}

void register_function(Module& module, const void* stub, const std::string& name) {
  Function& function = function_named(module, name);
  function.stub = stub;
  module.host_symbols.push_back(stub);
  registry().symbols[stub].push_back({&module, &function});
}

void register_variable(Module& module, const void* shadow, const std::string& name) {
  module.host_symbols.push_back(shadow);
  registry().symbols[shadow].push_back({&module, nullptr, name});
}

}  // namespace warpstep::client
