// Release and acquire through memory: the part of ThreadOrder that follows strong accesses.
#include "interpreter/checks/ordering/thread_order.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep::checks {
namespace {

constexpr WorkId kSeveral = ~WorkId{0};
/// Where cooperative groups count the blocks that have reached grid.sync().
constexpr Address kGridBarrierOffset = 4;
constexpr unsigned kDevice = reach_of(Scope::gpu);
constexpr unsigned kSystem = reach_of(Scope::system);

}  // namespace

/// One instruction's atomic, relaxed or volatile access.
class ThreadOrder::FlagAccess {
 public:
  FlagAccess(ThreadOrder& threads, const WarpContext& warp, const MemoryAccess& access,
             bool host_visible)
      : threads_(threads),
        warp_(warp),
        access_(access),
        self_(*threads.blocks_[warp.block->slot]),
        index_(warp.warp->index),
        is_shared_(access.mode.space == ptx::Space::shared),
        flags_(is_shared_ ? threads.blocks_[access.block]->shared_flags : threads.flags_),
        scope_(access.mode.order == Order::is_volatile ? Scope::system : access.mode.scope),
        reaches_host_(host_visible && scope_ == Scope::system),
        ordinal_(self_.work->ordinal) {}

  void run(bool publishes) {
    const AccessKind kind = access_.mode.kind;
    // `atom` forms an acquire pattern even where the optimiser has dropped its results.
    const MemoryUse use = warp_.current->info->effects.memory;
    const bool reads = use == MemoryUse::load || use == MemoryUse::update;
    for (const unsigned lane : EachLane{access_.lanes}) {
      const Address address = access_.address(lane);
      if (reads) read(lane, address);
      if (kind == AccessKind::store) flags_.erase(address);
      if (publishes) publish(lane, address);
    }
  }

 private:
  [[nodiscard]] bool is_grid_barrier(Address address) const {
    const Address workspace = warp_.grid->workspace;
    return !is_shared_ && workspace != 0 && address == workspace + kGridBarrierOffset;
  }

  /// Tells apart the words of global memory, and of each block's shared memory.
  [[nodiscard]] Address key_of(Address address) const {
    return is_shared_ ? kSharedWindow + (Address{access_.block} << 48) + address : address;
  }
  [[nodiscard]] ThreadsFlags::key_type key_of(Address address, unsigned lane) const {
    return {key_of(address), index_ * kWarpSize + lane};
  }

  /// Null for a cluster of one block, whose own entry says the same.
  NearFlag* near_flag(unsigned reach, Address address) {
    const std::vector<std::uint32_t>& cluster = warp_.block->cluster;
    if (reach != 0 && cluster.size() <= 1) return nullptr;
    return &threads_.elaborate(reach == 0 ? warp_.block->slot : cluster.front())
                .near_flags[reach][key_of(address)];
  }

  void take(unsigned lane, unsigned reach, const VectorClock& released) {
    if (released.empty()) return;
    if (acquires(access_.mode.order)) return self_.order.acquire(index_, lane_bit(lane), released);
    self_.order.observe(index_, lane, reach, released);
    const Program& program = *warp_.grid->program;
    if (program.has(Sync::acquire) || program.has(Sync::release)) {
      threads_.elaborate(warp_.block->slot)
          .observed_at[key_of(access_.address(lane), lane)][reach]
          .join(released);
    }
  }

  /// An acquire also takes what the thread's relaxed reads of the word have seen.
  void take_observed(unsigned lane, Address address) {
    const auto seen = self_.observed_at.find(key_of(address, lane));
    if (seen == self_.observed_at.end()) return;
    for (unsigned reach = 0; reach <= reach_of(scope_); ++reach)
      take(lane, reach, seen->second[reach]);
  }

