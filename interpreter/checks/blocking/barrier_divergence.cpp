// Reports threads of a block that meet at different aligned barriers for the whole block.
#include <fmt/core.h>

#include "interpreter/checks/reporting/checker_context.hpp"

namespace warpstep::checks {
namespace {

class BarrierChecker : public Observer {
 public:
  explicit BarrierChecker(const CheckerContext& context) : context_(context) {}

  [[nodiscard]] Interest interest() const override { return {.sync = true}; }
  [[nodiscard]] std::unique_ptr<Observer> fork(const Grid& /*grid*/) override {
    return fork_block_checker<BarrierChecker>(context_);
  }

  void on_block_begin(const Grid& /*grid*/, Block& block) override {
    if (block.slot >= first_arrivals_.size()) first_arrivals_.resize(block.slot + 1);
    first_arrivals_[block.slot] = {};
    if (first_parts_.empty()) return;
    first_parts_.erase(first_parts_.lower_bound({block.slot, 0}),
                       first_parts_.lower_bound({block.slot + 1, 0}));
  }

  void on_sync(WarpContext& warp, const SyncEvent& event) override {
    if (event.kind == SyncEvent::Kind::barrier_open) {
      first_arrivals_[warp.block->slot][event.barrier] = {};
      if (!first_parts_.empty()) first_parts_.erase({warp.block->slot, event.barrier});
    } else if (event.kind == SyncEvent::Kind::barrier_arrive && event.aligned &&
               event.thread_count == 0) {
      if (event.barrier != 0 && !context_.reporter.is_strict()) return arrive_by_role(warp, event);
      const bool is_like_first =
          warp.warp->paths.back().depth == 0 &&
          first_arrivals_[warp.block->slot][event.barrier].outside_calls == warp.current;
      if (!is_like_first) arrive(warp, event, first_arrivals_[warp.block->slot][event.barrier]);
    }
  }

 private:
  struct Arrival {
    std::uint32_t site = 0;
    std::uint32_t thread = 0;
    /// Its instruction, if no call led there. That is quicker to compare than the site.
    const Instruction* outside_calls = nullptr;
  };

  /// Warps with different roles meet at a numbered barrier on purpose, and a GPU counts them
  /// wherever they stand. Only the parts of one warp must agree.
  [[gnu::noinline]] void arrive_by_role(const WarpContext& warp, const SyncEvent& event) {
    if (event.lanes == warp.warp->live) return;
    arrive(warp, event, first_parts_[{warp.block->slot, event.barrier}][warp.warp->index]);
  }

  [[gnu::noinline]] void arrive(const WarpContext& warp, const SyncEvent& event, Arrival& first) {
    const std::uint32_t site = context_.sites.id_at(warp);
    if (first.site == 0) {
      first = {site, warp.warp->index * kWarpSize + lowest_lane(event.lanes),
               warp.warp->paths.back().depth == 0 ? warp.current : nullptr};
    }
    if (first.site != site) report(warp, event, first);
  }

  [[gnu::noinline]] void report(const WarpContext& warp, const SyncEvent& event,
                                const Arrival& first) const {
    const std::uint32_t site = context_.sites.id_at(warp);
    const unsigned lane = lowest_lane(event.lanes);
    // The optimiser may give one statement several instructions.
    const auto same_statement = [](const Origin* a, const Origin* b) {
      return a->statement == b->statement;
    };
    const std::vector<const Origin*> mine = context_.sites[site].origins();
    const std::vector<const Origin*> theirs = context_.sites[first.site].origins();
    if (std::equal(mine.begin(), mine.end(), theirs.begin(), theirs.end(), same_statement)) return;

    context_.reporter.report(
        {Kind::barrier_divergence, {site}, {first.site}}, {warp.ref(), lane}, [&] {
          const Dim3 other = warp.launch().block.index_at(first.thread);
          return Finding{
              .message = fmt::format("threads {} and {} of one block meet at different barriers",
                                     to_string(warp.thread_index(lane)), to_string(other)),
              .sites = {context_.reporter.device_site("barrier", warp, lane),
                        context_.reporter.device_site("other barrier", first.site,
                                                      warp.block->index, other)},
              .fix =
                  "Move the barrier out of the branch or loop, so that all threads reach the same "
                  "one."};
        });
  }

  CheckerContext context_;
  /// By the block's slot and the barrier, since that last opened.
  std::vector<std::array<Arrival, kBarrierCount>> first_arrivals_;
  /// The same for each warp that has come in parts.
  std::map<std::pair<std::uint32_t, unsigned>, std::array<Arrival, kWarpSize>> first_parts_;
};

}  // namespace

std::unique_ptr<Observer> make_barrier_checker(const CheckerContext& context) {
  return std::make_unique<BarrierChecker>(context);
}

}  // namespace warpstep::checks
