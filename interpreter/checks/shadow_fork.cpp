#include "interpreter/checks/shadow_fork.hpp"

#include "interpreter/checks/reporting/checker_context.hpp"

namespace warpstep::checks {

class ShadowFork::Listener final : public Observer {
 public:
  Listener(std::shared_ptr<ShadowFork> checker, const Grid& grid)
      : checker_(std::move(checker)), own_(checker_->own_), grid_(grid) {}

  [[nodiscard]] Interest interest() const override { return {.sync = true, .memory = true}; }
  void begin_batch() override { checker_->log_.clear(); }
  [[nodiscard]] bool prepare_merge() override { return checker_->enter_log(grid_); }
  void cancel_merge() override { checker_->expect_again(grid_, checker_->log_.size()); }
  void merge() override { checker_->merge_logs(grid_); }

  void on_block_begin(const Grid& grid, Block& block) override {
    own_.begin_block(grid, block, trace_bit());
  }
  void on_sync(WarpContext& warp, const SyncEvent& event) override { own_.on_sync(warp, event); }
  void on_async(WarpContext& /*warp*/, const AsyncEvent& /*event*/) override {
    throw BatchAbandoned();
  }
  void on_mask_problem(WarpContext& warp, const MaskProblem& problem) override {
    own_.on_mask_problem(warp, problem);
    refuse_taint(warp);
  }
  void on_access(WarpContext& warp, MemoryAccess& access) override {
    own_.on_access(warp, access);
    refuse_taint(warp);
  }

 private:
  void refuse_taint(const WarpContext& warp) const {
    if (trace_bit().is_set(*warp.warp)) throw BatchAbandoned();
  }

  std::shared_ptr<ShadowFork> checker_;
  BlockCheckers& own_;
  const Grid& grid_;
};

ShadowFork::ShadowFork(const Device& device, const Options& options, Allocations& allocations,
                       BlockCheckers& serial)
    : options_(options_for_fork(options)), own_(device, options_, allocations), serial_(serial) {
  own_.log = &log_;
}

bool ShadowFork::can_follow(const Grid& grid, BlockCheckers& serial) {
  const bool awaits_grids = !grid.work->prerequisites.empty() && grid.program->has(Sync::grids);
  return !serial.sites.facts(grid).fine_grained && !awaits_grids && !serial.threads.has_flags();
}

std::unique_ptr<Observer> ShadowFork::follow(std::shared_ptr<ShadowFork> checker,
                                             const Grid& grid) {
  // What the grid comes after matters only in global memory, and must not be shared by threads.
  checker->own_.works = {};
  checker->own_.works.submit(grid.id, *grid.work, {});
  const std::vector<Region*> regions = checker->serial_.races.regions_with_logs(grid);
  std::vector<TouchLog::Logged>& logged = checker->log_.logged;
  logged.resize(regions.size());
  for (std::size_t index = 0; index < regions.size(); ++index) {
    const PendingAccesses::Part* part = RaceChecker::open_part(*regions[index], grid);
    logged[index].region = regions[index];
    logged[index].writes = part != nullptr && part->writes;
    logged[index].folded = part != nullptr ? part->folded.get() : nullptr;
  }
  return std::make_unique<Listener>(std::move(checker), grid);
}

void ShadowFork::number_sites(const Grid& grid) {
  AccessLog::Sites& ids = *serial_sites_;
  const bool is_same_program = std::exchange(numbered_, grid.program.get()) == grid.program.get();
  auto site = static_cast<std::uint32_t>(is_same_program ? ids.size() : 1);
  for (ids.resize(own_.sites.size() + 1); site < ids.size(); ++site) {
    if (ids[site] == 0 && own_.sites[site].program == numbered_)
      ids[site] = serial_.sites.id_of(grid, own_.sites[site].stack);
  }
}

void ShadowFork::expect_again(const Grid& grid, std::uint64_t count) {
  std::vector<Region*> uncounted;
  for (const TouchLog::Logged& each : log_.logged) uncounted.push_back(each.region);
  serial_.races.expect_again(grid, count, std::move(uncounted));
}

void ShadowFork::merge_logs(const Grid& grid) {
  bool is_fold_due = false;
  for (TouchLog::Logged& each : log_.logged) {
    if (each.log.bytes() == 0) continue;
    DefinedBytes& defined = each.region->defined;
    if (serial_.follows_values && !defined.all()) {
      each.log.for_each_range(
          [&](std::uint64_t offset, std::uint64_t length) { defined.define(offset, length); });
    }
    each.region->pending->take_over(each.log, serial_sites_);
    is_fold_due |= each.region->pending->is_fold_due();
  }
  if (!is_fold_due) return;
  serial_.races.fold_logs(grid);
  for (TouchLog::Logged& each : log_.logged) {
    if (const auto* part = RaceChecker::open_part(*each.region, grid))
      each.folded = part->folded.get();
  }
}

bool ShadowFork::enter_log(const Grid& grid) {
  for (const auto& [region, writes, folded, log] : log_.logged) {
    if (log.bytes() == 0) continue;
    if (RaceChecker::open_part(*region, grid) == nullptr || !region->pending->has_room_for(log))
      return false;
  }
  number_sites(grid);
  constexpr std::size_t kItemsAhead = 8;
  ClockedAccess clocked{.works = &serial_.works, .common = &serial_.works.find(grid.id)->before};
  for (std::size_t index = 0; index < log_.size(); ++index) {
    TouchLog::Item& item = log_[index];
    // Another core wrote the log.
    const auto ahead = [&](std::size_t count) {
      return &log_[std::min(index + count, log_.size() - 1)];
    };
    __builtin_prefetch(ahead(2 * kItemsAhead));
    if (const AccessPattern later = ahead(kItemsAhead)->pattern.get(); !later.is_consecutive) {
      __builtin_prefetch(later.offsets);
      __builtin_prefetch(later.offsets + kWarpSize - 1);
    }
    Touch touch{item.region, item.pattern.get()};
    clocked.access = item.access;
    clocked.access.site = (*serial_sites_)[item.access.site];
    clocked.syncs = item.syncs;
    clocked.instruction = clocked.access.site;
    clocked.idle_lanes = item.idle_lanes;

    // Bytes that the batch has defined by now would be defined by now in its turn too.
    DefinedBytes& defined = item.region->defined;
    const bool follows_values = serial_.follows_values && !defined.all();
    const bool is_store = clocked.access.kind == AccessKind::store;
    if (follows_values && !is_store && !defined.all(touch.pattern)) {
      expect_again(grid, index);
      return false;
    }
    if (serial_.follows_accesses && !serial_.races.enter_early(grid, clocked, touch)) {
      expect_again(grid, index + 1);
      return false;
    }
    if (follows_values && is_store) defined.define(touch.pattern);
  }
  const bool are_new = std::ranges::all_of(log_.logged, [](const TouchLog::Logged& each) {
    return !each.writes || each.log.bytes() == 0 || each.region->pending->claim(each.log);
  });
  if (!are_new) expect_again(grid, log_.size());
  return are_new;
}

}  // namespace warpstep::checks
