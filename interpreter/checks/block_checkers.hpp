// The checkers of memory accesses: bounds, races and undefined values. They run as one, since each
// needs the regions that an access touches, and finding those is much of the cost.
#pragma once

#include "interpreter/checks/races/known_epochs.hpp"
#include "interpreter/checks/races/row_streaks.hpp"
#include "interpreter/checks/tensor/tensor_races.hpp"
#include "interpreter/checks/uninitialized/value_checker.hpp"

namespace warpstep::checks {

struct BlockCheckers {
  BlockCheckers(const Device& device, Options& options, Allocations& allocations);

  void begin_block(const Grid& grid, Block& block, TraceBit trace_bit);
  void on_sync(WarpContext& warp, const SyncEvent& event) {
    if (event.kind != SyncEvent::Kind::barrier_arrive || event.thread_count != 0) {
      on_other_sync(warp, event);
    }
  }
  /// All but an arrival at a barrier for the whole block, which orders nothing until that opens.
  void on_other_sync(WarpContext& warp, const SyncEvent& event);
  void on_async(const WarpContext& warp, const AsyncEvent& event);
  void on_tensor(const WarpContext& warp, const TensorEvent& event);
  void on_mask_problem(WarpContext& warp, const MaskProblem& problem);
  void on_access(WarpContext& warp, MemoryAccess& access) { check_access(*this, warp, access); }
  /// For an access that is known to be in bounds and to race with nothing.
  void follow_values(WarpContext& warp, const MemoryAccess& access, const KnownEpochs::Step& step);

  /// If set, touches of global memory only go here, and one that cannot abandons the batch.
  TouchLog* log = nullptr;
  void (*const check_access)(BlockCheckers& checkers, WarpContext& warp, MemoryAccess& access);
  const bool follows_values;
  const bool follows_accesses;
  /// A debugger may move a block back to the middle of an epoch.
  const bool may_skip_epochs;
  CodeSites sites;
  Reporter reporter;
  SharedRegions shared{sites};
  WorkOrder works;
  ThreadOrder threads{works, reporter.is_strict()};
  SyncLog syncs{sites, threads};
  Bounds bounds;
  RaceChecker races;
  KnownEpochs epochs{sites, shared, threads, races};
  RowStreaks streaks;
  ValueChecker values;
  TensorRaces tensor_races{threads, sites, reporter};
};

}  // namespace warpstep::checks
