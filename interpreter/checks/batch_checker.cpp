#include "interpreter/checks/batch_checker.hpp"

#include "interpreter/execution/environment.hpp"

namespace warpstep::checks {

class BatchChecker::Listener final : public BatchObserver {
 public:
  Listener(std::shared_ptr<BatchChecker> checker, const Grid& grid)
      : checker_(std::move(checker)), own_(checker_->own_), grid_(grid) {}

  [[nodiscard]] Interest interest() const override { return {.sync = true, .memory = true}; }
  void begin_batch() override { checker_->log_.clear(); }
  [[nodiscard]] bool commit() override { return checker_->commit(grid_); }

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

  std::shared_ptr<BatchChecker> checker_;
  BlockCheckers& own_;
  const Grid& grid_;
};

BatchChecker::BatchChecker(const Device& device, const Options& options, Allocations& allocations,
                           BlockCheckers& serial)
    : options_{.kinds = options.kinds,
               .same_value_races = options.same_value_races,
               // Every finding is offered here first, and only the serial schedule may have one.
               .suppressed = [](const Finding& /*finding*/) -> bool { throw BatchAbandoned(); }},
      own_(device, options_, allocations),
      serial_(serial) {
  own_.log = &log_;
}

bool BatchChecker::can_follow(const Grid& grid, BlockCheckers& serial) {
  return !serial.sites.facts(grid).fine_grained && !serial.threads.has_flags();
}

std::unique_ptr<BatchObserver> BatchChecker::follow(std::shared_ptr<BatchChecker> checker,
                                                    const Grid& grid) {
  // What the grid comes after matters only in global memory, and must not be shared by threads.
  checker->own_.works = {};
  checker->own_.works.submit(grid.id, *grid.work, {});
  return std::make_unique<Listener>(std::move(checker), grid);
}

std::uint32_t BatchChecker::serial_site(const Grid& grid, std::uint32_t site) {
  serial_sites_.reach(site);
  std::uint32_t& id = serial_sites_[site];
  if (id == 0) id = serial_.sites.id_of(grid, own_.sites[site].stack);
  return id;
}

bool BatchChecker::commit(const Grid& grid) {
  Viewpoint viewpoint{.works = &serial_.works, .common = &serial_.works.find(grid.id)->before};
  for (std::size_t index = 0; index < log_.size(); ++index) {
    TouchLog::Item& item = log_[index];
    const Touch touch{item.region, item.footprint.get()};
    viewpoint.access = item.access;
    viewpoint.access.site = serial_site(grid, item.access.site);
    viewpoint.horizon = item.horizon;
    viewpoint.instruction = item.instruction;

    // Bytes that the batch has defined by now would be defined by now in its turn too.
    DefinedBytes& defined = item.region->defined;
    const bool follows_values = serial_.follows_values && !defined.all();
    const bool is_store = viewpoint.access.kind == AccessKind::store;
    if (follows_values && !is_store && !defined.all(touch.footprint)) {
      serial_.races.expect_again(grid, index);
      return false;
    }
    if (serial_.follows_accesses && !serial_.races.enter_early(grid, viewpoint, touch)) {
      serial_.races.expect_again(grid, index + 1);
      return false;
    }
    if (follows_values && is_store) defined.define(touch.footprint);
  }
  return true;
}

}  // namespace warpstep::checks
