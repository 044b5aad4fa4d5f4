// What running warps share: the device around them.
#pragma once

#include <exception>
#include <string_view>
#include <vector>

#include "interpreter/base/random.hpp"
#include "interpreter/execution/observer.hpp"
#include "interpreter/state/block.hpp"
#include "interpreter/state/fault.hpp"

namespace warpstep {

class GlobalMemory;
class MemorySubstitute;
class SpeculativeMemory;

/// What the library functions of device code need from the device.
class DeviceServices {
 public:
  DeviceServices() = default;
  DeviceServices(const DeviceServices&) = delete;
  DeviceServices& operator=(const DeviceServices&) = delete;
  virtual ~DeviceServices() = default;

  virtual void print(std::string_view text) = 0;
  /// 0 when the heap is full.
  virtual Address allocate(WarpContext& warp, std::uint64_t size, std::uint64_t alignment) = 0;
  /// False unless `allocate` gave this address.
  virtual bool free(WarpContext& warp, Address address) = 0;
  /// Memory that is no part of the heap, and that the checkers leave alone.
  virtual Address allocate_internal(WarpContext& warp, std::uint64_t size) = 0;
  virtual void free_internal(Address address) = 0;
  virtual StreamId new_stream() = 0;
  /// For a kernel that the warp is about to launch.
  virtual const Program& program(WarpContext& warp, const Kernel& kernel) = 0;
  virtual WorkId submit(WarpContext& warp, Work work) = 0;
  /// Keeps a cluster of the warp's grid from ever starting, if it can, and gives its first block.
  virtual std::optional<Dim3> cancel_cluster(WarpContext& warp) = 0;
};

/// A seed's choices. It is part of a checkpoint.
struct RandomSchedule {
  Random random;
  std::uint64_t seed = 0;
  /// One switch point in this many is a forced switch.
  std::uint64_t switch_odds = 1;
  std::uint64_t switch_points = 0;
  std::uint64_t switches = 0;
};

/// See convoy.hpp. There is none while no block runs.
struct Convoy {
  /// Where the warps after the running one stand; null if there is no convoy.
  const Instruction* start = nullptr;
  /// Where those before it wait, or have ended.
  const Instruction* goal = nullptr;
  Warp* last = nullptr;
};

/// Words that a load has fetched for those that follow it in the same straight run.
struct LoadGroup {
  alignas(64) std::array<Lanes<std::uint32_t>, 4> rows;
  bool is_fetched = false;
};
inline constexpr unsigned kLoadGroups = 4;

struct Environment {
  GlobalMemory* memory = nullptr;
  BlockTable* blocks = nullptr;
  DeviceServices* services = nullptr;
  /// Stands between global memory and blocks that run ahead of their turn; else null.
  SpeculativeMemory* speculative_memory = nullptr;
  /// Set only where a checker runs an instruction aside.
  MemorySubstitute* substitute = nullptr;
  /// Null under seed 0.
  RandomSchedule* random_schedule = nullptr;
  /// If set, the only forced switches to take.
  const std::vector<std::uint64_t>* allowed_switches = nullptr;
  bool independent_threads = true;
  Convoy convoy;
  std::array<LoadGroup, kLoadGroups> load_groups{};

  std::vector<Observer*> sync_observers;
  std::vector<Observer*> memory_observers;
  /// All that can hear: any of them may trace a warp.
  std::vector<Observer*> observers;
  /// Probes count nothing while there are none.
  Counters counters;
  /// Some of them want Interest::paths.
  bool reports_paths = false;
  /// Statements are counted, and stops are honoured.
  bool counts_statements = false;
  std::uint64_t position = 0;
  std::uint64_t stop_position = ~std::uint64_t{0};
  /// A polling warp has read memory that the host can write.
  bool polled_host_memory = false;
  /// What lanes touch once an observer has taken them out of an access.
  Lanes<std::vector<std::byte>> void_bytes;
};

/// Carries a fault from a handler out to the scheduler.
struct FaultRaised : std::exception {
  explicit FaultRaised(Fault raised) : fault(std::move(raised)) {}
  Fault fault;
};

/// Ends a batch of blocks that runs ahead of its turn. Nothing that it did has any effect.
struct BatchAbandoned : std::exception {};

}  // namespace warpstep
