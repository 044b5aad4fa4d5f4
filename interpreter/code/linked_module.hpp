// PTX units that were loaded together, with their symbols bound to addresses.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "interpreter/base/ids.hpp"
#include "ptx/module.hpp"

namespace warpstep {

namespace ptx {
class Resources;
struct KernelResources;
}  // namespace ptx

struct Unit;

/// The distance between the addresses of neighbouring functions.
inline constexpr std::uint64_t kFunctionSpacing = 16;

struct FunctionRef {
  const Unit* unit = nullptr;
  std::uint32_t index = 0;

  [[nodiscard]] const ptx::Function& function() const;
  [[nodiscard]] const ptx::Body& body() const;
  /// What a pointer to the function holds.
  [[nodiscard]] Address address() const;
  friend auto operator<=>(const FunctionRef&, const FunctionRef&) = default;
};

struct VariableRef {
  const Unit* unit = nullptr;
  std::uint32_t index = 0;

  [[nodiscard]] const ptx::Variable& variable() const;
  /// 0 for a shared variable, whose place depends on the kernel, and for an undefined one.
  [[nodiscard]] Address address() const;
  friend auto operator<=>(const VariableRef&, const VariableRef&) = default;
};

struct Unit {
  std::shared_ptr<const ptx::Module> ptx;
  /// For each of the unit's functions and variables, the definition that won; itself if none did.
  std::vector<FunctionRef> functions;
  std::vector<VariableRef> variables;
  std::vector<Address> variable_addresses;
  Address code_address = 0;
};

struct LinkedModule {
  /// Counts the modules of a device from 0.
  std::uint32_t id = 0;
  int ordinal = 0;
  std::vector<Unit> units;
  /// Null where its machine code cannot be known.
  std::shared_ptr<const ptx::Resources> resources;

  [[nodiscard]] std::optional<FunctionRef> find_function(std::string_view name) const;
  [[nodiscard]] std::optional<VariableRef> find_variable(std::string_view name) const;
  [[nodiscard]] std::optional<FunctionRef> function_at(Address address) const;
};

struct Kernel {
  std::shared_ptr<const LinkedModule> module;
  FunctionRef entry;

  /// Null if they cannot be known. The first call may run ptxas.
  [[nodiscard]] const ptx::KernelResources* resources() const;
};

/// The offset of each of a kernel's parameters in its argument buffer, then the buffer's size.
[[nodiscard]] std::vector<std::uint32_t> parameter_offsets(const ptx::Function& kernel);

}  // namespace warpstep
