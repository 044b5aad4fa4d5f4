// All GPUs of one process: their memory, code, queued work and schedule.
//
// Nothing runs by itself. Whoever owns the device calls advance(), and how those calls are cut
// into slices never changes a result. One thread at a time may use it: see SharedDevice.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "interpreter/device/options.hpp"
#include "interpreter/execution/observer.hpp"
#include "interpreter/memory/global_memory.hpp"
#include "interpreter/state/block.hpp"
#include "interpreter/state/fault.hpp"
#include "interpreter/state/work.hpp"

namespace warpstep {

class Instrumenter;

enum class Progress : std::uint8_t {
  /// The goal has finished, or was dropped after a fault.
  done,
  /// The slice (about a millisecond) is over.
  running,
  /// For a host that does not wait: every warp has had its turn, and some have gone round a
  /// million loop trips. Unlike a slice's end, this comes at the same place in every run.
  round_ended,
  /// Nothing can move until the host finishes a HostCall or writes to memory.
  waiting_for_host,
  /// An observer asked for a stop. The next call goes on as if nothing had happened.
  stopped,
  /// Nothing will ever move again. The warps stay where they are.
  deadlock,
};

/// As a goal: all the work that is queued.
inline constexpr WorkId kAllWork = ~WorkId{0};

enum class StepResult : std::uint8_t {
  moved,
  /// The lane waits at a barrier or for other lanes, and did not move.
  blocked,
  /// It moved, and is going round a loop that others must end.
  polling,
  exited,
  faulted,
};

/// The addresses that a unit had when a capture was made.
struct Placement {
  Address code_address = 0;
  std::vector<Address> variable_addresses;
};

/// A place in a run, at which the device can be halted and given an input.
struct Instant {
  /// As Device::position().
  std::uint64_t position = 0;
  /// Counts work begun and ended, blocks started and rounds of polling. Unlike the position, it is
  /// the same in exact and in optimised code.
  std::uint64_t milestones = 0;
  /// A warp's turn has begun, and is halted in front of a statement. If not, the scheduler has yet
  /// to choose what runs next.
  bool is_mid_turn = false;
};

class Timeline;
class Witness;
struct Machine;
struct Waypoints;

class Device {
 public:
  explicit Device(DeviceOptions options = {});
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  [[nodiscard]] const DeviceOptions& options() const;
  [[nodiscard]] const DeviceLimits& limits() const;
  void set_limits(DeviceLimits limits);

  /// The observer must stay alive until it is removed, or the device is destroyed. Observers are
  /// called in the order that they were added. Add one again to have its interest() read again.
  void add_observer(Observer& observer);
  void remove_observer(Observer& observer);

  // Code.

  /// Links the units, and gives their variables memory. Throws ptx::Error.
  std::shared_ptr<const LinkedModule> load(std::vector<std::shared_ptr<const ptx::Module>> units,
                                           int ordinal = 0,
                                           std::span<const Placement> placements = {},
                                           std::shared_ptr<const ptx::Resources> resources = {});
  /// Frees its variables. No work that uses it may be left.
  void unload(const LinkedModule& module);
  [[nodiscard]] const std::vector<std::shared_ptr<const LinkedModule>>& modules() const;
  /// Decodes the kernel on first use. Throws ptx::Error.
  std::shared_ptr<const Program> program(const Kernel& kernel);
  /// For the kernels that are decoded from now on. It may be null.
  void instrument_with(Instrumenter* instrumenter);

  // Memory. Reading and writing through memory() is unseen by observers: queue a Copy for the
  // program's own transfers.

  [[nodiscard]] GlobalMemory& memory();
  [[nodiscard]] const GlobalMemory& memory() const;
  /// These three do as GlobalMemory does, and tell observers.
  const Allocation* allocate(const AllocationRequest& request);
  bool free(Address address, HostSite site = 0);
  /// Writes outside any stream: warpstep's own data, or what a recorded host wrote directly. It
  /// does nothing where no memory is mapped.
  void write(Address address, std::span<const std::byte> bytes, bool is_by_host = false);
  /// As GlobalMemory::lend.
  [[nodiscard]] std::shared_ptr<const SharedPages> lend(Address address);
  /// For a free of memory that the call has no right to free.
  void report_invalid_free(Address address, HostSite site);
  /// Whether one live allocation holds the range that an API call was given.
  bool check_range(Address address, std::uint64_t size, AccessKind kind, HostSite site = 0);
  /// Tells observers. The checkers make a finding of it.
  void report_api_error(const ApiError& error);

