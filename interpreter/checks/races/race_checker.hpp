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
              CodeSites& sites, Reporter& reporter, WorkOrder& works, ThreadOrder& threads,
              const SyncLog& syncs);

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
                                       Touch& touch) {
    Region& region = *touch.region;
    bool is_new = true;
    if (access.mode.space == ptx::Space::shared) {
      if (region.epoch != threads_.shared_epoch(access.block) || !region.collisions.empty() ||
          access.block != warp.block->slot || threads_.is_landing()) {
        prepare_shared(warp, access, touch);
      }
    } else if (region.visitor != warp.grid->id || touch.is_host_visible || early_.count != 0) {
      is_new = prepare_global(*warp.grid, clocked_.access, touch);
    }
    if (is_new) enter(clocked_, touch);
    if (!conflicts_.empty()) report_conflicts(warp, access, region);
  }
  [[nodiscard]] const ClockedAccess& clocked() const { return clocked_; }
  /// Whether the running load has lanes that cannot use what they read.
  [[nodiscard]] bool drops_values(const WarpContext& warp) { return dropped_.at(warp) != 0; }

  /// How many accesses by warps have conflicted with any.
  [[nodiscard]] std::uint64_t conflict_count() const { return conflict_count_; }
  /// A touch of shared memory that the block made before `access`, and that was known to be clean.
  void enter_skipped(const WarpContext& warp, const MemoryAccess& access, ClockedAccess& clocked,
                     Touch& touch);

  /// A touch of global memory by a block that ran ahead, now that its turn has come. False if it
  /// conflicts with anything, which only a running warp can report.
  [[nodiscard]] bool enter_early(const Grid& grid, const ClockedAccess& clocked, Touch& touch);
  /// The grid's last `count` such touches will be made again, and must not enter twice. Those of
  /// the `uncounted` regions have not entered.
  void expect_again(const Grid& grid, std::uint64_t count, std::vector<Region*> uncounted);
  /// The regions whose accesses the grid's next batches may log by themselves.
  [[nodiscard]] std::vector<Region*> regions_with_logs(const Grid& grid);
  /// Where those go; null if they must take their turn.
  [[nodiscard]] static const PendingAccesses::Part* open_part(const Region& region,
                                                              const Grid& grid);
  /// Between blocks.
  void fold_logs(const Grid& grid);

  /// Once the order of threads has heard of it.
  void on_block_end(const Grid& grid) {
    if (is_fold_due_) fold_logs(grid);
  }
  void on_work_end(WorkId work);
  /// Once the order of work has heard of it.
  void on_host_sync();

  /// One row of a copy or a fill. `data` holds what a write is about to store, if that is at hand.
  void on_transfer(const WorkInfo& work, AccessKind kind, Region& region, std::uint64_t offset,
                   std::uint64_t length, const std::byte* data);

  [[nodiscard]] std::vector<GuardedRange> guarded_ranges();
  [[nodiscard]] std::optional<std::vector<GuardedRange>> added_guarded_ranges();
  /// Reports the first byte that races, and returns whether there is one.
  bool on_host_access(Address address, std::uint64_t size, AccessKind kind, HostSite site);
  /// An access to the region that the work does not come after.
  [[nodiscard]] const Access* unordered_use(Region& region, const WorkInfo& work);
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
  [[nodiscard]] Assumptions assumptions_for(AccessId ordered_below, Grain grain, bool alone) const;
  /// Returns whether the work comes after all accesses so far.
  bool visit(Region& region, const WorkInfo& work, Grain grain);
  /// For each work's first access to a region.
  void check_is_allocated(const Region& region, const WorkInfo& work, const Access& access);
  void make_room(Region& region, const Access& access);
  /// Leaves what the access races with in `conflicts_`.
  [[gnu::always_inline]] void enter(const ClockedAccess& clocked, Touch& touch) {
    AccessPattern& pattern = touch.pattern;
    const LaneMask lanes = pattern.lanes;
    pattern.lanes &= ~clocked.idle_lanes;
    Region& region = *touch.region;
    if (pattern.lanes != 0 && (!region.pending || !put_off(region, clocked, pattern))) {
      AccessHistory& history = *region.history;
      if (history.is_crowded()) make_room(region, clocked.access);
      history.add(clocked, pattern, conflicts_);
    }
    pattern.lanes = lanes;
  }

  // These are in pending.cpp.
  [[gnu::always_inline]] bool put_off(Region& region, const ClockedAccess& clocked,
                                      const AccessPattern& pattern) {
    PendingAccesses& pending = *region.pending;
    if (pending.add(clocked, pattern)) {
      is_fold_due_ |= pending.is_fold_due();
      return true;
    }
    if (pending.is_open() || !clocked.access.writes() || pending.has_writes())
      stop_putting_off(region, clocked.access);
    return false;
  }
  /// Before a visit.
  void review_pending(Region& region, bool is_alone);
  void open_pending(Region& region, const Access& first, const AccessPattern& pattern, Grain grain);
  /// The region must be visited again afterwards.
  void enter_pending(Region& region);
  /// Before an access by the last visitor enters the history.
  void stop_putting_off(Region& region, const Access& access);

  void prepare_shared(const WarpContext& warp, const MemoryAccess& access, const Touch& touch);
  /// False if the touch has entered the history already.
  [[nodiscard]] bool prepare_global(const Grid& grid, const Access& access, const Touch& touch);
  [[nodiscard]] std::uint64_t position() const;
  void report_conflicts(const WarpContext& warp, const MemoryAccess& access, Region& region);
  void begin_epoch(const WarpContext& warp, const MemoryAccess& access, Region& region);
  void note_for_host(Region& region, const Access& access, std::uint64_t offset,
                     std::uint64_t length);
  /// Those that it only read come first.
  [[nodiscard]] std::vector<GuardedRange> busy_ranges(const Region& region) const;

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
  std::uint64_t conflict_count_ = 0;
  /// The touches that are expected again, and what the last of them conflicts with.
  struct {
    WorkId grid = 0;
    std::uint64_t count = 0;
    std::vector<Region*> uncounted;
    std::vector<Conflict> conflicts;
  } early_;
  /// The regions that unfinished launches have begun logs in, and all with accesses pending.
  std::multimap<WorkId, Address> open_logs_;
  std::set<Address> with_pending_;
  bool is_fold_due_ = false;
  /// Regions that the host can touch, and that may have visitors which it has not waited for.
  struct {
    /// With their ranges as last given.
    std::map<Address, std::vector<GuardedRange>> regions;
    /// What has happened since: they have been touched, or anything else.
    std::set<Address> touched;
    bool has_changed = true;
    /// As they were then.
    VectorClock host;
    std::uint64_t generation = 0;
  } guarded_;
  /// By the later access's site.
  std::map<SiteRef, std::string> doubts_;
};

}  // namespace warpstep::checks
