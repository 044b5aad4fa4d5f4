// Follows how threads synchronise: barriers, fences, flags, locks, mbarriers and asynchronous
// copies.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "interpreter/checks/ordering/block_order.hpp"
#include "interpreter/execution/warp_context.hpp"

namespace warpstep::checks {

class ThreadOrder {
 public:
  /// `is_strict` is Options::strict.
  ThreadOrder(WorkOrder& works, bool is_strict) : works_(works), is_strict_(is_strict) {}

  /// Where the async proxy is in use, a barrier does not order all accesses to shared memory.
  void begin_block(const Grid& grid, const Block& block, bool uses_async_proxy);
  void end_block(const Block& block);
  /// What any thread of a block that has ended knew.
  [[nodiscard]] VectorClock known_at_end(const Block& block);
  void on_sync(const WarpContext& warp, const SyncEvent& event);
  /// `site` is the issuing instruction's, for AsyncEvent::Kind::issue.
  void on_async(const WarpContext& warp, const AsyncEvent& event, std::uint32_t site);
  void on_tensor_fence(const WarpContext& warp, Order order) {
    blocks_[warp.block->slot]->order.fence(warp.warp->index, warp.active, order, Scope::system,
                                           View::tensor_memory);
  }
  /// The time of the block's newest asynchronous operation.
  [[nodiscard]] Time operation_count(const Block& block) const {
    return blocks_[block.slot]->operation_count;
  }
  /// Whether an access that is not weak may release or acquire anything. Most are counters, in
  /// kernels that release nothing.
  [[nodiscard]] bool may_synchronize(const WarpContext& warp, const MemoryAccess& access,
                                     bool host_visible) const {
    const bool is_shared = access.mode.space == ptx::Space::shared;
    return host_visible || publishes(warp, access) ||
           !(is_shared ? blocks_[access.block]->shared_flags : flags_).empty() ||
           !blocks_[warp.block->slot]->observed_at.empty();
  }
  /// One that may, once it has been checked itself.
  void on_strong_access(const WarpContext& warp, const MemoryAccess& access, bool host_visible);

  /// A copy or fill in a stream sets a flag, or a stream has waited for one.
  void stream_writes_flag(const WorkInfo& work, Address address);
  void stream_reads_flag(WorkInfo& work, Address address);
  void forget_flags() { flags_ = {}; }

  [[nodiscard]] VectorClock release(const WarpContext& warp, LaneMask lanes) {
    return blocks_[warp.block->slot]->order.release(warp.warp->index, lanes);
  }
  [[gnu::always_inline]] void locate(const WarpContext& warp, ClockedAccess& clocked) const {
    blocks_[warp.block->slot]->order.locate(warp.warp->index, clocked);
    clocked.instruction = reinterpret_cast<std::uintptr_t>(warp.current) / sizeof(Instruction);
  }
  /// The same for a lane's fetch of a tensor map, which lasts as long as its copy may.
  void locate_fetch(const WarpContext& warp, LaneMask lanes, ClockedAccess& clocked);
  /// Some word in global memory holds what a thread or a stream has released.
  [[nodiscard]] bool has_flags() const { return !flags_.empty(); }
  /// The operation between land_begin and land_end.
  void locate_landing(ClockedAccess& clocked) const;
  [[nodiscard]] bool is_landing() const { return landing_ != nullptr; }
  /// Changes whenever every access so far to the block's shared memory comes before all later ones.
  [[nodiscard]] std::uint64_t shared_epoch(std::uint32_t slot) const {
    return blocks_[slot]->epoch;
  }

