// The vector clocks of a resident block's threads. A thread *knows* what its clock covers.
//
// Most kernels synchronise only whole blocks and whole warps, for which SyncTimes is enough.
// Lanes get clocks of their own at their first fence, acquire or partial synchronisation, and lose
// them at the block's next barrier.
#pragma once

#include <memory>
#include <vector>

#include "interpreter/checks/ordering/clocked_access.hpp"

namespace warpstep::checks {

/// How far a release carries: one for each scope.
inline constexpr unsigned kReaches = 4;
template <class T>
using ByReach = std::array<T, kReaches>;

constexpr unsigned reach_of(Scope scope) { return static_cast<unsigned>(scope); }
constexpr bool acquires(Order order) { return order == Order::acquire || order >= Order::acq_rel; }
constexpr bool releases(Order order) { return order >= Order::release; }

class BlockOrder {
 public:
  void begin(const WorkInfo& work, std::uint32_t block, std::uint64_t threads);

  /// Fills in who accesses and when, and what they know.
  [[gnu::always_inline]] void locate(unsigned warp, ClockedAccess& clocked) const {
    const WarpState& state = warps_[warp];
    clocked.access.time = now_;
    clocked.access.work = work_;
    clocked.access.block = block_;
    clocked.access.warp = static_cast<std::uint8_t>(warp);
    clocked.syncs = {barrier_, state.synced, state.exchanged};
    clocked.common = state.known.empty() ? &known_ : &state.known;
    clocked.lanes = state.lanes ? &state.lanes->known : nullptr;
  }
  [[nodiscard]] TimelineId key() const { return block_key(work_, block_); }
  /// What every thread knows.
  [[nodiscard]] const VectorClock& known() const { return known_; }

  void sync_block() {
    barrier_ = tick();
    if (has_lane_clocks_) merge_lane_clocks();
  }
  void sync_lanes(unsigned warp, LaneMask lanes);
  void exchange(unsigned warp, LaneMask lanes);

  /// Everything that happens before now for any of the lanes.
  [[nodiscard]] VectorClock release(unsigned warp, LaneMask lanes);
  void acquire(unsigned warp, LaneMask lanes, const VectorClock& clock);

  void fence(unsigned warp, LaneMask lanes, Order order, Scope scope);
  /// One that orders only some accesses.
  void fence(unsigned warp, LaneMask lanes, Order order, Scope scope, View view);
  /// Whether a relaxed write by this warp may release anything.
  [[nodiscard]] bool has_fenced(unsigned warp) const {
    return !fenced_[0].empty() || (warps_[warp].lanes && warps_[warp].lanes->any_fence);
  }
  /// What a relaxed write by the lane releases, because of the fences before it.
  [[nodiscard]] VectorClock fenced(unsigned warp, unsigned lane, unsigned reach);
  /// A relaxed read has seen a release, which the lane's next fence of that reach acquires.
  void observe(unsigned warp, unsigned lane, unsigned reach, const VectorClock& clock);

 private:
  /// The clock at a lane's last release fence. The lane's own entry is kept apart, as the time
  /// `own`, so that lanes can share `others`: few of them go on to write a flag.
  struct Fenced {
    VectorClock others;
    Time own = 0;
  };
  struct LaneClocks {
    Lanes<VectorClock> known;
    ByReach<Lanes<Fenced>> fenced;
    ByReach<Lanes<VectorClock>> observed;
    bool any_fence = false;
    /// All lanes hold the same.
    bool uniform = true;
  };
  struct WarpState {
    Time synced = 0;
    Time exchanged = 0;
    LaneMask lanes_present = 0;
    /// Empty, or `known_` and what all its lanes have acquired since.
    VectorClock known;
    std::unique_ptr<LaneClocks> lanes;
  };

  /// The time of the accesses so far. It stops at its limit, where everything counts as ordered.
  Time tick() { return now_ == ~Time{0} ? now_ : now_++; }
  LaneClocks& lane_clocks(unsigned warp);
  [[nodiscard]] VectorClock known_to_warp(unsigned warp) const;
  [[nodiscard]] VectorClock fenced_by(unsigned warp, LaneMask lanes, unsigned reach) const;
  void share_between(unsigned warp, LaneMask lanes);
  void acquire_as_warp(unsigned warp, const VectorClock& clock);
  void merge_lane_clocks();

  std::uint32_t work_ = 0;
  std::uint32_t block_ = 0;
  Time now_ = 1;
  Time barrier_ = 0;
  bool has_lane_clocks_ = false;
  VectorClock known_;
  // A barrier hands on what its threads have fenced and observed. The PTX manual asks for the fence
  // in the thread that touches the flag, but GPUs do not, and much correct code relies on that.
  ByReach<VectorClock> fenced_;
  ByReach<VectorClock> observed_;
  std::vector<WarpState> warps_;
  /// The last join for a single lane. Lanes that wait at an mbarrier acquire the same in turn.
  struct {
    VectorClock own;
    VectorClock acquired;
    VectorClock result;
  } last_join_;
};

}  // namespace warpstep::checks
