#include "interpreter/checks/races/sync_log.hpp"

#include <algorithm>

#include "interpreter/execution/async_event.hpp"
#include "interpreter/execution/inspection.hpp"

namespace warpstep::checks {
namespace {

/// Null for what a trail leaves out.
const char* name_of(const SyncEvent& event) {
  using enum SyncEvent::Kind;
  switch (event.kind) {
    case barrier_arrive:
      if (event.thread_count == 0) return nullptr;
      return event.waits ? "wait at a named barrier" : "arrival at a named barrier";
    case cluster_arrive:
      return "arrival at the cluster barrier";
    case cluster_leave:
      return "wait at the cluster barrier";
    case warp_sync:
      return "warp barrier";
    case fence:
      return "fence";
    case proxy_fence:
      return "proxy fence";
    case bulk_wait:
      return "wait for bulk copies";
    case grid_wait:
      return "wait for earlier grids";
    default:
      return nullptr;
  }
}

}  // namespace

void SyncLog::begin_block(const Grid& grid, const Block& block) {
  if (block.slot >= blocks_.size()) blocks_.resize(block.slot + 1);
  BlockLog& log = blocks_[block.slot];
  log.work = static_cast<std::uint32_t>(grid.id);
  log.number = static_cast<std::uint32_t>(grid.launch().grid.place_of(block.index));
  log.entry_count = log.barriers.count = 0;
  log.warps.clear();
}

void SyncLog::on_sync(const WarpContext& warp, const SyncEvent& event, Time before) {
  if (event.kind == SyncEvent::Kind::barrier_open) {
    if (event.thread_count == 0) note_barrier(warp, before);
  } else if (const char* what = name_of(event)) {
    note_for_lanes(warp, what, event.lanes, before);
  }
}

void SyncLog::on_async(const WarpContext& warp, const AsyncEvent& event, Time before) {
  using enum AsyncEvent::Kind;
  if (event.kind == arrive) note_for_lanes(warp, "arrival at an mbarrier", event.lanes, before);
  if (event.kind == wait) note_for_lanes(warp, "wait at an mbarrier", event.lanes, before);
  if (event.kind == retire)
    note_for_lanes(warp, "wait for asynchronous operations", event.lanes, before);
}

void SyncLog::note_barrier(const WarpContext& warp, Time before) {
  BlockLog& log = blocks_[warp.block->slot];
  // The end of the last warp that had not arrived opens it too.
  const bool is_at_barrier = warp.current->info->effects.control != Control::exit;
  log.barriers.add({"block barrier", ++log.entry_count, log.barriers.count + 1,
                    is_at_barrier ? sites_.id_at(warp) : 0, kAllLanes, before, true});
}

void SyncLog::note_for_lanes(const WarpContext& warp, const char* what, LaneMask lanes,
                             Time before) {
  BlockLog& log = blocks_[warp.block->slot];
  if (warp.warp->index >= log.warps.size()) log.warps.resize(warp.warp->index + 1);
  Latest& latest = log.warps[warp.warp->index];
  const Entry entry{what,   ++log.entry_count,  0, sites_.id_at(warp), lanes,
                    before, now(warp) != before};
  // One instruction may come as an event for each lane.
  Entry& last = latest.entries[(latest.count - 1) % latest.entries.size()];
  if (latest.count != 0 && last.order + 1 == entry.order && last.site == entry.site &&
      last.what == what && (last.lanes & lanes) == 0 && (last.lanes & ~warp.active) == 0) {
    last.lanes |= lanes;
    last.order = entry.order;
  } else {
    latest.add(entry);
  }
}

SourcePlace SyncLog::place_of(std::uint32_t site) const {
  if (site == 0) return {};
  std::vector<SourcePlace> frames = source_places(sites_[site].stack);
  const SourcePlace& place = frames[user_frame(frames)];
  return {place.file, place.line};
}

std::optional<Trail> SyncLog::trail_of(const Access& access, unsigned lane,
                                       const Access& other_side, bool is_running) const {
  const auto log = std::ranges::find_if(blocks_, [&](const BlockLog& each) {
    return each.work == access.work && each.number == access.block;
  });
  if (access.actor != Actor::thread || log == blocks_.end()) return std::nullopt;

  Trail trail{.is_whole = true,
              .shares_block = other_side.in_kernel() && access.in_block_of(other_side)};
  std::vector<Entry> entries;
  const auto gather = [&](const Latest& latest) {
    const auto kept = std::min<std::uint64_t>(latest.count, latest.entries.size());
    trail.is_whole &= kept == latest.count;
    entries.insert(entries.end(), latest.entries.begin(), latest.entries.begin() + kept);
  };
  gather(log->barriers);
  if (access.warp < log->warps.size()) gather(log->warps[access.warp]);
  std::ranges::sort(entries, {}, &Entry::order);
  for (const Entry& entry : entries) {
    if (!has_lane(entry.lanes, lane)) continue;
    if (!is_running && entry.time == access.time && !entry.moved_time) {
      trail.is_whole = false;
      continue;
    }
    trail.passed.push_back({entry.what, place_of(entry.site), entry.barrier,
                            !is_running && entry.time >= access.time});
  }
  return trail;
}

}  // namespace warpstep::checks
