#include "interpreter/checks/block_checkers.hpp"

#include "interpreter/checks/blocking/warp_masks.hpp"
#include "interpreter/device/device.hpp"
#include "interpreter/execution/async_event.hpp"
#include "interpreter/execution/environment.hpp"

namespace warpstep::checks {
namespace {

[[gnu::always_inline]] inline void check_touch(BlockCheckers& checkers, WarpContext& warp,
                                               const MemoryAccess& access, std::uint32_t site,
                                               Touch& touch) {
  if (checkers.log != nullptr && access.mode.space == ptx::Space::global) {
    if (!checkers.log->add(checkers.races.clocked(), touch)) throw BatchAbandoned();
    return;
  }
  if (checkers.follows_accesses && touch.region != nullptr)
    checkers.races.on_touch(warp, access, touch);
  if (checkers.follows_values) checkers.values.on_touch(warp, access, site, touch);
}

/// Returns whether the host can see any of the memory.
[[gnu::noinline]] bool check_in_parts(BlockCheckers& checkers, WarpContext& warp,
                                      MemoryAccess& access, std::uint32_t site) {
  bool is_host_visible = false;
  Touch touch;
  for (LaneMask left = access.lanes; checkers.bounds.resolve(warp, access, site, left, touch);) {
    check_touch(checkers, warp, access, site, touch);
    is_host_visible |= touch.is_host_visible;
  }
  return is_host_visible;
}

bool is_global_row(const MemoryAccess& access) {
  return access.is_consecutive && access.lanes == kAllLanes &&
         access.mode.space == ptx::Space::global;
}

/// Most of the time of `check` goes here, so the usual way through it makes no call.
[[gnu::always_inline]] inline void check(BlockCheckers& checkers, WarpContext& warp,
                                         MemoryAccess& access) {
  const ptx::Space space = access.mode.space;
  if (space == ptx::Space::param) return checkers.bounds.on_argument_load(warp, access);
  const bool may_race = space != ptx::Space::local;
  const std::uint32_t site =
      may_race ? checkers.races.begin_access(warp, access) : checkers.sites.id_at(warp);
  Touch touch;
  if (checkers.bounds.resolve_plainly(warp, access, site, touch)) [[likely]] {
    check_touch(checkers, warp, access, site, touch);
    if (space == ptx::Space::shared && checkers.epochs.wants_note() &&
        checkers.bounds.goes_by_address(site)) {
      checkers.epochs.note(warp, access, touch);
    }
    if (is_global_row(access) && checkers.bounds.goes_by_address(site))
      checkers.streaks.begin(warp, access, touch, checkers.bounds.room_after(site, access.base));
  } else {
    touch.is_host_visible = check_in_parts(checkers, warp, access, site);
  }
  if (access.mode.order != Order::weak && may_race && access.mode.agent == Agent::thread) {
    if (checkers.threads.may_synchronize(warp, access, touch.is_host_visible)) {
      checkers.streaks.end_all();
      checkers.threads.on_strong_access(warp, access, touch.is_host_visible);
    }
    if (BlockEnds& ends = checkers.races.block_ends(); !ends.is_idle())
      ends.on_strong_access(warp, access);
  }
}

/// False if the access needs its whole check.
[[gnu::always_inline]] inline bool check_known(BlockCheckers& checkers, WarpContext& warp,
                                               const MemoryAccess& access) {
  const KnownEpochs::Step* step = checkers.epochs.skip(warp, access);
  if (step == nullptr) return false;
  if (checkers.follows_values &&
      (warp.warp->traced != 0 || !checkers.shared.at(access.block, step->region).defined.all())) {
    checkers.follow_values(warp, access, *step);
  }
  return true;
}

void check_portably(BlockCheckers& checkers, WarpContext& warp, MemoryAccess& access) {
  if (access.mode.space != ptx::Space::shared || !check_known(checkers, warp, access))
    check(checkers, warp, access);
}

// These are apart so that the short ways need no large stack frame.
[[gnu::noinline]] WARPSTEP_AVX2 void check_whole(BlockCheckers& checkers, WarpContext& warp,
                                                 MemoryAccess& access) {
  check(checkers, warp, access);
}

[[gnu::noinline]] WARPSTEP_AVX2 void check_shared(BlockCheckers& checkers, WarpContext& warp,
                                                  MemoryAccess& access) {
  if (!check_known(checkers, warp, access)) check_whole(checkers, warp, access);
}

[[gnu::noinline]] void check_row(BlockCheckers& checkers, WarpContext& warp, MemoryAccess& access) {
  if (!checkers.streaks.extend(warp, access, checkers.log)) check_whole(checkers, warp, access);
}

void check_with_avx2(BlockCheckers& checkers, WarpContext& warp, MemoryAccess& access) {
  if (is_global_row(access)) return check_row(checkers, warp, access);
  (access.mode.space == ptx::Space::shared ? check_shared : check_whole)(checkers, warp, access);
}

}  // namespace

BlockCheckers::BlockCheckers(const Device& device, Options& options, Allocations& allocations)
    : check_access(device.options().isa == VectorIsa::portable ? check_portably : check_with_avx2),
      follows_values(options.kinds.has(Kind::uninitialized) || options.kinds.has(Kind::warp_mask)),
      follows_accesses(options.kinds.has(Kind::race) || options.kinds.has(Kind::use_after_free)),
      may_skip_epochs(follows_accesses && !options.record_positions &&
                      device.options().fidelity != Fidelity::exact),
      reporter(options, sites),
      bounds(allocations, shared, sites, reporter),
      races(device, options, allocations, sites, reporter, works, threads, syncs),
      streaks(allocations, races, follows_values),
      values(allocations, shared, sites, reporter, bounds) {}

void BlockCheckers::begin_block(const Grid& grid, Block& block, TraceBit trace_bit) {
  // The last run may name regions that are about to be another block's.
  epochs.end_run();
  threads.begin_block(grid, block, sites.facts(grid).uses_async_proxy);
  syncs.begin_block(grid, block);
  shared.begin_block(grid, block);
  epochs.begin_block(grid, block, may_skip_epochs);
  streaks.begin_block(block);
  bounds.begin_block(block);
  values.begin_block(block, trace_bit);
  tensor_races.begin_block(block);
}

[[gnu::noinline]] void BlockCheckers::follow_values(WarpContext& warp, const MemoryAccess& access,
                                                    const KnownEpochs::Step& step) {
  values.on_touch(warp, access, step.key.site, epochs.touch_of(warp, step));
}

void BlockCheckers::on_other_sync(WarpContext& warp, const SyncEvent& event) {
  epochs.end_run();
  const bool is_for_all = event.kind == SyncEvent::Kind::barrier_open && event.thread_count == 0;
  is_for_all ? streaks.end_all() : streaks.disturb();
  switch (event.kind) {
    case SyncEvent::Kind::barrier_open:
      values.open_barrier(*warp.block, event.barrier);
      break;
    case SyncEvent::Kind::frame_begin:
      bounds.begin_frame(warp, event);
      return values.begin_frame(warp, event.lanes, event.address, event.size);
    case SyncEvent::Kind::cluster_open:
    case SyncEvent::Kind::cluster_leave:
      if (!races.block_ends().is_idle()) races.block_ends().on_sync(warp, event);
      break;
    default:
      break;
  }
  const Time before = syncs.now(warp);
  threads.on_sync(warp, event);
  if (event.kind != SyncEvent::Kind::warp_exchange) syncs.on_sync(warp, event, before);
  if (event.kind == SyncEvent::Kind::barrier_open) epochs.after_barrier(warp);
}

void BlockCheckers::on_async(const WarpContext& warp, const AsyncEvent& event) {
  streaks.disturb();
  const Time before = syncs.now(warp);
  threads.on_async(warp, event, event.kind == AsyncEvent::Kind::issue ? sites.id_at(warp) : 0);
  syncs.on_async(warp, event, before);
  races.block_ends().on_async(warp, event);
  if (follows_values) values.on_async(warp, event);
}

void BlockCheckers::on_tensor(const WarpContext& warp, const TensorEvent& event) {
  streaks.disturb();
  if (reporter.wants(Kind::race)) tensor_races.on_tensor(warp, event);
  if (follows_values) values.on_tensor(warp, event);
}

void BlockCheckers::on_mask_problem(WarpContext& warp, const MaskProblem& problem) {
  if (!reporter.wants(Kind::warp_mask)) return;
  if (problem.kind == MaskProblem::Kind::absent_source) {
    values.on_absent_source(warp, problem.lanes & warp.active);
  } else {
    report_wrong_mask(warp, problem, sites, reporter);
  }
}

}  // namespace warpstep::checks
