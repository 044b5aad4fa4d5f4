#include "interpreter/checks/races/block_ends.hpp"

#include <fmt/core.h>

#include "interpreter/execution/async_event.hpp"
#include "interpreter/execution/environment.hpp"

namespace warpstep::checks {

void BlockEnds::on_remote_access(const WarpContext& warp, const MemoryAccess& access,
                                 const Access& made, const Object& object) {
  if (!reporter_.wants(Kind::race)) return;
  const unsigned lane = lowest_lane(access.lanes);
  const Visit visit{made,
                    access.mode,
                    access.lanes,
                    &object,
                    access.address(lane),
                    warp.block->index,
                    warp.thread_index(lane),
                    has_lane(warp.warp->cluster_arrived, lane) ? 2U : 1U};
  const Block& owner = (*warp.environment->blocks)[access.block];
  if (owner.live_warps == 0) return report(visit, owner, {warp.ref(), lane});
  visits_[access.block][{made.is_strong() ? visit.address : 0, warp.block->slot, warp.warp->index,
                         made.site, access.lanes}] = visit;
}

void BlockEnds::on_landing(const WarpContext& warp, const MemoryAccess& access, const Access& made,
                           const Object& object) {
  std::optional<Visit>& visit = made.writes() ? landing_.target : landing_.source;
  // A GPU waits for a block's copies into itself, so those are left to the strict checks.
  const bool is_own = made.writes() && access.block == landing_.issuer.block;
  if (visit || is_own || !reporter_.wants(Kind::race)) return;
  const unsigned lane = lowest_lane(access.lanes);
  visit = {made,
           access.mode,
           access.lanes,
           &object,
           access.address(lane),
           (*warp.environment->blocks)[landing_.issuer.block].index,
           warp.launch().block.index_at(landing_.issuer.warp * kWarpSize + lane),
           1,
           access.block};
  const Block& owner = (*warp.environment->blocks)[access.block];
  if (owner.live_warps == 0 && access.block != landing_.issuer.block)
    report(*std::exchange(visit, std::nullopt), owner, {});
}

void BlockEnds::on_async(const WarpContext& warp, const AsyncEvent& event) {
  using Event = AsyncEvent::Kind;
  const std::pair barrier(event.barrier_block, event.barrier);
  if (event.kind == Event::land_begin) {
    landing_ = {event.issuer};
  } else if (event.kind == Event::signal) {
    const Copy copy = std::exchange(landing_, {});
    if (copy.target && copy.target->owner == event.barrier_block)
      unawaited_[barrier][{copy.target->access.site, copy.issuer.block}] = copy;
  } else if (event.kind == Event::arrive && event.barrier_block != warp.block->slot) {
    // This tells the other block of the copies from it that have been waited for.
    std::map<Key, Visit>& visits = visits_[event.barrier_block];
    for (auto each = visits.begin(); each != visits.end() && std::get<0>(each->first) == 0;) {
      const auto told = each++;
      if (!told->second.mode.is_copy() || std::get<1>(told->first) != warp.block->slot) continue;
      auto node = visits.extract(told);
      std::get<0>(node.key()) = event.barrier;
      visits.insert(std::move(node));
    }
  } else if (event.kind == Event::phase_complete || event.kind == Event::wait) {
    if (event.kind == Event::wait && !is_idle()) on_flag_read(event.barrier_block, event.barrier);
    const auto found = unawaited_.find(barrier);
    if (found == unawaited_.end()) return;
    if (event.kind == Event::wait) return on_wait(warp, event.lanes, found->second);
    for (auto& [key, copy] : found->second) copy.is_complete = true;
  }
}

void BlockEnds::on_wait(const WarpContext& warp, LaneMask lanes, Copies& copies) {
  // The block that holds a copy's source has yet to hear of this.
  for (auto& [key, copy] : copies) {
    if (!copy.is_complete || !copy.source || copy.source->owner == warp.block->slot) continue;
    Visit& read = *copy.source;
    read.openings = (lanes & ~warp.warp->cluster_arrived) == 0 ? 2 : 1;
    visits_[read.owner][{0, warp.block->slot, read.access.warp, read.access.site, read.lanes}] =
        read;
  }
  std::erase_if(copies, [](const auto& entry) { return entry.second.is_complete; });
}

void BlockEnds::on_sync(const WarpContext& warp, const SyncEvent& event) {
  if (event.kind == SyncEvent::Kind::cluster_open) {
    for (const std::uint32_t slot : warp.block->cluster) {
      for (auto& [key, visit] : visits_[slot]) visit.openings -= visit.openings != 0 ? 1 : 0;
    }
  } else if (event.kind == SyncEvent::Kind::cluster_leave) {
    std::erase_if(visits_[warp.block->slot],
                  [](const auto& entry) { return entry.second.openings == 0; });
  }
}

void BlockEnds::on_flag_read(std::uint32_t slot, Address address) {
  std::map<Key, Visit>& visits = visits_[slot];
  visits.erase(visits.lower_bound({address, 0, 0, 0, 0}),
               visits.lower_bound({address + 1, 0, 0, 0, 0}));
}

void BlockEnds::on_strong_access(const WarpContext& warp, const MemoryAccess& access) {
  if (access.mode.space != ptx::Space::shared || access.block != warp.block->slot ||
      access.mode.kind == AccessKind::store) {
    return;
  }
  for (const unsigned lane : EachLane{access.lanes})
    on_flag_read(access.block, access.address(lane));
}

void BlockEnds::end_block(const Block& block) {
  const auto first = unawaited_.lower_bound({block.slot, 0});
  const auto last = unawaited_.lower_bound({block.slot + 1, 0});
  for (auto barrier = first; barrier != last; ++barrier) {
    for (const auto& [key, copy] : barrier->second) {
      report(*copy.target, block, {},
             "Wait on the copy's mbarrier before the block that it goes to ends, or do not issue "
             "it.");
    }
  }
  unawaited_.erase(first, last);
  for (auto& [barrier, copies] : unawaited_) {
    for (auto& [key, copy] : copies) {
      if (copy.source && copy.source->owner == block.slot)
        report(*std::exchange(copy.source, std::nullopt), block, {});
    }
  }

  const auto visits = visits_.extract(block.slot);
  if (!visits || visits.mapped().empty()) return;
  const VectorClock known = threads_.known_at_end(block);
  for (const auto& [key, visit] : visits.mapped()) {
    const ClockedAccess end{.access = {.work = visit.access.work,
                                       .block = Access::kSomeBlock,
                                       .kind = AccessKind::store},
                            .works = &works_,
                            .common = &known,
                            .is_shared = true};
    if ((visit.lanes & ~end.lanes_before_all(visit.access)) != 0) report(visit, block, {});
  }
}

void BlockEnds::report(const Visit& visit, const Block& owner, const Occasion& occasion,
                       const char* fix) {
  reporter_.report({Kind::race, {visit.access.site}}, occasion, [&] {
    const MemoryPlace where{visit.object, visit.address, visit.mode.size};
    Finding finding{
        .message = fmt::format("{} of {} races with the end of block {}, which owns it",
                               name_of(visit.mode.kind), where.text(), to_string(owner.index)),
        .sites = {reporter_.device_site(describe(visit.mode), visit.access.site, visit.block,
                                        visit.thread)},
        .fix = fix};
    where.annotate(finding, reporter_);
    return finding;
  });
}

}  // namespace warpstep::checks
