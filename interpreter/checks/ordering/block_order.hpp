// What each thread of a resident block knows to have happened.
//
// Most kernels synchronise only whole blocks and whole warps, which is two integers: the Horizon.
// Lanes get clocks of their own at their first fence, acquire or partial synchronisation, and lose
// them at the block's next barrier.
#pragma once

#include <memory>
#include <vector>

#include "interpreter/checks/ordering/viewpoint.hpp"

namespace warpstep::checks {

/// How far a release carries: to the block, the cluster, or further.
inline constexpr unsigned kReaches = 3;
template <class T>
using ByReach = std::array<T, kReaches>;

constexpr unsigned reach_of(Scope scope) {
  return std::min(static_cast<unsigned>(scope), kReaches - 1);
}
constexpr bool acquires(Order order) { return order == Order::acquire || order >= Order::acq_rel; }
constexpr bool releases(Order order) { return order >= Order::release; }

class BlockOrder {
 public:
  void begin(const WorkInfo& work, std::uint32_t block, std::uint64_t threads);

  /// Fills in who accesses and when, and what they know.
  [[gnu::always_inline]] void locate(unsigned warp, Viewpoint& viewpoint) const {
    const WarpState& state = warps_[warp];
    viewpoint.access.time = now_;
    viewpoint.access.work = work_;
    viewpoint.access.block = block_;
    viewpoint.access.warp = static_cast<std::uint8_t>(warp);
    viewpoint.horizon = {barrier_, state.synced, state.exchanged};
    viewpoint.common = &known_;
    viewpoint.lanes = state.lanes ? &state.lanes->known : nullptr;
  }
  [[nodiscard]] Key key() const { return block_key(work_, block_); }
  /// What every thread knows.
  [[nodiscard]] const Knowledge& known() const { return known_; }

  void sync_block() {
    barrier_ = tick();
    if (has_lane_clocks_) merge_lane_clocks();
  }
  void sync_lanes(unsigned warp, LaneMask lanes);
  void exchange(unsigned warp, LaneMask lanes);

  /// Everything that happens before now for any of the lanes.
  [[nodiscard]] Knowledge release(unsigned warp, LaneMask lanes);
  void acquire(unsigned warp, LaneMask lanes, const Knowledge& knowledge);

  void fence(unsigned warp, LaneMask lanes, Order order, Scope scope);
  /// Whether a relaxed write by this warp may release anything.
  [[nodiscard]] bool has_fenced(unsigned warp) const {
    return !fenced_[0].empty() || (warps_[warp].lanes && warps_[warp].lanes->any_fence);
  }
  /// What a relaxed write by the lane releases, because of the fences before it.
  [[nodiscard]] Knowledge fenced(unsigned warp, unsigned lane, unsigned reach);
  /// A relaxed read has seen a release, which the lane's next fence of that reach acquires.
  void observe(unsigned warp, unsigned lane, unsigned reach, const Knowledge& knowledge);

 private:
  /// A fence's release, less the lane's own accesses up to `own`: few lanes go on to write a flag.
  struct Fenced {
    Knowledge others;
    Time own = 0;
  };
  struct LaneClocks {
    Lanes<Knowledge> known;
    ByReach<Lanes<Fenced>> fenced;
    ByReach<Lanes<Knowledge>> observed;
    bool any_fence = false;
    /// All lanes hold the same.
    bool uniform = true;
  };
  struct WarpState {
    Time synced = 0;
    Time exchanged = 0;
    LaneMask lanes_present = 0;
    std::unique_ptr<LaneClocks> lanes;
  };

  /// The time of the accesses so far. It stops at its limit, where everything counts as ordered.
  Time tick() { return now_ == ~Time{0} ? now_ : now_++; }
  LaneClocks& lane_clocks(unsigned warp);
  [[nodiscard]] Knowledge known_to_warp(unsigned warp) const;
  [[nodiscard]] Knowledge fenced_by(unsigned warp, LaneMask lanes, unsigned reach) const;
  void share_between(unsigned warp, LaneMask lanes);
  void merge_lane_clocks();

  std::uint32_t work_ = 0;
  std::uint32_t block_ = 0;
  Time now_ = 1;
  Time barrier_ = 0;
  bool has_lane_clocks_ = false;
  Knowledge known_;
  // A barrier hands on what its threads have fenced and observed. The PTX manual asks for the fence
  // in the thread that touches the flag, but GPUs do not, and much correct code relies on that.
  ByReach<Knowledge> fenced_;
  ByReach<Knowledge> observed_;
  std::vector<WarpState> warps_;
};

}  // namespace warpstep::checks
