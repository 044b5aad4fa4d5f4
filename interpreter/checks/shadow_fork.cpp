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
  void cancel_merge() override {
    checker_->serial_.races.expect_again(grid_, checker_->log_.size());
  }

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
  return std::make_unique<Listener>(std::move(checker), grid);
}

std::uint32_t ShadowFork::serial_site(const Grid& grid, std::uint32_t site) {
  serial_sites_.reach(site);
  std::uint32_t& id = serial_sites_[site];
  if (id == 0) id = serial_.sites.id_of(grid, own_.sites[site].stack);
  return id;
}

bool ShadowFork::enter_log(const Grid& grid) {
  ClockedAccess clocked{.works = &serial_.works, .common = &serial_.works.find(grid.id)->before};
  for (std::size_t index = 0; index < log_.size(); ++index) {
    TouchLog::Item& item = log_[index];
    const Touch touch{item.region, item.pattern.get()};
    clocked.access = item.access;
    clocked.access.site = serial_site(grid, item.access.site);
    clocked.syncs = item.syncs;
    clocked.instruction = item.instruction;
    clocked.idle_lanes = item.idle_lanes;

    // Bytes that the batch has defined by now would be defined by now in its turn too.
    DefinedBytes& defined = item.region->defined;
    const bool follows_values = serial_.follows_values && !defined.all();
    const bool is_store = clocked.access.kind == AccessKind::store;
    if (follows_values && !is_store && !defined.all(touch.pattern)) {
      serial_.races.expect_again(grid, index);
      return false;
    }
    if (serial_.follows_accesses && !serial_.races.enter_early(grid, clocked, touch)) {
      serial_.races.expect_again(grid, index + 1);
      return false;
    }
    if (follows_values && is_store) defined.define(touch.pattern);
  }
  return true;
}

}  // namespace warpstep::checks
