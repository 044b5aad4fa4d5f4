// The device's own parts, as the scheduler and the device runtime see them.
#pragma once

#include "interpreter/device/code_store.hpp"
#include "interpreter/device/observer_list.hpp"
#include "interpreter/device/witness.hpp"
#include "interpreter/device/work_queue.hpp"

namespace warpstep {

/// Warps start above this priority, and a forced switch puts one below it.
inline constexpr std::uint64_t kInitialPriority = std::uint64_t{1} << 63;

/// Everything that running changes, except global memory. A checkpoint has a copy of it.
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
  /// As in Instant.
  std::uint64_t milestones = 0;
  bool is_mid_turn = false;
  /// Counts what the host or a checker would not forget: work begun, ended or queued by a kernel,
  /// allocations and frees.
  std::uint64_t commitments = 0;
  WorkId next_work = 1;

  DeviceLimits limits;
  std::uint64_t heap_used = 0;
  /// Those that the host did not ask for.
  std::uint64_t own_allocations = 0;
  std::uint64_t own_streams = 0;
  std::optional<Fault> fault;
  bool is_deadlocked = false;
};

struct Machine {
  Machine(Device& owner, DeviceOptions with_options);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine() = default;

  [[nodiscard]] Instant now() const {
    return {environment.position, state.milestones, state.is_mid_turn};
  }
  template <class What>
  void note(What what, std::span<const std::byte> bytes = {}) const {
    if (witness != nullptr) witness->on_input(std::move(what), bytes);
  }

  const Allocation* allocate_for_host(AllocationRequest request);
  /// For a kernel, or for the device itself.
  const Allocation* allocate(AllocationRequest request, WarpContext* warp);
  bool free(Address address, HostSite site, WarpContext* warp);
  /// Throws ptx::Error.
  void require_launchable(const Work& work);
  void submit(WorkId id, Work work, WarpContext* warp);
  /// The work's own part is over.
  void end_work(WorkId id);

  Device& device;
  DeviceOptions options;
  GlobalMemory memory;
  CodeStore code;
  DeviceState state;
  Environment environment;
  WarpContext context{environment};
  ObserverList observers{context};

  /// As Device::pause_at and Device::place_by.
  std::optional<Instant> pause;
  std::function<void(AllocationRequest&)> placer;
  Witness* witness = nullptr;
  std::shared_ptr<Timeline> timeline;

 private:
  const Allocation* allocate(AllocationRequest& request, bool is_own, WarpContext* warp);
};

}  // namespace warpstep
