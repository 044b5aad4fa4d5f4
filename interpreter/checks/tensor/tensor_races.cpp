#include "interpreter/checks/tensor/tensor_races.hpp"

#include <fmt/core.h>

#include "interpreter/instructions/tensor_memory/event.hpp"

namespace warpstep::checks {
namespace {

using Event = TensorEvent::Kind;
using UseKind = TensorUse::Kind;

/// By TensorUse::Kind.
constexpr std::array<std::string_view, 7> kNames = {"tcgen05.ld",   "tcgen05.st", "tcgen05.dealloc",
                                                    "tcgen05.mma",  "tcgen05.cp", "tcgen05.cp",
                                                    "tcgen05.shift"};

struct Advice {
  std::string_view circumstance;
  std::string_view fix;
};

/// By TensorHazard.
constexpr auto kAdvice = std::to_array<Advice>({
    {},
    {" that its thread has not committed",
     "Have the thread that issues it run tcgen05.commit, and wait on that mbarrier before the "
     "columns are used."},
    {" that may still be in flight",
     "Wait on the mbarrier of the tcgen05.commit that follows it, for this phase's parity, before "
     "the columns are used."},
    {" that may still be reading",
     "Put tcgen05.wait::ld after the load, and before the barrier or arrival that hands its "
     "columns back."},
    {" that may still be writing",
     "Put tcgen05.wait::st after the store, and before the barrier or arrival that hands its "
     "columns on."},
    {" that no synchronisation puts first",
     "Have one thread issue each product, and put a barrier, or an arrival at an mbarrier and the "
     "wait for that phase, between one warp's use of the columns and another's."},
    {", which PTX does not promise to do first",
     "Commit the earlier one, and wait on its mbarrier before issuing this."},
    {", with no tcgen05.fence::before_thread_sync after it",
     "Put tcgen05.fence::before_thread_sync after it and any tcgen05.wait, before the barrier or "
     "arrival."},
    {", with no tcgen05.fence::after_thread_sync between them",
     "Put tcgen05.fence::after_thread_sync after the barrier or the wait on the mbarrier."},
});

/// tcgen05 needs only that one thing is done before another, whatever the scope or the memory.
VectorClock execution_order(const VectorClock& clock) {
  VectorClock all = clock.plain();
  for (const View view : {View::tensor_memory, View::narrow_arrival, View::copy_issuer,
                          View::shared_only, View::mbarrier_init}) {
    all.join(clock.view(view_key(view)));
  }
  return all;
}

void describe_task(const tmem::Task& task, TensorUse& use) {
  use.kind = UseKind::shift;
  if (const auto* copy = std::get_if<tmem::Copy>(&task.action)) {
    use.kind = copy->spread == tmem::Copy::Spread::each_quarter ? UseKind::row_copy : UseKind::copy;
  } else if (const auto* product = std::get_if<tmem::Product>(&task.action)) {
    use.kind = UseKind::product;
    use.accumulator =
        std::uint64_t{product->d.address()} << 32 | product->shape.m << 16 | product->shape.n;
  }
}

}  // namespace

/// Compares one use with each earlier one, once.
class TensorRaces::Comparison {
 public:
  Comparison(TensorRaces& races, const WarpContext& warp, Use later, TensorClocks clocks)
      : use(std::move(later)), races_(races), warp_(warp), clocks_(std::move(clocks)) {}

  void compare(const Use& earlier, bool writes, tmem::Place place) {
    if (earlier == use || std::ranges::find(compared_, earlier) != compared_.end()) return;
    if (compared_.size() == kMostRemembered) compared_.clear();
    compared_.push_back(earlier);
    const TensorHazard hazard =
        hazard_between(*earlier, *use, clocks_, races_.reporter_.is_strict());
    if (hazard != TensorHazard::none) return report(*earlier, hazard, writes, place);
    const bool is_own = earlier->block == use->block && earlier->party.thread == use->party.thread;
    if (earlier->is_task() && use->is_task() && !writes && !is_own && !earlier->successor)
      earlier->successor = use;
  }

  const Use use;

 private:
  static constexpr std::size_t kMostRemembered = 8;

  void report(const TensorUse& earlier, TensorHazard hazard, bool writes, tmem::Place place) const {
    Reporter& reporter = races_.reporter_;
    const Grid& grid = *warp_.grid;
    const Advice& advice = kAdvice[static_cast<std::size_t>(hazard)];
    const auto site_of = [&](const TensorUse& each) {
      return SiteRef{races_.sites_.id_of(grid, each.party.stack())};
    };
    const auto name_of = [](const TensorUse& each) {
      return std::string(kNames[static_cast<std::size_t>(each.kind)]);
    };
    const auto describe = [&] {
      return Finding{
          .message = fmt::format("{} by {} of tensor memory at {} races with an earlier {}{}",
                                 writes ? "write" : "read", name_of(*use), to_string(place),
                                 name_of(earlier), advice.circumstance),
          .sites = {reporter.device_site(name_of(*use), grid, use->party),
                    reporter.device_site("earlier " + name_of(earlier), grid, earlier.party)},
          .fix = std::string(advice.fix)};
    };
    reporter.report({Kind::race, site_of(*use), site_of(earlier)},
                    {warp_.ref(), use->party.thread % kWarpSize}, describe,
                    {.cause = advice.fix, .launch = grid.id, .object = &kAdvice});
  }

