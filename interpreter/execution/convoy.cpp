#include "interpreter/execution/convoy.hpp"

#include <span>
#include <utility>

#include "interpreter/execution/barriers.hpp"

namespace warpstep {

void try_forming_convoy(WarpContext& context) {
  Block& block = *context.block;
  // Only an observer can have told the warps of a fresh block apart.
  const bool are_alike = std::exchange(block.is_fresh, false) && !context.reports_sync;
  if (!context.may_hand_over || context.environment->reports_paths) return;
  if (block.ready_warps != first_lanes(block.warps.size()) ||
      (block.yielded_warps | block.busy_barriers) != 0 || block.cluster.size() != 1 ||
      context.grid->program->has(Sync::cluster) || block.warps.front().paths.empty()) {
    return;
  }
  const Instruction* start = block.warps.front().paths.front().next;
  for (const Warp& warp : std::span(block.warps).first(are_alike ? 0 : block.warps.size())) {
    const Path* path = warp.paths.data();
    if (!has_one_path(warp) || path->next != start || path->reconvergence != nullptr ||
        path->wait != Wait::none || warp.traced != 0 || warp.polling) {
      return;
    }
  }
  context.environment->convoy = {start, nullptr, &block.warps.back()};
}

void disband_convoy(WarpContext& context) {
  const Convoy convoy = std::exchange(context.environment->convoy, {});
  if (convoy.start == nullptr) return;
  Block& block = *context.block;
  const std::uint32_t running = context.warp->index;
  const std::span<Warp> warps = block.warps;
  for (Warp& warp : warps.subspan(running + 1)) warp.paths.front().next = convoy.start;
  if (running == 0) return;
  block.ready_warps &= ~first_lanes(running);
  if (convoy.goal->info->effects.control == Control::exit) {
    block.live_warps &= ~first_lanes(running);
    for (Warp& warp : warps.first(running)) {
      warp.live = 0;
      warp.paths.clear();
    }
    return;
  }
  for (Warp& warp : warps.first(running)) wait_at_barrier(warp.paths.front(), *convoy.goal, 0);
  block.barriers[0].arrived = first_lanes(running);
  block.busy_barriers = 1;
}

const Instruction* lead_convoy(WarpContext& context, const Instruction& in) {
  Convoy& convoy = context.environment->convoy;
  if (convoy.start == nullptr) return nullptr;
  Block& block = *context.block;
  if (may_pass_on(context) && (convoy.goal == nullptr || convoy.goal == &in)) {
    const bool is_first = std::exchange(convoy.goal, &in) == nullptr;
    const bool is_barrier = in.info->effects.control != Control::exit;
    if (is_first && is_barrier && context.reports_sync) {
      context.notify(SyncEvent{.kind = SyncEvent::Kind::barrier_arrive,
                               .lanes = context.active,
                               .aligned = in.mode<BarrierMode>().aligned});
    }
    if (context.warp != convoy.last) return follow_convoy(context);
    if (is_barrier) {
      if (context.reports_sync) context.notify(SyncEvent{.kind = SyncEvent::Kind::barrier_open});
      convoy = {&in + 1, nullptr, convoy.last};
      context.switch_to(block.warps.front());
      context.active = context.warp->live;
      return &in + 1;
    }
  }
  disband_convoy(context);
  return nullptr;
}

}  // namespace warpstep
