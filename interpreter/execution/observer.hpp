// How checkers, debuggers and tracers follow a device. An observer never changes the schedule.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "interpreter/base/ids.hpp"
#include "interpreter/execution/memory_access.hpp"
#include "interpreter/state/warp.hpp"

namespace warpstep {

class WarpContext;
struct Allocation;
struct AsyncEvent;
struct Block;
struct Fault;
struct Grid;
struct Instruction;
struct LinkedModule;
struct Misuse;
struct TensorEvent;
struct Work;

/// Synchronisation by the lanes of one warp.
struct SyncEvent {
  enum class Kind : std::uint8_t {
    barrier_arrive,  // `lanes` reach the block's `barrier`
    barrier_open,    // `barrier` opens, and the lanes that wait at it go on
    cluster_arrive,
    cluster_open,   // every thread of the cluster has arrived
    cluster_leave,  // `lanes` get past barrier.cluster.wait
    warp_sync,      // `lanes` complete bar.warp.sync together
    warp_exchange,  // `lanes` complete shfl, vote, match, redux or elect together
    fence,
    proxy_fence,  // between `proxy` and the generic proxy
    bulk_wait,    // `lanes` get past cp.async.bulk.wait_group
    trigger,      // the block's first griddepcontrol.launch_dependents
    grid_wait,    // `lanes` get past griddepcontrol.wait
    exit,
    diverge,      // `lanes` take a branch that other active lanes do not
    frame_begin,  // `lanes` enter a function whose frame is the `size` local bytes at `address`
    discard,      // one lane gives up the values of the `size` global bytes at `address`
  };
  /// The only accesses that a fence orders.
  enum class Restriction : std::uint8_t { none, shared, global, mbarrier_init };

  Kind kind = Kind::fence;
  LaneMask lanes = 0;
  std::uint8_t barrier = 0;
  /// For barrier_arrive: the thread count that was given, or 0 for the whole block.
  std::uint32_t thread_count = 0;
  bool waits = true;
  bool aligned = false;
  Order order = Order::acq_rel;
  Scope scope = Scope::block;
  Proxy proxy = Proxy::generic;
  Restriction restriction = Restriction::none;
  /// For a proxy fence that acquires a tensor map, the map's.
  Address address = 0;
  std::uint32_t size = 0;
};

/// A warp-wide instruction whose member mask is wrong. It goes on as on a GPU.
struct MaskProblem {
  enum class Kind : std::uint8_t {
    caller_not_in_mask,  // `others` run it without being in their own mask
    member_elsewhere,    // `others` are in the mask, and wait somewhere else for good
    member_exited,       // `others` are in the mask, and ended or do not exist; this alone is legal
    absent_source,       // `lanes` read a shuffled value from `others`, which take no part
  };
  Kind kind = Kind::caller_not_in_mask;
  LaneMask lanes = 0;
  LaneMask mask = 0;
  LaneMask others = 0;
};

/// The counters that probes add to, from number `first` on.
struct Counters {
  std::uint64_t* values = nullptr;
  std::size_t first = 0;

  friend bool operator==(const Counters&, const Counters&) = default;
};

/// The events that slow a warp down come only to those who ask.
struct Interest {
  /// on_block_begin, on_block_end, on_sync, on_async, on_tensor and on_mask_problem.
  bool sync = false;
  /// With `sync`: the events diverge and exit, and the arrivals of whole warps at the very barrier
  /// where another waits. Exits that a cluster's barrier counts come anyway.
  bool paths = false;
  /// on_access.
  bool memory = false;
  /// on_access for stores and atomics in global memory. Other accesses may come too.
  bool global_writes = false;
  /// before_instruction for watched instructions. It also makes the device count instructions, and
  /// stop when asked.
  bool instructions = false;
  /// For the one observer that has put probes into the code. They need no events.
  Counters counters;

  friend bool operator==(const Interest&, const Interest&) = default;
};

/// One observer's bit in Warp::traced.
class TraceBit {
 public:
  TraceBit() = default;
  explicit TraceBit(unsigned index) : mask_(std::uint32_t{1} << index) {}

  [[nodiscard]] bool is_set(const Warp& warp) const { return (warp.traced & mask_) != 0; }
  void set(Warp& warp) const { warp.traced |= mask_; }
  void clear(Warp& warp) const { warp.traced &= ~mask_; }
  friend bool operator==(const TraceBit&, const TraceBit&) = default;

