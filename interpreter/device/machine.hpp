// The device's own parts, as the scheduler and the device runtime see them.
#pragma once

#include "interpreter/device/code_store.hpp"
#include "interpreter/device/observer_list.hpp"
#include "interpreter/device/work_queue.hpp"

namespace warpstep {

/// Warps start above this priority, and a forced switch puts one below it.
inline constexpr std::uint64_t kInitialPriority = std::uint64_t{1} << 63;

/// Everything that running changes, except global memory.
struct DeviceState {
  WorkQueue queue;
  std::map<WorkId, Grid> grids;
  BlockTable blocks;
  /// Slots, in the order that their blocks started.
  std::vector<std::uint32_t> resident;
  std::vector<std::uint32_t> vacant;
  /// Under seed 0, the place in `resident` whose turn it is.
  std::size_t turn = 0;
  /// Under a seed, how many blocks to keep resident.
  std::size_t wanted_blocks = 1;
  RandomSchedule random_schedule;
  std::optional<WarpRef> current;

  std::uint64_t launches = 0;
  std::uint64_t time = 0;
  /// As they were when the checkpoint was taken.
  std::uint64_t position = 0;
  WorkId next_work = 0;
  /// How many times device code has called on the device: see DeviceRuntime.
  std::uint64_t runtime_calls = 0;
  std::optional<Fault> fault;
  bool is_deadlocked = false;
};

struct Machine {
  Machine(Device& owner, DeviceOptions with_options);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine() = default;

  const Allocation* allocate(const AllocationRequest& request, WarpContext* warp);
  bool free(Address address, HostSite site, WarpContext* warp);
  /// Throws ptx::Error.
  void submit(WorkId id, Work work, WarpContext* warp);
  /// The work's own part is over.
  void end_work(WorkId id);

  Device& device;
  DeviceOptions options;
  DeviceLimits limits;
  GlobalMemory memory;
  CodeStore code;
  DeviceState state;
  WorkId next_work = 1;
  Environment environment;
  WarpContext context{environment};
  ObserverList observers{context};
};

}  // namespace warpstep
