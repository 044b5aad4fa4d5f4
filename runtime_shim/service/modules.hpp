// The modules that one process has loaded, and what is said when one cannot be.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "ptx/diagnosis.hpp"
#include "runtime_shim/service/service.hpp"
#include "runtime_shim/wire/messages.hpp"

namespace warpstep::service {

/// Said once the device is no longer held.
struct Remarks {
  std::vector<std::string> notes;
  std::vector<std::string> cannot_check;
  std::optional<std::string> cannot_run;
};

class Modules {
 public:
  Modules(const Options& options, Remarks& remarks) : options_(options), remarks_(remarks) {}

  [[nodiscard]] wire::Loaded load(Device& device, const wire::Load& request);
  [[nodiscard]] wire::Loaded vet(const model::DeviceModel& gpu, const wire::Vet& request);
  void unload(Device& device, wire::ModuleId id);
  [[nodiscard]] wire::KernelInfo find_kernel(Device& device, const wire::FindKernel& request);
  [[nodiscard]] wire::KernelUsage find_usage(const wire::FindUsage& request) const;
  [[nodiscard]] std::vector<std::string> kernel_names(wire::ModuleId id) const;

  [[nodiscard]] LoadedModule& at(wire::ModuleId id) { return entries_.at(id).module; }
  [[nodiscard]] Kernel kernel(wire::ModuleId id, std::uint64_t kernel_id) const;

 private:
  struct Entry {
    LoadedModule module;
    /// Why one of its units had no PTX.
    std::optional<ptx::Problem> problem;
  };

  [[nodiscard]] wire::Loaded load_units(Device& device, const wire::Load& request);
  [[nodiscard]] std::string next_name(const std::string& origin) const;

  const Options& options_;
  Remarks& remarks_;
  std::map<wire::ModuleId, Entry> entries_;
  std::map<std::string, unsigned> loads_by_origin_;
};

/// For a file that asks for NVIDIA's undocumented tables.
void explain_hidden_runtime(const std::string& file, const std::string& program, Remarks& remarks);

}  // namespace warpstep::service