  void read(unsigned lane, Address address) {
    if (reaches_host_) {
      // The host's own writes are unseen: any of them may have been a release.
      take(lane, kDevice, threads_.works_.host());
      self_.learnt_from_other_work = true;
    }
    if (acquires(access_.mode.order)) take_observed(lane, address);
    const auto found = flags_.find(address);
    if (found == flags_.end()) return;
    const Flag& flag = found->second;
    for (unsigned reach = 0; reach < kNearReaches && reach <= reach_of(scope_); ++reach) {
      const NearFlag* near = near_flag(reach, address);
      if (near != nullptr && near->version == flag.version) take(lane, reach, near->released);
    }
    if (scope_ < Scope::gpu) return;
    self_.learnt_from_other_work |= flag.work != warp_.grid->id;
    // A block that leaves the grid's barrier late would otherwise acquire the next arrival of one
    // that left early, and so hide every race between the two.
    if (is_grid_barrier(address)) return take(lane, kDevice, flag.opened);
    take(lane, kDevice, flag.by_stream);
    for (std::size_t ordinal = 0; ordinal < flag.to_device.size(); ++ordinal) {
      const VectorClock& released = flag.to_device[ordinal];
      take(lane, kDevice, ordinal == ordinal_ ? released : released.only_as(View::one_device));
    }
    if (scope_ == Scope::system) take(lane, kSystem, flag.to_system);
  }

  /// What the release patterns that end in the lane's write give to each scope.
  ByReach<VectorClock> released_by(unsigned lane, Address address) {
    ByReach<VectorClock> released;
    if (releases(access_.mode.order)) {
      ByReach<VectorClock>& kept =
          threads_.elaborate(warp_.block->slot).released_at[key_of(address, lane)];
      std::fill_n(kept.begin(), reach_of(scope_) + 1, self_.order.release(index_, lane_bit(lane)));
    }
    const auto own = self_.released_at.find(key_of(address, lane));
    for (unsigned reach = 0; reach <= reach_of(scope_); ++reach) {
      released[reach] = self_.order.fenced(index_, lane, reach);
      if (own != self_.released_at.end()) released[reach].join(own->second[reach]);
    }
    return released;
  }

  void publish(unsigned lane, Address address) {
    const ByReach<VectorClock> released = released_by(lane, address);
    if (released.front().empty() && !is_grid_barrier(address)) return;
    if (is_shared_) threads_.elaborate(access_.block);
    Flag& flag = flags_[address];
    if (flag.version == 0) flag = {.version = ++threads_.serial_, .work = warp_.grid->id};
    if (flag.work != warp_.grid->id) flag.work = kSeveral;
    for (unsigned reach = 0; reach < kNearReaches && reach <= reach_of(scope_); ++reach) {
      NearFlag* near = near_flag(reach, address);
      if (near == nullptr) continue;
      if (near->version != flag.version) *near = {.version = flag.version};
      near->released.join(released[reach]);
    }
    if (flag.to_device.size() <= ordinal_) flag.to_device.resize(ordinal_ + 1);
    VectorClock& to_device = flag.to_device[ordinal_];
    to_device.join(released[kDevice]);
    flag.to_system.join(released[kSystem]);
    if (!is_shared_ && !released[kDevice].empty()) self_.work->has_released = true;
    if (is_grid_barrier(address) && ++flag.arrivals == warp_.launch().grid.volume()) {
      flag.arrivals = 0;
      flag.opened = to_device;
    }
    if (reaches_host_) {
      threads_.works_.publish_to_host(flag.to_system);
      threads_.works_.publish_to_host(to_device.only_as(View::one_device));
    }
  }

  ThreadOrder& threads_;
  const WarpContext& warp_;
  const MemoryAccess& access_;
  BlockState& self_;
  unsigned index_;
  bool is_shared_;
  std::unordered_map<Address, Flag>& flags_;
  Scope scope_;
  bool reaches_host_;
  std::size_t ordinal_;
};

void ThreadOrder::on_strong_access(const WarpContext& warp, const MemoryAccess& access,
                                   bool host_visible) {
  FlagAccess(*this, warp, access, host_visible).run(publishes(warp, access));
}

void ThreadOrder::stream_writes_flag(const WorkInfo& work, Address address) {
  flags_[address] = {.by_stream = work.after(), .version = ++serial_, .work = work.id};
}

void ThreadOrder::stream_reads_flag(WorkInfo& work, Address address) {
  const auto found = flags_.find(address);
  if (found == flags_.end()) return;
  work.learnt.join(found->second.by_stream);
  for (const VectorClock& released : found->second.to_device) work.learnt.join(released);
}

}  // namespace warpstep::checks
