// Release and acquire through memory: the part of ThreadOrder that follows strong accesses.
#include "interpreter/checks/ordering/thread_order.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep::checks {
namespace {

constexpr WorkId kSeveral = ~WorkId{0};
/// Where cooperative groups count the blocks that have reached grid.sync().
constexpr Address kGridBarrierOffset = 4;
constexpr unsigned kFar = kReaches - 1;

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
        reaches_host_(host_visible && scope_ == Scope::system) {}

  void run() {
    const AccessKind kind = access_.mode.kind;
    const bool publishes = kind != AccessKind::load &&
                           (releases(access_.mode.order) || self_.order.has_fenced(index_));
    if (flags_.empty() && !publishes && !reaches_host_) return;
    if (publishes && !is_shared_) threads_.works_.find(warp_.grid->id)->has_released = true;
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

  /// Null for a cluster of one block, whose own entry says the same.
  Flag* near_flag(unsigned reach, Address address) {
    const std::vector<std::uint32_t>& cluster = warp_.block->cluster;
    if (reach != 0 && cluster.size() <= 1) return nullptr;
    const Address key =
        is_shared_ ? kSharedWindow + (Address{access_.block} << 48) + address : address;
    return &threads_.elaborate(reach == 0 ? warp_.block->slot : cluster.front())
                .near_flags[reach][key];
  }

  void take(unsigned lane, unsigned reach, const VectorClock& released) {
    if (acquires(access_.mode.order)) {
      self_.order.acquire(index_, lane_bit(lane), released);
    } else {
      self_.order.observe(index_, lane, reach, released);
    }
  }

  void read(unsigned lane, Address address) {
    if (reaches_host_) {
      // The host's own writes are unseen: any of them may have been a release.
      take(lane, kFar, threads_.works_.host());
      self_.learnt_from_other_work = true;
    }
    const auto found = flags_.find(address);
    if (found == flags_.end()) return;
    const Flag& flag = found->second;
    for (unsigned reach = 0; reach < kFar && reach <= reach_of(scope_); ++reach) {
      const Flag* near = near_flag(reach, address);
      if (near != nullptr && near->version == flag.version) take(lane, reach, near->released);
    }
    if (reach_of(scope_) != kFar) return;
    // A block that leaves the grid's barrier late would otherwise acquire the next arrival of one
    // that left early, and so hide every race between the two.
    take(lane, kFar, is_grid_barrier(address) ? flag.opened : flag.released);
    self_.learnt_from_other_work |= flag.work != warp_.grid->id;
  }

  void publish(unsigned lane, Address address) {
    if (is_shared_) threads_.elaborate(access_.block);
    Flag& flag = flags_[address];
    if (flag.version == 0) flag = {.version = ++threads_.serial_, .work = warp_.grid->id};
    if (flag.work != warp_.grid->id) flag.work = kSeveral;
    VectorClock own;
    if (releases(access_.mode.order)) own = self_.order.release(index_, lane_bit(lane));

    for (unsigned reach = 0; reach <= reach_of(scope_); ++reach) {
      Flag* target = reach == kFar ? &flag : near_flag(reach, address);
      if (target == nullptr) continue;
      if (target->version != flag.version) *target = {.version = flag.version};
      target->released.join(own);
      target->released.join(self_.order.fenced(index_, lane, reach));
    }
    if (is_grid_barrier(address) && ++flag.arrivals == warp_.launch().grid.volume()) {
      flag.arrivals = 0;
      flag.opened = flag.released;
    }
    if (reaches_host_) threads_.works_.publish_to_host(flag.released);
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
};

void ThreadOrder::on_strong_access(const WarpContext& warp, const MemoryAccess& access,
                                   bool host_visible) {
  FlagAccess(*this, warp, access, host_visible).run();
}

void ThreadOrder::stream_writes_flag(const WorkInfo& work, Address address) {
  flags_[address] = {work.after(), ++serial_, work.id};
}

void ThreadOrder::stream_reads_flag(WorkInfo& work, Address address) {
  const auto found = flags_.find(address);
  if (found != flags_.end()) work.learnt.join(found->second.released);
}

}  // namespace warpstep::checks
