// Faults the kernels that touch memory which their device may not: another device's without peer
// access, or a mapping or registration that does not allow it.
#pragma once

#include <array>
#include <map>

#include "interpreter/execution/observer.hpp"
#include "runtime_shim/wire/messages.hpp"

namespace warpstep {
class Device;
}

namespace warpstep::service {

/// It hears accesses only from the first launch on a device that some memory is closed to.
class Reach : public Observer {
 public:
  void permit(const wire::Permit& permit);
  [[nodiscard]] bool allows(Address allocation, int ordinal, bool writes) const;
  /// Call before a launch is submitted.
  void prepare(Device& device, int ordinal);

  [[nodiscard]] Interest interest() const override { return {.memory = is_watching_}; }
  void on_free(const Allocation& allocation, HostSite site, WarpContext* warp) override;
  void on_access(WarpContext& warp, MemoryAccess& access) override;

 private:
  using Permits = std::map<Address, wire::Permit>;

  void count(const wire::Permit& permit, int step);
  void erase(Permits::iterator permit);

  Permits permits_;
  /// For each device, the ranges that it may not write.
  std::array<int, 8 * sizeof(wire::DeviceSet)> closed_{};
  bool is_watching_ = false;
};

}  // namespace warpstep::service
