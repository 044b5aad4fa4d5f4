// Device code. A module is sent to the service when a context first needs it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime_shim/client/context.hpp"
#include "runtime_shim/client/memory.hpp"

namespace warpstep::client {

struct Module;

/// Stands for a CUfunction, a CUkernel and a cudaKernel_t alike.
struct Function : Object {
  static constexpr Status kBadHandle = Status::invalid_handle;

  Function(Module& owner, std::string symbol) : module(owner), name(std::move(symbol)) {}
  /// Loads the module, if need be.
  const wire::KernelInfo& info();
  /// The first call may take as long as compiling the kernel.
  const wire::KernelUsage& usage();
  void add_usage(model::KernelLimits& limits);

  Module& module;
  std::string name;
  /// The host function that the runtime knows it by.
  const void* stub = nullptr;
  /// Those that were set, by device and CUfunction_attribute.
  std::map<std::pair<int, int>, int> attributes;
  std::optional<wire::KernelInfo> known;
  std::optional<wire::KernelUsage> known_usage;
  bool has_told_occupancy = false;
};

/// A module as it is loaded in one context.
struct Instance {
  wire::ModuleId id = 0;
  unsigned generation = 0;
  std::map<std::string, Address> variables;
};

/// Stands for a CUmodule, a CUlibrary and a registered fat binary alike.
struct Module : Object {
  static constexpr Status kBadHandle = Status::invalid_handle;

  Module();
  ~Module() override;

  /// For a registered fat binary, which stays where it is.
  const void* embedded = nullptr;
  /// For code that the program loaded by itself.
  std::string origin;
  wire::Code code;

  std::map<std::string, std::unique_ptr<Function>> functions;
  /// The host stubs and shadow variables that were registered.
  std::vector<const void*> host_symbols;
  /// The pointer through which the host reaches each __managed__ variable.
  std::map<std::string, void**> managed;
  bool host_uses_managed = false;
  /// By the context's id.
  std::map<std::uint64_t, Instance> instances;
};

/// `log` gets the reason for a refusal.
Instance& instance(Module& module, Context& context, std::string* log = nullptr);
/// Loads it for a debugger, without complaint if it cannot be. A library's code that has no source
/// lines waits for its first use: PyTorch and NVIDIA's libraries register thousands of such
/// modules.
void load_early(Module& module);
void unload_instances(const Context& context);
/// Gives __managed__ variables memory again after a reset.
void reload_managed_variables(Context& context);

Function& function_named(Module& module, const std::string& name);
/// By its handle or, for the runtime, its host stub.
[[nodiscard]] Function& function_for(const void* handle);
/// Null if there is none.
[[nodiscard]] Allocation* variable_named(Module& module, const std::string& name);
[[nodiscard]] Allocation& variable_for(const void* shadow);

void register_function(Module& module, const void* stub, const std::string& name);
void register_variable(Module& module, const void* shadow, const std::string& name);

}  // namespace warpstep::client
