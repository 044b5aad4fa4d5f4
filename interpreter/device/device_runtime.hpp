#pragma once

#include "interpreter/device/machine.hpp"

namespace warpstep {

/// Serves device code's calls for memory, output and launches. Allocations are no part of a
/// checkpoint, so under a debugger the answers are logged, and a replay gets the same ones.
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
  template <class Compute>
  std::uint64_t answer(Compute compute);

  Machine& machine_;
  std::map<std::uint64_t, std::uint64_t> answers_;
  std::uint64_t heap_used_ = 0;
};

}  // namespace warpstep
