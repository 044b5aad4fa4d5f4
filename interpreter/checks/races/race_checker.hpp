// Finds races by happens-before, between threads, asynchronous copies, streams and the host.
#pragma once

#include <set>

#include "interpreter/checks/ordering/thread_order.hpp"
#include "interpreter/checks/races/block_ends.hpp"
#include "interpreter/checks/races/dropped_values.hpp"
#include "interpreter/checks/races/race_reports.hpp"

namespace warpstep::checks {

class RaceChecker {
 public:
  RaceChecker(const Device& device, const Options& options, Allocations& allocations,
              CodeSites& sites, Reporter& reporter, WorkOrder& works, ThreadOrder& threads);

  /// Sets out who makes an access, for each touch of it. Returns the site that is to blame.
  [[gnu::always_inline]] std::uint32_t begin_access(const WarpContext& warp,
                                                    const MemoryAccess& access) {
    const AccessMode& mode = access.mode;
    Access& self = clocked_.access;
    clocked_.idle_lanes = 0;
    clocked_.is_shared = mode.space == ptx::Space::shared;
    if (threads_.is_landing()) [[unlikely]] {
      threads_.locate_landing(clocked_);
    } else {
      threads_.locate(warp, clocked_);
      self.site = sites_.id_at(warp);
      self.actor = Actor::thread;
      self.via = Via::generic;
      self.width = 0;
      self.observes = false;
      if (mode.agent != Agent::thread) [[unlikely]] {
        describe_agent(warp, access);
      } else if (mode.order != Order::weak) {
        self.width = warp.current->info->effects.element_bytes;
        self.observes = mode.kind == AccessKind::atomic && (access.lanes & ~dropped_.at(warp)) != 0;
      } else if (mode.kind == AccessKind::load) {
        describe_load(warp);
      }
    }
    if (keeps_positions_) clocked_.position = position();
    self.kind = mode.kind;
    self.strength =
        strength_of(mode.order, mode.agent == Agent::mbarrier ? Scope::system : mode.scope);
    return self.site;
  }
  [[gnu::always_inline]] void on_touch(const WarpContext& warp, const MemoryAccess& access,
                                       const Touch& touch) {
    Region& region = *touch.region;
    bool is_new = true;
    if (access.mode.space == ptx::Space::shared) {
      if (region.epoch != threads_.shared_epoch(access.block) || !region.collisions.empty() ||
          access.block != warp.block->slot) {
        prepare_shared(warp, access, touch);
      }
    } else if (region.visitor != warp.grid->id || touch.is_host_visible || early_.count != 0) {
      is_new = prepare_global(*warp.grid, clocked_.access, touch);
    }
    if (is_new) enter(clocked_, touch);
    if (!conflicts_.empty()) report_conflicts(warp, access, region);
  }
  [[nodiscard]] const ClockedAccess& clocked() const { return clocked_; }

  /// A touch of global memory by a block that ran ahead, now that its turn has come. False if it
  /// conflicts with anything, which only a running warp can report.
  [[nodiscard]] bool enter_early(const Grid& grid, const ClockedAccess& clocked,
                                 const Touch& touch);
  /// The grid's last `count` such touches will be made again, and must not enter twice.
  void expect_again(const Grid& grid, std::uint64_t count);

  /// One row of a copy or a fill. `data` holds what a write is about to store, if that is at hand.
  void on_transfer(const WorkInfo& work, AccessKind kind, Region& region, std::uint64_t offset,
                   std::uint64_t length, const std::byte* data);

  [[nodiscard]] std::vector<GuardedRange> guarded_ranges();
  /// Reports the first byte that races, and returns whether there is one.
  bool on_host_access(Address address, std::uint64_t size, AccessKind kind, HostSite site);
  /// An access to the region that the work does not come after.
  [[nodiscard]] const Access* unordered_use(const Region& region, const WorkInfo& work) const;
  /// A sentence for each place where a race can be neither shown nor ruled out.
  [[nodiscard]] std::vector<std::string> doubts() const;
  [[nodiscard]] const RaceReports& reports() const { return reports_; }
  [[nodiscard]] BlockEnds& block_ends() { return block_ends_; }

 private:
  [[gnu::always_inline]] void describe_load(const WarpContext& warp) {
    const Effects& effects = warp.current->info->effects;
    if (effects.proxy == Proxy::read_only) clocked_.access.via = Via::read_only;
    if (effects.memory == MemoryUse::load) clocked_.idle_lanes = dropped_.at(warp);
  }
  void describe_agent(const WarpContext& warp, const MemoryAccess& access);
  [[nodiscard]] Grain grain_of(const Grid& grid);
  /// Takes those out of `conflicts_` that may be no races.
  void set_doubts_aside(const Access& access, const Region& region);
  void visit(Region& region, const WorkInfo& work, Grain grain);
  /// For each work's first access to a region.
  void check_is_allocated(const Region& region, const WorkInfo& work, const Access& access);
  void make_room(Region& region, const Access& access);
  /// Leaves what the access races with in `conflicts_`.
  [[gnu::always_inline]] void enter(const ClockedAccess& clocked, const Touch& touch) {
    AccessHistory& history = *touch.region->history;
    if (history.is_crowded()) make_room(*touch.region, clocked.access);
    AccessPattern pattern = touch.pattern;
    pattern.lanes &= ~clocked.idle_lanes;
    if (pattern.lanes != 0) history.add(clocked, pattern, conflicts_);
  }
  void prepare_shared(const WarpContext& warp, const MemoryAccess& access, const Touch& touch);
  /// False if the touch has entered the history already.
  [[nodiscard]] bool prepare_global(const Grid& grid, const Access& access, const Touch& touch);
  [[nodiscard]] std::uint64_t position() const;
  void report_conflicts(const WarpContext& warp, const MemoryAccess& access, Region& region);
  void begin_epoch(const WarpContext& warp, const MemoryAccess& access, Region& region);
  void note_for_host(Region& region, const Access& access, std::uint64_t offset,
                     std::uint64_t length);

  const Device& device_;
  const Options& options_;
  bool keeps_positions_ = options_.record_positions;
  Allocations& allocations_;
  CodeSites& sites_;
  WorkOrder& works_;
  ThreadOrder& threads_;
  RaceReports reports_;
  BlockEnds block_ends_;
  DroppedValues dropped_;
  ClockedAccess clocked_;
  std::vector<Conflict> conflicts_;
  /// The touches that are expected again, and what the last of them conflicts with.
  struct {
    WorkId grid = 0;
    std::uint64_t count = 0;
    std::vector<Conflict> conflicts;
  } early_;
  /// Regions that the host can touch, and that may have visitors which it has not waited for.
  std::set<Address> guarded_;
  /// By the later access's site.
  std::map<SiteRef, std::string> doubts_;
};

}  // namespace warpstep::checks
