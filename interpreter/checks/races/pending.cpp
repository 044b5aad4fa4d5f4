// The part of RaceChecker that keeps reads out of a history until something could race with them.
#include "interpreter/checks/races/race_checker.hpp"

namespace warpstep::checks {
namespace {

constexpr std::size_t kMostPendingLaunches = 8;
/// A batch searches them for each of its accesses.
constexpr std::size_t kMostRegionsOfBatch = 16;

}  // namespace

void RaceChecker::review_pending(Region& region, bool is_alone) {
  PendingReads& pending = *region.pending;
  pending.close();
  pending.drop_settled(works_);
  if (!is_alone || pending.launches().empty() || pending.launches().size() > kMostPendingLaunches)
    enter_pending(region);
}

void RaceChecker::open_pending(Region& region, WorkId work, Grain grain) {
  if (!region.pending) region.pending = std::make_unique<PendingReads>(allocations_.log_budget());
  region.pending->open(work, grain, region.defined.count());
  open_logs_.emplace(work, region.object->address);
  with_pending_.insert(region.object->address);
}

void RaceChecker::enter_pending(Region& region) {
  const std::unique_ptr<PendingReads> pending = std::move(region.pending);
  with_pending_.erase(region.object->address);
  AccessHistory& history = *region.history;
  Visitor* const last = region.visitors.empty() ? nullptr : &region.visitors.back();
  const bool has_entered_nothing = last != nullptr && last->first == history.next_id();
  const VectorClock nothing;
  ClockedAccess clocked{.works = &works_, .common = &nothing};
  for (PendingReads::Launch& launch : pending->launches()) {
    if (works_.find(launch.work) == nullptr) continue;
    history.set_assumptions(assumptions_for(history.next_id(), launch.grain, true));
    launch.reads.drain([&](const Access& access, const SyncTimes& syncs, const AccessPattern& at) {
      clocked.access = access;
      clocked.access.work = static_cast<std::uint32_t>(launch.work);
      clocked.syncs = syncs;
      clocked.instruction = access.site;
      if (history.is_crowded()) make_room(region, clocked.access);
      history.add_harmless(clocked, at);
    });
    if (has_entered_nothing && launch.work != last->work) last->first = history.next_id();
  }
  region.visitor = 0;
}

void RaceChecker::stop_putting_off(Region& region, const Access& access) {
  PendingReads& pending = *region.pending;
  const bool has_own_reads = pending.is_open() && pending.launches().back().reads.bytes() != 0;
  if (!has_own_reads && (access.writes() || access.is_strong())) {
    pending.close();
    // It comes after the earlier launches' reads, and leaves their cells alone.
    if (!pending.launches().empty()) return;
  }
  const Grain grain = region.history->grain();
  enter_pending(region);
  region.visitor = region.visitors.back().work;
  region.history->set_assumptions(assumptions_for(region.visitors.back().first, grain, true));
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
    if (region != nullptr && log_for(*region, grid, 0) != nullptr) regions.push_back(region);
  }
  return regions;
}

ReadLog* RaceChecker::log_for(Region& region, const Grid& grid, std::uint64_t bytes) {
  const bool is_open = region.pending && region.pending->is_open_for(grid.id);
  const bool needs_only_order = region.defined.all() && !region.object->is_host_visible();
  return is_open && needs_only_order ? region.pending->log_with_room(bytes) : nullptr;
}

}  // namespace warpstep::checks