 private:
  /// What the writes to a word have released. A store starts a new version; an atomic carries on.
  struct Flag {
    /// To the threads of each GPU, by ordinal; to all threads; and by a copy or fill.
    std::vector<VectorClock> to_device;
    VectorClock to_system;
    VectorClock by_stream;
    std::uint64_t version = 0;
    /// The work that released, or kSeveral.
    WorkId work = 0;
    /// For the grid's barrier: the blocks that have arrived, and their releases when the last one
    /// did.
    std::uint64_t arrivals = 0;
    VectorClock opened;
  };
  /// What was released to one block or cluster alone, kept with it so that it goes when they do.
  struct NearFlag {
    VectorClock released;
    std::uint64_t version = 0;
  };
  using NearFlags = std::unordered_map<Address, NearFlag>;
  static constexpr unsigned kNearReaches = reach_of(Scope::gpu);
  /// By a word and a thread of the block.
  using ThreadsFlags = std::map<std::pair<Address, unsigned>, ByReach<VectorClock>>;

  struct AsyncOperation {
    Access access;
    VectorClock before;
  };
  struct Phases {
    VectorClock current;
    VectorClock complete;
  };
  /// What any waiter acquires, and what other blocks have released to one of cluster scope.
  struct Mbarrier {
    Phases near;
    Phases far;
  };
  struct BlockState {
    BlockOrder order;
    std::uint64_t epoch = 0;
    WorkInfo* work = nullptr;
    std::uint32_t number = 0;
    bool uses_async_proxy = false;
    bool has_awaited_grids = false;
    bool learnt_from_other_work = false;
    /// Whether anything below is in use. If not, the next block in this slot can reuse the state.
    bool is_elaborate = false;

    bool has_fenced_for_host = false;
    std::array<VectorClock, kBarrierCount> barriers;
    /// The first block of a cluster keeps these for all.
    Phases cluster_barrier;
    std::array<NearFlags, kNearReaches> near_flags;
    /// What a thread's releases of a word give to its later writes there, and what its relaxed
    /// reads have seen that a later acquire there takes.
    ThreadsFlags released_at;
    ThreadsFlags observed_at;
    std::unordered_map<Address, Flag> shared_flags;
    std::unordered_map<std::uint32_t, Mbarrier> mbarriers;
    std::unordered_map<std::uint64_t, AsyncOperation> operations;
    /// The operations, by number, that not every thread knows to be done, and their lanes.
    std::deque<std::pair<Time, LaneMask>> in_flight;
    Time operation_count = 0;
  };
  class FlagAccess;

  /// What the lanes release by an arrival. A relaxed one releases what earlier fences have.
  static VectorClock released_by(BlockOrder& order, unsigned warp, LaneMask lanes, Order semantics,
                                 Scope scope);
  [[nodiscard]] bool publishes(const WarpContext& warp, const MemoryAccess& access) const {
    const BlockState& self = *blocks_[warp.block->slot];
    return access.mode.kind != AccessKind::load &&
           (releases(access.mode.order) || self.order.has_fenced(warp.warp->index) ||
            !self.released_at.empty());
  }
  BlockState& elaborate(std::uint32_t slot);
  void arrive_at_barrier(const WarpContext& warp, const SyncEvent& event);
  void open_barrier(const WarpContext& warp, const SyncEvent& event);
  void on_cluster_barrier(const WarpContext& warp, const SyncEvent& event);
  void on_fence(const WarpContext& warp, const SyncEvent& event);
  void on_proxy_fence(const WarpContext& warp, const SyncEvent& event);
  void on_grid_dependency(const WarpContext& warp, const SyncEvent& event);
  void on_bulk_wait(const WarpContext& warp, LaneMask lanes);
  void retire(const WarpContext& warp, const AsyncEvent& event, const AsyncOperation& operation);
  void signal(const AsyncEvent& event, const AsyncOperation& operation);
  void arrive_at_mbarrier(const WarpContext& warp, const AsyncEvent& event, Mbarrier& barrier);
  void on_operation(const WarpContext& warp, const AsyncEvent& event, std::uint32_t site);
  void on_mbarrier(const WarpContext& warp, const AsyncEvent& event);

  WorkOrder& works_;
  bool is_strict_;
  VectorClock before_fetch_;
  std::vector<std::unique_ptr<BlockState>> blocks_;
  std::unordered_map<Address, Flag> flags_;
  const AsyncOperation* landing_ = nullptr;
  std::uint64_t serial_ = 0;
};

}  // namespace warpstep::checks
