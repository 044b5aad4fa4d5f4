// Runs warps. Which one runs, and what happens between turns, is the scheduler's business.
#pragma once

#include <optional>

#include "interpreter/execution/warp_context.hpp"

namespace warpstep {

/// Backward branches in a quantum. A pause between quanta changes nothing.
inline constexpr std::uint32_t kQuantum = 4096;

enum class TurnEnd : std::uint8_t {
  /// It has ended, waits, gave way or woke others: choose again.
  reschedule,
  /// The same, and enough time has passed to look at the outside world.
  quantum,
  /// A seed forces a switch to another warp.
  preempted,
  stopped,
};

/// Makes a block ready to run from the kernel's start. Its slot and cluster must be set.
void prepare_block(WarpContext& context, const Grid& grid, Block& block, Dim3 index);

/// Runs the warp that the context has entered. Throws FaultRaised.
TurnEnd run_warp(WarpContext& context);

/// Runs a block's warps, always the lowest that can, until none can or a turn ends otherwise.
TurnEnd run_block(WarpContext& context, const Grid& grid, Block& block);

/// The warps that can have a turn. It begins the block's next round if that may get somewhere.
inline std::uint32_t runnable_warps(Block& block) {
  if ((block.ready_warps & ~block.yielded_warps) == 0 && block.hopeful_warps != 0) {
    block.yielded_warps = 0;
    block.hopeful_warps = 0;
  }
  return block.ready_warps & ~block.yielded_warps;
}

inline bool has_one_path(const Warp& warp) { return warp.paths.size() == 1; }

/// Whether the running warp has one path, and a handler that ends its turn may call pass_on.
inline bool may_pass_on(const WarpContext& context) {
  return context.may_hand_over && context.limit == nullptr && has_one_path(*context.warp);
}

/// Goes straight on with the warp that run_block would choose, if that is simple, and else halts.
/// `ready` is the block's ready_warps.
inline const Instruction* pass_on(WarpContext& context, Block& block, std::uint32_t ready) {
  const std::uint32_t runnable = ready & ~block.yielded_warps;
  if (runnable == 0) [[unlikely]]
    return context.leave(Pause::reschedule);
  Warp& warp = block.warps[lowest_lane(runnable)];
  const Path& path = *warp.paths.data();
  if (!has_one_path(warp) || warp.traced != 0 || path.wait != Wait::none ||
      path.reconvergence != nullptr) [[unlikely]] {
    return context.leave(Pause::reschedule);
  }
  const Instruction* next = path.next;
  context.active = path.lanes;
  context.switch_to(warp);
  warp.polling = false;
  return next;
}

/// Runs one PTX statement for the path that holds the lane, or for that lane alone. Returns whether
/// it was polling, or nothing if it has to wait. Throws FaultRaised.
std::optional<bool> step_lane(WarpContext& context, unsigned lane, bool alone);

/// Lets instruction families finish what a block left pending.
void finish_block(WarpContext& context, const Grid& grid, Block& block);

}  // namespace warpstep