 private:
  std::uint32_t mask_ = 0;
};

/// A mistake in a program's use of the CUDA API, which only the runtime can see.
struct ApiError {
  /// One line that says what happened, without the place.
  std::string message;
  /// The likely fix, as a sentence.
  std::string fix;
  HostSite site = 0;
};

class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  [[nodiscard]] virtual Interest interest() const { return {}; }
  /// Set it in a warp to hear before_instruction for all that the warp runs. The observer gets its
  /// bit when it is added to a device.
  [[nodiscard]] const TraceBit& trace_bit() const { return trace_bit_; }

  virtual void on_load(const LinkedModule& /*module*/) {}
  virtual void on_unload(const LinkedModule& /*module*/) {}
  /// `warp` is set when device code calls malloc or free.
  virtual void on_allocate(const Allocation& /*allocation*/, WarpContext* /*warp*/) {}
  virtual void on_free(const Allocation& /*allocation*/, HostSite /*site*/, WarpContext* /*warp*/) {
  }
  virtual void on_invalid_free(Address /*address*/, HostSite /*site*/, WarpContext* /*warp*/) {}
  /// An API call was given a range that no live allocation holds, and fails.
  virtual void on_invalid_range(Address /*address*/, std::uint64_t /*size*/, AccessKind /*kind*/,
                                HostSite /*site*/) {}
  virtual void on_api_error(const ApiError& /*error*/) {}

  /// By now `work.after` holds its predecessor in the stream too. `warp` is set for a launch from
  /// device code.
  virtual void on_submit(WorkId /*id*/, const Work& /*work*/, WarpContext* /*warp*/) {}
  /// Before it has any effect.
  virtual void on_work_begin(WorkId /*id*/, const Work& /*work*/) {}
  virtual void on_work_end(WorkId /*id*/, const Work& /*work*/) {}
  /// The host has learnt that this work is finished.
  virtual void on_host_sync(WorkId /*id*/) {}
  /// After on_work_begin, and before any block starts.
  virtual void on_grid_begin(const Grid& /*grid*/) {}
  /// Text from printf.
  virtual void on_output(std::string_view /*text*/) {}
  /// The warp is still there to look at; the next Device::advance drops that GPU's work.
  virtual void on_fault(const Fault& /*fault*/) {}
  /// Everything that could run has had a turn, and only waited or polled.
  virtual void on_stall() {}
  virtual void on_deadlock() {}

  virtual void on_block_begin(const Grid& /*grid*/, Block& /*block*/) {}
  virtual void on_block_end(const Grid& /*grid*/, Block& /*block*/) {}
  virtual void on_sync(WarpContext& /*warp*/, const SyncEvent& /*event*/) {}
  virtual void on_async(WarpContext& /*warp*/, const AsyncEvent& /*event*/) {}
  virtual void on_tensor(WarpContext& /*warp*/, const TensorEvent& /*event*/) {}
  virtual void on_mask_problem(WarpContext& /*warp*/, const MaskProblem& /*problem*/) {}
  /// It comes to all, while any is interested in `sync`.
  virtual void on_misuse(WarpContext& /*warp*/, const Misuse& /*misuse*/) {}
  /// Before the addresses are checked, and before memory is read or written.
  virtual void on_access(WarpContext& /*warp*/, MemoryAccess& /*access*/) {}
  /// For watched instructions, and all those of a warp that this observer traces. The active lanes
  /// are not yet narrowed by the guard. A stop that is requested here comes before the instruction
  /// runs.
  virtual void before_instruction(WarpContext& /*warp*/, const Instruction& /*in*/) {}

  /// A fork follows, on another thread, batches of the grid's blocks that run ahead of their turn.
  /// Blocks run in parallel only while every observer with any Interest gives one, and none is
  /// interested in instructions. Null means not now: it is asked again, more and more rarely.
  ///
  /// It is asked between blocks, for a few forks for each thread. Those are destroyed some
  /// milliseconds later, and until then this observer hears nothing. A fork hears the events of its
  /// own Interest, for one block at a time, all in slot 0 of a table of its own. To have the batch
  /// run again in its turn, heard by this observer, it throws BatchAbandoned.
  [[nodiscard]] virtual std::unique_ptr<Observer> fork(const Grid& /*grid*/) { return nullptr; }

  // Only forks hear the rest. The last three come for one batch at a time, in the order of their
  // blocks, before the batch's writes reach memory. Only they may change the observer that forked.

  /// Whatever it heard before has been merged, or did not happen.
  virtual void begin_batch() {}
  /// False abandons the batch. The forks of a batch are asked in the order of their observers.
  [[nodiscard]] virtual bool prepare_merge() { return true; }
  /// After prepare_merge: a later fork has abandoned the batch, so its events will come again.
  virtual void cancel_merge() {}
  /// After prepare_merge: the batch has happened.
  virtual void merge() {}

 private:
  friend class ObserverList;

  TraceBit trace_bit_;
};

}  // namespace warpstep