  TensorRaces& races_;
  const WarpContext& warp_;
  TensorClocks clocks_;
  std::vector<Use> compared_;
};

TensorRaces::BlockUses& TensorRaces::uses_of(const Block& block) {
  if (block.slot >= blocks_.size()) blocks_.resize(block.slot + 1);
  std::unique_ptr<BlockUses>& uses = blocks_[block.slot];
  if (!uses) {
    uses = std::make_unique<BlockUses>();
    uses->cells.resize(std::size_t{tmem::kQuarters} * tmem::kColumns);
  }
  return *uses;
}

void TensorRaces::enter(const WarpContext& warp, const tmem::Area& area, Comparison& comparison) {
  const TensorUse& use = *comparison.use;
  BlockUses& owner = uses_of(warp.cluster_block(area.rank));
  for (unsigned quarter = 0; quarter < tmem::kQuarters; ++quarter) {
    const LaneMask lanes = area.lanes[quarter];
    for (unsigned column = area.column; lanes != 0 && column < area.column + area.columns;
         ++column) {
      std::vector<Entry>& entries = owner.cells[quarter * tmem::kColumns + column];
      for (Entry& entry : entries) {
        const TensorUse& earlier = *entry.use;
        if (const LaneMask both = entry.lanes & lanes; both != 0 && (entry.writes || area.writes)) {
          comparison.compare(entry.use, area.writes,
                             {quarter * kWarpSize + lowest_lane(both), column});
        }
        const bool is_repeated = !entry.writes && earlier.kind == use.kind &&
                                 earlier.block == use.block &&
                                 earlier.party.thread == use.party.thread;
        if (area.writes || is_repeated) entry.lanes &= ~lanes;
      }
      std::erase_if(entries, [](const Entry& entry) { return entry.lanes == 0; });
      if (use.kind != UseKind::free) entries.push_back({comparison.use, lanes, area.writes});
    }
  }
}

void TensorRaces::add_use(const WarpContext& warp, const TensorEvent& event) {
  const bool is_task = event.task != nullptr;
  const unsigned lane = is_task ? event.lane : lowest_lane(warp.active);
  ClockedAccess clocked;
  threads_.locate(warp, clocked);
  const auto use = std::make_shared<TensorUse>(
      TensorUse{.kind = event.kind == Event::load    ? UseKind::load
                        : event.kind == Event::store ? UseKind::store
                                                     : UseKind::free,
                .party = Party::at(warp, *warp.current, lane),
                .block = block_key(clocked.access.work, clocked.access.block),
                .issued = clocked.access.time});
  if (is_task) describe_task(*event.task, *use);

  WarpUses& own = uses_of(*warp.block).warps[warp.warp->index];
  const VectorClock now = threads_.release(warp, is_task ? lane_bit(lane) : warp.active);
  Comparison comparison(*this, warp, use, {execution_order(now), own.fenced});
  for (const tmem::Area& area : event.areas) enter(warp, area, comparison);
  if (own.open.size() == own.open.capacity())
    std::erase_if(own.open, [](const Use& each) { return each.use_count() == 1; });
  own.open.push_back(use);
}

void TensorRaces::stamp(const WarpContext& warp, const TensorEvent& event) {
  std::vector<Use>& open = uses_of(*warp.block).warps[warp.warp->index].open;
  if (open.empty()) return;
  ClockedAccess clocked;
  threads_.locate(warp, clocked);
  const Time now = clocked.access.time;
  const auto set = [](Time& time, Time value) { time = time != 0 ? time : value; };
  std::erase_if(open, [&](const Use& each) {
    TensorUse& use = *each;
    const unsigned lane = use.party.thread % kWarpSize;
    if (event.kind == Event::commit && use.is_task() && lane == event.lane) {
      set(use.commit, threads_.operation_count(*warp.block));
      set(use.fenced, now);
    } else if (event.kind == Event::fence_before) {
      if (use.is_task() ? has_lane(warp.active, lane) : use.awaited != 0) set(use.fenced, now);
    } else if (event.kind == Event::use_loads) {
      if (std::ranges::binary_search(event.loads, use.party.instruction->info->origin.statement))
        set(use.used, now);
    } else if ((event.kind == Event::wait_loads && use.kind == UseKind::load) ||
               (event.kind == Event::wait_stores && use.kind == UseKind::store)) {
      set(use.awaited, now);
    }
    if (use.is_task()) return use.commit != 0;
    return reporter_.is_strict() ? use.fenced != 0 : (use.awaited | use.used) != 0;
  });
}

void TensorRaces::on_tensor(const WarpContext& warp, const TensorEvent& event) {
  if (event.kind == Event::land) return;
  if (!event.areas.empty()) return add_use(warp, event);
  if (event.kind != Event::fence_after) stamp(warp, event);
  if (event.kind == Event::fence_before) threads_.on_tensor_fence(warp, Order::release);
  if (event.kind != Event::fence_after) return;
  threads_.on_tensor_fence(warp, Order::acquire);
  uses_of(*warp.block)
      .warps[warp.warp->index]
      .fenced.join(execution_order(threads_.release(warp, warp.active)));
}

}  // namespace warpstep::checks
