#pragma once

#include "interpreter/device/machine.hpp"

namespace warpstep {

/// Serves device code's calls for memory, output and launches.
class DeviceRuntime final : public DeviceServices {
 public:
  explicit DeviceRuntime(Machine& machine) : machine_(machine) {
    machine.environment.services = this;
  }

  void print(std::string_view text) override;
  Address allocate(WarpContext& warp, std::uint64_t size, std::uint64_t alignment) override;
  bool free(WarpContext& warp, Address address) override;
  Address allocate_internal(WarpContext& warp, std::uint64_t size) override;
  void free_internal(Address address) override;
  StreamId new_stream() override;
  const Program& program(WarpContext& warp, const Kernel& kernel) override;
  WorkId submit(WarpContext& warp, Work work) override;
  std::optional<Dim3> cancel_cluster(WarpContext& warp) override;

 private:
  Machine& machine_;
};

}  // namespace warpstep
