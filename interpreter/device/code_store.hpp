// The modules that are loaded, and the kernels that have been decoded.
#pragma once

#include <map>
#include <set>

#include "interpreter/code/waypoints.hpp"
#include "interpreter/device/device.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep {

class CodeStore {
 public:
  explicit CodeStore(Device& device) : device_(device) {}

  std::shared_ptr<const LinkedModule> load(std::vector<std::shared_ptr<const ptx::Module>> units,
                                           int ordinal, std::span<const Placement> placements,
                                           std::shared_ptr<const ptx::Resources> resources);
  void unload(const LinkedModule& module);
  [[nodiscard]] const std::vector<std::shared_ptr<const LinkedModule>>& modules() const {
    return modules_;
  }

  std::shared_ptr<const Program> program(const Kernel& kernel);
  void instrument_with(Instrumenter* instrumenter) { instrumenter_ = instrumenter; }
  void watch(const ptx::Instruction& statement, bool watched);
  void set_waypoints(FunctionRef function, const Waypoints& waypoints);

  /// Kernels stay decoded after their module is unloaded, for a replay.
  bool keeps_code = false;

 private:
  Address static_address(const LinkedModule& module, const Unit& unit,
                         const ptx::Variable& variable);
  void free_variables(const LinkedModule& module);

  Device& device_;
  std::vector<std::shared_ptr<const LinkedModule>> modules_;
  std::uint32_t next_id_ = 0;
  Address next_code_ = kCodeWindow;
  std::map<FunctionRef, std::shared_ptr<Program>> programs_;
  /// The global and constant variables that functions declare.
  std::map<std::pair<const Unit*, const ptx::Variable*>, Address> statics_;
  std::set<const ptx::Instruction*> watched_;
  std::map<FunctionRef, Waypoints> waypoints_;
  Instrumenter* instrumenter_ = nullptr;
};

}  // namespace warpstep
