// The part of RaceChecker that keeps accesses out of a history until something could race with
// them.
#include "interpreter/checks/races/race_checker.hpp"

namespace warpstep::checks {
namespace {

constexpr std::size_t kMostPendingParts = 8;
/// A batch searches them for each of its accesses.
constexpr std::size_t kMostRegionsOfBatch = 16;

}  // namespace

void RaceChecker::review_pending(Region& region, bool is_alone) {
  PendingAccesses& pending = *region.pending;
  pending.close();
  pending.drop_settled(works_);
  if (!is_alone || pending.parts().empty() || pending.parts().size() > kMostPendingParts)
    enter_pending(region);
}

void RaceChecker::open_pending(Region& region, const Access& first, const AccessPattern& pattern,
                               Grain grain) {
  if (!region.pending) {
    region.pending =
        std::make_unique<PendingAccesses>(region.object->size, allocations_.log_budget());
  }
  region.pending->open(first, pattern, grain, region.defined.count());
  open_logs_.emplace(first.work, region.object->address);
  with_pending_.insert(region.object->address);
}

void RaceChecker::enter_pending(Region& region) {
  const std::unique_ptr<PendingAccesses> pending = std::move(region.pending);
  with_pending_.erase(region.object->address);
  AccessHistory& history = *region.history;
  Visitor* const last = region.visitors.empty() ? nullptr : &region.visitors.back();
  const bool has_entered_nothing = last != nullptr && last->first == history.next_id();
  const VectorClock nothing;
  ClockedAccess clocked{.works = &works_, .common = &nothing};
  for (PendingAccesses::Part& part : pending->parts()) {
    if (works_.find(part.work) == nullptr) continue;
    history.set_assumptions(assumptions_for(history.next_id(), part.grain, true));
    const auto add = [&](const Access& access, const SyncTimes& syncs, const AccessPattern& at) {
      clocked.access = access;
      clocked.access.work = static_cast<std::uint32_t>(part.work);
      clocked.access.kind = part.writes ? AccessKind::store : AccessKind::load;
      clocked.syncs = syncs;
      clocked.instruction = access.site;
      if (history.is_crowded()) make_room(region, clocked.access);
      history.add_harmless(clocked, at);
    };
    if (part.folded) std::exchange(part.folded, nullptr)->for_each(add);
    part.log.drain(add);
    for (const auto& [access, offset, length] : part.rows) {
      std::vector<Conflict> none;
      history.add({.access = access, .works = &works_, .common = &nothing}, offset, length, none);
    }
    if (has_entered_nothing && part.work != last->work) last->first = history.next_id();
  }
  region.visitor = 0;
}

void RaceChecker::stop_putting_off(Region& region, const Access& access) {
  PendingAccesses& pending = *region.pending;
  if (!pending.has_own_accesses() && (access.writes() || access.is_strong())) {
    pending.close();
    // It comes after the earlier work's reads, and leaves their cells alone.
    if (!pending.parts().empty() && !pending.has_writes()) return;
  }
  const Grain grain = region.history->grain();
  enter_pending(region);
  region.visitor = region.visitors.back().work;
  region.history->set_assumptions(assumptions_for(region.visitors.back().first, grain, true));
}

void RaceChecker::fold_logs(const Grid& grid) {
  if (!works_.find(grid.id)->resident_blocks.empty()) return;
  is_fold_due_ = false;
  if (sites_.size() >> FirstReads::kSiteBits != 0) return;
  const auto [first, end] = open_logs_.equal_range(grid.id);
  for (auto each = first; each != end; ++each) {
    Region* region = allocations_.global_at(each->second);
    if (region != nullptr && region->pending && region->pending->is_open_for(grid.id))
      region->pending->fold();
  }
}

void RaceChecker::on_work_end(WorkId work) {
  const auto [first, end] = open_logs_.equal_range(work);
  for (auto each = first; each != end; ++each) {
    Region* region = allocations_.global_at(each->second);
    if (region != nullptr && region->pending && region->pending->is_open_for(work))
      region->pending->close();
  }
  open_logs_.erase(first, end);
}

void RaceChecker::on_host_sync() {
  guarded_.has_changed = true;
  if (!works_.all_settled()) return;
  for (const Address address : std::exchange(with_pending_, {})) {
    if (Region* region = allocations_.global_at(address)) region->pending.reset();
  }
}

std::vector<Region*> RaceChecker::regions_with_logs(const Grid& grid) {
  if (early_.count != 0 && early_.grid == grid.id) return early_.uncounted;
  std::vector<Region*> regions;
  auto [each, end] = open_logs_.equal_range(grid.id);
  for (; each != end && regions.size() < kMostRegionsOfBatch; ++each) {
    Region* region = allocations_.global_at(each->second);
    if (region != nullptr && open_part(*region, grid) != nullptr) regions.push_back(region);
  }
  return regions;
}

const PendingAccesses::Part* RaceChecker::open_part(const Region& region, const Grid& grid) {
  if (!region.pending || !region.pending->is_open_for(grid.id) || region.object->is_host_visible())
    return nullptr;
  const PendingAccesses::Part* part = region.pending->open_with_room();
  return part != nullptr && (part->writes || region.defined.all()) ? part : nullptr;
}

}  // namespace warpstep::checks