  // Work.

  /// Throws ptx::Error for a launch that check_launch() refuses, or whose code cannot be read.
  WorkId submit(Work work);
  [[nodiscard]] bool is_finished(WorkId id) const;
  /// The unfinished work.
  [[nodiscard]] std::map<WorkId, std::shared_ptr<const Work>> queued_work() const;
  /// Runs for a slice, or until `goal` has finished. Other work may run first.
  /// Unless `host_waits`, the host may yet queue what a polling kernel needs, so such a kernel
  /// gives `waiting_for_host` and is never taken for a deadlock.
  Progress advance(WorkId goal = kAllWork, bool host_waits = true);
  /// Call at each API call that does not wait. The seed says how far the device gets by then: this
  /// returns a goal to advance to, or 0.
  [[nodiscard]] WorkId goal_at_api_call();
  /// Tells observers that the host has waited for this work, or seen that it is finished.
  void note_host_sync(WorkId id);
  void finish_host_call(WorkId id);
  /// A clock for events, in nanoseconds. It depends on the work that has finished, never on time.
  [[nodiscard]] std::uint64_t time() const;

  /// The first fault. From then on all work is dropped, until clear_fault().
  [[nodiscard]] const std::optional<Fault>& fault() const;
  void clear_fault();
  /// For an observer that has proved that every polling loop is endless.
  void declare_deadlock();
  /// How many forced switches the seed has come up with so far: see Schedule::switches.
  [[nodiscard]] std::uint64_t switch_count() const;
  /// How many blocks have run in parallel. Unlike all else here, it differs from run to run.
  [[nodiscard]] std::uint64_t blocks_run_ahead() const;

  // Looking inside, and steering.

  /// The launches that have begun and not ended.
  [[nodiscard]] const std::map<WorkId, Grid>& grids() const;
  /// By slot. A vacant one has `grid == 0`.
  [[nodiscard]] BlockTable& blocks();
  [[nodiscard]] const BlockTable& blocks() const;
  /// The warp that ran last, if it is still resident.
  [[nodiscard]] std::optional<WarpRef> current_warp() const;

  /// From an observer: makes advance() return `stopped` before the next PTX statement. After a
  /// fault, it keeps the faulting warp in place until advance() is called again.
  void request_stop();
  /// Has observers hear before_instruction at a statement, in code decoded now or later.
  void watch(const ptx::Instruction& statement, bool watched);
  /// For launches that begin from now on. Exact code only.
  void set_waypoints(FunctionRef function, const Waypoints& waypoints);
  /// The PTX statements, copies, fills and writes by the host so far, counted while an observer is
  /// interested in instructions.
  [[nodiscard]] std::uint64_t position() const;
  /// Makes advance() return `stopped` when position() gets there.
  void stop_at(std::optional<std::uint64_t> position);

  /// Makes a block resident before its turn, and returns its slot; nothing if it has ended.
  std::optional<std::uint32_t> start_block(WorkId grid, Dim3 index);
  /// Runs one PTX statement, out of turn, for the path that holds the lane or for that lane alone.
  /// Observers hear everything but before_instruction's stop. Exact code only.
  StepResult step(WarpRef warp, unsigned lane, bool alone);

  // Recording and repeating: see interpreter/timeline/.

  [[nodiscard]] Instant now() const;
  /// Makes advance() return `stopped` between two moves, once both counts have got so far.
  void pause_at(std::optional<Instant> instant);
  /// It may give an address to each allocation that has none.
  void place_by(std::function<void(AllocationRequest&)> placer);
  /// Null while nothing is recorded or replayed.
  [[nodiscard]] Witness* witness() const;
  /// Null until one has been started.
  [[nodiscard]] Timeline* timeline() const;
  [[nodiscard]] Machine& machine();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace warpstep
