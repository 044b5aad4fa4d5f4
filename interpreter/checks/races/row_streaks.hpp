// A shortcut for the commonest access to global memory: a whole warp's plain load or store that
// goes on where the warp before it stopped, in a region whose accesses are only being logged. All
// that its check would do is to count one more warp in the log's last item.
#pragma once

#include "interpreter/checks/races/race_checker.hpp"
#include "interpreter/checks/races/touch_log.hpp"

namespace warpstep::checks {

class RowStreaks {
 public:
  RowStreaks(const Allocations& allocations, RaceChecker& races, bool follows_values)
      : allocations_(allocations), races_(races), follows_values_(follows_values) {}

  void begin_block(const Block& block) {
    end_all();
    calm_block_ = &block;
  }
  /// Time has moved on for all of a block's warps alike.
  void end_all() { ++era_; }
  /// Some of its warps have synchronised by themselves, so their times differ from now on.
  void disturb() { calm_block_ = nullptr; }

  /// For an access that was in bounds by its addresses alone. `room` bytes follow its first there.
  [[gnu::always_inline]] void begin(const WarpContext& warp, const MemoryAccess& access,
                                    const Touch& touch, std::uint64_t room) {
    const Access& self = races_.clocked().access;
    if (warp.block != calm_block_ || touch.is_host_visible ||
        !AccessLog::takes(self, self.writes()) || access.mode.agent != Agent::thread ||
        warp.warp->paths.back().depth != 0) {
      return;
    }
    streaks_[warp.current->cache_slot] = {warp.current,
                                          era_,
                                          allocations_.generation(),
                                          access.base - touch.pattern.origin,
                                          touch.pattern.origin + kWarpSize * access.mode.size,
                                          touch.pattern.origin + room,
                                          touch.region,
                                          self.block,
                                          self.site};
  }

  /// False if it needs its check. `batch` is as BlockCheckers::log.
  [[nodiscard, gnu::always_inline]] bool extend(const WarpContext& warp, const MemoryAccess& access,
                                                TouchLog* batch) {
    Streak& streak = streaks_[warp.current->cache_slot];
    if (streak.instruction != warp.current || streak.era != era_ || warp.block != calm_block_ ||
        !warp.may_run_on || streak.generation != allocations_.generation()) {
      return false;
    }
    const AccessLog::Row row{access.base - streak.address, access.mode.size, streak.block,
                             streak.site, warp.warp->index};
    const bool writes = access.mode.kind != AccessKind::load;
    if (row.origin != streak.next || row.origin + row.bytes() > streak.end ||
        (!writes && races_.drops_values(warp))) {
      return false;
    }
    streak.next += row.bytes();
    Region& region = *streak.region;
    if (batch != nullptr) return batch->extend(region, row);
    const bool defines = follows_values_ && !region.defined.all();
    if ((defines && !writes) || !region.pending || region.visitor != warp.grid->id ||
        !region.pending->extend(row)) {
      return false;
    }
    if (defines) region.defined.define(row.origin, row.bytes());
    return true;
  }

 private:
  struct Streak {
    const Instruction* instruction = nullptr;
    std::uint64_t era = 0;
    std::uint64_t generation = 0;
    /// The region's address, the offset in it of the next row, and that which no row may pass.
    Address address = 0;
    std::uint64_t next = 0;
    std::uint64_t end = 0;
    Region* region = nullptr;
    /// As in Access.
    std::uint32_t block = 0;
    std::uint32_t site = 0;
  };

  const Allocations& allocations_;
  RaceChecker& races_;
  bool follows_values_;
  std::uint64_t era_ = 0;
  const Block* calm_block_ = nullptr;
  /// By Instruction::cache_slot.
  std::array<Streak, kCacheSlotCount> streaks_{};
};

}  // namespace warpstep::checks
