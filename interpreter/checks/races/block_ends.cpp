#include "interpreter/checks/races/block_ends.hpp"

#include <fmt/core.h>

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

void BlockEnds::report(const Visit& visit, const Block& owner, const Occasion& occasion) {
  reporter_.report({Kind::race, {visit.access.site}}, occasion, [&] {
    const MemoryPlace where{visit.object, visit.address, visit.mode.size};
    Finding finding{
        .message = fmt::format("{} of {} races with the end of block {}, which owns it",
                               name_of(visit.mode.kind), where.text(), to_string(owner.index)),
        .sites = {reporter_.device_site(describe(visit.mode), visit.access.site, visit.block,
                                        visit.thread)},
        .fix = "Synchronise the cluster before its blocks end."};
    where.annotate(finding, reporter_);
    return finding;
  });
}

}  // namespace warpstep::checks
