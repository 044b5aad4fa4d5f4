// The checkers that follow running blocks, and what they share.
#pragma once

#include "interpreter/checks/blocking/meetings.hpp"
#include "interpreter/checks/races/race_checker.hpp"
#include "interpreter/checks/uninitialized/value_checker.hpp"

namespace warpstep::checks {

struct BlockCheckers {
  BlockCheckers(const Device& device, Options& options, Allocations& allocations);

  void begin_block(const Grid& grid, Block& block);
  void on_sync(const WarpContext& warp, const SyncEvent& event);
  void on_mask_problem(WarpContext& warp, const MaskProblem& problem);

  /// Checks all of an access but what it does to the regions of global memory, which other blocks
  /// touch too: that is for `on_global(site, touch)`.
  template <class OnGlobal>
  void on_access(WarpContext& warp, MemoryAccess& access, OnGlobal on_global) {
    const ptx::Space space = access.mode.space;
    if (space == ptx::Space::param) return;
    const bool may_race = space != ptx::Space::local;
    const std::uint32_t site = may_race ? races.begin_access(warp, access) : sites.id_at(warp);
    bool host_visible = false;
    bounds.resolve(warp, access, site, [&](const Touch& touch) {
      host_visible |= touch.is_host_visible;
      if (space == ptx::Space::global) return on_global(site, touch);
      if (may_race && follows_accesses) races.on_shared_touch(warp, access, touch);
      if (follows_values) values.on_touch(warp, access, site, touch);
    });
    if (access.mode.order != Order::weak && may_race && access.mode.agent == Agent::thread) {
      threads.on_strong_access(warp, access, host_visible);
    }
  }

  const bool follows_values;
  const bool follows_accesses;
  CodeSites sites;
  Reporter reporter;
  SharedRegions shared{sites};
  WorkOrder works;
  ThreadOrder threads{works};
  Bounds bounds;
  RaceChecker races;
  ValueChecker values;
  Meetings meetings{sites, reporter};
};

}  // namespace warpstep::checks
