// The divergence stack: how the lanes of a warp part, take turns and meet again.
#pragma once

#include "interpreter/execution/environment.hpp"
#include "interpreter/execution/warp_context.hpp"
#include "interpreter/state/warp.hpp"

namespace warpstep {

/// A read that repeats this often is taken to wait for lanes that stand at a reconvergence point.
inline constexpr std::uint32_t kRepeatsBeforeRelease = 4;

/// Field by field: copying a Path that was just built would stall on its narrow stores.
inline void push_path(Warp& warp, const Instruction* next, LaneMask lanes, std::uint16_t depth = 0,
                      const Instruction* reconvergence = nullptr) {
  Path& path = warp.paths.emplace_back();
  path.next = next;
  path.reconvergence = reconvergence;
  path.lanes = lanes;
  path.depth = depth;
}

/// The top path reaches a branch where its lanes go different ways, to meet at `reconvergence`
/// (null for the function's end). Give each way to add(), the one that runs first last.
class Divergence {
 public:
  Divergence(Warp& warp, const Instruction* reconvergence)
      : warp_(warp),
        reconvergence_(warp.paths.back().reconvergence),
        depth_(warp.paths.back().depth) {
    if (reconvergence == nullptr || reconvergence == reconvergence_) {
      warp.paths.pop_back();
    } else {
      warp.paths.back().next = reconvergence_ = reconvergence;
    }
  }

  [[gnu::always_inline]] void add(LaneMask lanes, const Instruction* next) {
    if (next != reconvergence_) push_path(warp_, next, lanes, depth_, reconvergence_);
  }

 private:
  Warp& warp_;
  const Instruction* reconvergence_;
  std::uint16_t depth_;
};

inline void report_divergence(WarpContext& warp, LaneMask taken) {
  if (!warp.reports_sync || !warp.environment->reports_paths) return;
  warp.notify(SyncEvent{.kind = SyncEvent::Kind::diverge, .lanes = taken});
}

/// Takes lanes out of every entry at `depth` or deeper.
void remove_lanes(Warp& warp, LaneMask lanes, unsigned depth);

/// Puts the newest path that can run on top. False if there is none.
bool raise_runnable_path(Warp& warp);
/// The same for the path that has gone longest without running.
void rotate_paths(Warp& warp);
/// Lets lanes that stand at the innermost reconvergence point go on alone. False if there are none.
bool release_arrived_lanes(Warp& warp);
/// Puts the path that holds the lane on top, having split the lane off if it is to go `alone`, or
/// having released it if it stands at a reconvergence point.
void raise_path_of(Warp& warp, unsigned lane, bool alone);
/// Joins paths that can run and stand at the same instruction in the same calls.
void merge_paths(Warp& warp);

/// The lanes of the paths that wait for this reason.
[[nodiscard]] LaneMask waiting_lanes(const Warp& warp, Wait wait, std::uint8_t barrier = 0);

}  // namespace warpstep
