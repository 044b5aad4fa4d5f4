#include "interpreter/checks/races/race_checker.hpp"

#include <fmt/core.h>

#include <utility>

#include "interpreter/device/device.hpp"

namespace warpstep::checks {
namespace {

constexpr std::uint64_t kLargestFlag = 8;
constexpr std::size_t kMostHostSpans = 32;
/// Of more, a visit mostly looks only at the latest so many.
constexpr std::size_t kFewVisitors = 32;

void put_reads_first(std::vector<GuardedRange>& ranges) {
  std::ranges::stable_partition(ranges, [](const GuardedRange& range) { return !range.written; });
}

}  // namespace

RaceChecker::RaceChecker(const Device& device, const Options& options, Allocations& allocations,
                         CodeSites& sites, Reporter& reporter, WorkOrder& works,
                         ThreadOrder& threads, const SyncLog& syncs)
    : device_(device),
      options_(options),
      allocations_(allocations),
      sites_(sites),
      works_(works),
      threads_(threads),
      reports_(options, sites, reporter, works, syncs),
      block_ends_(reporter, works, threads) {
  clocked_.works = &works;
  clocked_.is_strict = options.strict;
  clocked_.shuffles_lanes = device.options().schedule.seed != 0;
}

void RaceChecker::describe_agent(const WarpContext& warp, const MemoryAccess& access) {
  Via& via = clocked_.access.via;
  switch (access.mode.agent) {
    case Agent::mbarrier:
      via = Via::mbarrier;
      break;
    case Agent::texture:
      via = Via::read_only;
      break;
    case Agent::surface:
      via = Via::surface;
      break;
    case Agent::tensor_map:
      via = Via::tensor_map;
      clocked_.map = access.address(lowest_lane(access.lanes));
      threads_.locate_fetch(warp, access.lanes, clocked_);
      break;
    default:
      break;
  }
}

Grain RaceChecker::grain_of(const Grid& grid) {
  if (sites_.facts(grid).fine_grained) return Grain::threads;
  return grid.program->has(Sync::some_lanes) ? Grain::lanes : Grain::groups;
}

void RaceChecker::set_doubts_aside(const Access& access, const Region& region) {
  std::erase_if(conflicts_, [&](const Conflict& conflict) {
    const SiteRef site = RaceReports::site_ref_of(access);
    if (!conflict.is_doubtful || !options_.kinds.has(Kind::race) || doubts_.contains(site))
      return conflict.is_doubtful;
    const auto place_of = [&](const Access& party) {
      const Site where = reports_.site_of(party, std::nullopt, "");
      if (where.frames.empty()) return where.role;
      const SourcePlace& place = where.frames[where.user_frame];
      return fmt::format("{} at {}:{}", where.role, place.file, place.line);
    };
    doubts_[site] = fmt::format(
        "could not tell whether the {} races with the {}: {} has had more unordered accesses than "
        "are kept apart. Check a smaller problem",
        place_of(access), place_of(conflict.earlier), describe(*region.object));
    return true;
  });
}

std::vector<std::string> RaceChecker::doubts() const {
  std::vector<std::string> sentences;
  for (const auto& [site, sentence] : doubts_) sentences.push_back(sentence);
  return sentences;
}

Assumptions RaceChecker::assumptions_for(AccessId ordered_below, Grain grain, bool alone) const {
  return {.ordered_below = ordered_below,
          .universal = works_.spans_devices() ? Strength::system : Strength::gpu,
          .grain = grain,
          .alone = alone,
          .works = &works_};
}

bool RaceChecker::visit(Region& region, const WorkInfo& work, Grain grain) {
  std::vector<Visitor>& visitors = region.visitors;
  const auto is_settled = [&](const Visitor& other) { return works_.find(other.work) == nullptr; };
  const auto is_before = [&](const Visitor& other) {
    const WorkInfo* info = works_.find(other.work);
    return other.work == work.id || info == nullptr || info->is_known_to(work.before);
  };
  const bool looks_at_all = visitors.size() <= kFewVisitors ||
                            visitors.size() >= region.visitor_room ||
                            is_before(visitors[visitors.size() / 2]);
  const auto skipped =
      static_cast<std::ptrdiff_t>(looks_at_all ? 0 : visitors.size() - kFewVisitors);
  const auto erase_where = [&](auto test) {
    visitors.erase(std::remove_if(visitors.begin() + skipped, visitors.end(), test),
                   visitors.end());
  };
  erase_where(is_settled);
  if (!region.history) {
    region.history = std::make_unique<AccessHistory>(region.object->size, &allocations_.budget());
  }
  if (visitors.empty()) {
    region.history->forget();
    region.pending.reset();
  }
  if (region.pending) review_pending(region, std::ranges::all_of(visitors, is_before));

  Visitor self{work.id, region.history->next_id(), region.history->next_id()};
  erase_where([&](const Visitor& other) {
    if (!is_before(other)) return false;
    if (other.work == work.id) self.first = other.first;
    self.first_inherited = std::min(self.first_inherited, other.first_inherited);
    for (const HostSpan& span : other.host_spans) {
      if (works_.find(span.work) != nullptr) self.host_spans.push_back(span);
    }
    return true;
  });
  AccessId ordered_below = self.first;
  if (skipped != 0) ordered_below = std::min(ordered_below, visitors.front().first_inherited);
  for (const Visitor& other : std::span(visitors).subspan(skipped))
    ordered_below = std::min(ordered_below, other.first_inherited);
  const bool is_alone = visitors.empty();
  region.history->set_assumptions(assumptions_for(ordered_below, grain, is_alone));
  region.visitor = work.id;
  if (visitors.size() >= kFewVisitors)
    visitors.front().first_inherited = std::min(ordered_below, self.first_inherited);
  visitors.push_back(std::move(self));
  if (looks_at_all) region.visitor_room = 2 * visitors.size();
  return is_alone && ordered_below == region.history->next_id();
}

void RaceChecker::check_is_allocated(const Region& region, const WorkInfo& work,
                                     const Access& access) {
  // Older work and child grids were handed the pointer through memory, by a way of their own.
  if (work.id < region.allocated_by || work.parent != 0) return;
  const WorkInfo* allocation = works_.find(region.allocated_by);
  if (allocation != nullptr && !allocation->is_known_to(work.before)) {
    reports_.report_early_use(access, *region.object);
  }
}

void RaceChecker::make_room(Region& region, const Access& access) {
  std::vector<AccessId*> ids;
  for (Visitor& visitor : region.visitors) {
    ids.insert(ids.end(), {&visitor.first, &visitor.first_inherited});
  }
  region.history->make_room(ids, [&](const Access& earlier) {
    // A debugger wants the thread of every access.
    if (options_.record_positions) return works_.find(earlier.work) == nullptr;
    return Retirement(&works_, access)(earlier);
  });
}

void RaceChecker::begin_epoch(const WarpContext& warp, const MemoryAccess& access, Region& region) {
  region.epoch = threads_.shared_epoch(access.block);
  region.history->forget();
  const bool is_cluster = warp.block->cluster.size() > 1;
  region.history->set_assumptions({.universal = is_cluster ? Strength::cluster : Strength::block,
                                   .grain = grain_of(*warp.grid),
                                   .short_lived = true});
}

void RaceChecker::note_for_host(Region& region, const Access& access, std::uint64_t offset,
                                std::uint64_t length) {
  std::vector<HostSpan>& spans = region.visitors.back().host_spans;
  // One for each work, unless it repeats an earlier one's or there are too many.
  auto span = std::find_if(spans.begin(), spans.end(), [&](const HostSpan& each) {
    return each.written == access.writes() &&
           (each.work == access.work || spans.size() >= kMostHostSpans ||
            (each.begin == offset && each.end == offset + length));
  });
  if (span == spans.end()) span = spans.emplace(span);
  span->cover(offset, length);
  span->work = access.work;
  span->written = access.writes();
  guarded_.touched.insert(region.object->address);
}

void RaceChecker::report_conflicts(const WarpContext& warp, const MemoryAccess& access,
                                   Region& region) {
  ++conflict_count_;
  set_doubts_aside(clocked_.access, region);
  reports_.report_lanes(warp, access, clocked_.access, region, std::exchange(conflicts_, {}));
}

void RaceChecker::prepare_shared(const WarpContext& warp, const MemoryAccess& access,
                                 const Touch& touch) {
  Region& region = *touch.region;
  if (region.epoch != threads_.shared_epoch(access.block)) begin_epoch(warp, access, region);
  if (!region.collisions.empty()) reports_.settle_collisions(warp, access.mode.kind, touch);
  if (threads_.is_landing()) {
    block_ends_.on_landing(warp, access, clocked_.access, *region.object);
  } else if (access.block != warp.block->slot) {
    block_ends_.on_remote_access(warp, access, clocked_.access, *region.object);
  }
}

bool RaceChecker::prepare_global(const Grid& grid, const Access& access, const Touch& touch) {
  if (early_.count != 0 && early_.grid == grid.id &&
      std::ranges::count(early_.uncounted, touch.region) == 0) {
    if (--early_.count == 0) conflicts_ = std::exchange(early_.conflicts, {});
    return false;
  }
  Region& region = *touch.region;
  if (region.visitor != grid.id) {
    const Grain grain = grain_of(grid);
    const bool is_alone = visit(region, *works_.find(grid.id), grain);
    if (is_alone && AccessLog::takes(access, access.writes()) && !keeps_positions_)
      open_pending(region, access, touch.pattern, grain);
    check_is_allocated(region, *works_.find(grid.id), access);
  }
  if (touch.is_host_visible && access.strength == Strength::weak) {
    Span span;
    touch.pattern.for_each_range(
        [&](std::uint64_t offset, std::uint64_t length) { span.cover(offset, length); });
    note_for_host(region, access, span.begin, span.end - span.begin);
  }
  return true;
}

std::uint64_t RaceChecker::position() const { return device_.position(); }

bool RaceChecker::enter_early(const Grid& grid, const ClockedAccess& clocked, Touch& touch) {
  if (prepare_global(grid, clocked.access, touch)) enter(clocked, touch);
  if (conflicts_.empty()) return true;
  early_.conflicts = std::exchange(conflicts_, {});
  return false;
}

void RaceChecker::enter_skipped(const WarpContext& warp, const MemoryAccess& access,
                                ClockedAccess& clocked, Touch& touch) {
  if (touch.region->epoch != threads_.shared_epoch(access.block))
    begin_epoch(warp, access, *touch.region);
  clocked.works = &works_;
  clocked.is_shared = true;
  enter(clocked, touch);
}

void RaceChecker::expect_again(const Grid& grid, std::uint64_t count,
                               std::vector<Region*> uncounted) {
  if (std::exchange(early_.grid, grid.id) != grid.id) early_.count = 0;
  early_.count += count;
  early_.uncounted = std::move(uncounted);
}

void RaceChecker::on_transfer(const WorkInfo& work, AccessKind kind, Region& region,
                              std::uint64_t offset, std::uint64_t length, const std::byte* data) {
  const ClockedAccess clocked{
      .access = {.site = work.site,
                 .work = static_cast<std::uint32_t>(work.id),
                 .kind = kind,
                 .actor = length <= kLargestFlag ? Actor::flag_copy : Actor::copy},
      .works = &works_,
      .common = &work.before,
      .position = options_.record_positions ? std::optional<std::uint64_t>(0) : std::nullopt};
  if (region.visitor != work.id) {
    visit(region, work, Grain::groups);
    check_is_allocated(region, work, clocked.access);
  }
  if (length <= kLargestFlag && kind == AccessKind::store) {
    threads_.stream_writes_flag(work, region.object->address + offset);
  }
  if (region.object->is_host_visible()) {
    if (work.sets_one_word) works_.signal_to_host(work);
    note_for_host(region, clocked.access, offset, length);
  }
  if (region.pending && region.pending->add({clocked.access, offset, length})) return;
  if (region.pending) stop_putting_off(region, clocked.access);
  if (region.history->is_crowded()) make_room(region, clocked.access);
  region.history->add(clocked, offset, length, conflicts_);
  set_doubts_aside(clocked.access, region);
  for (const Conflict& conflict : conflicts_) {
    const bool same_value = data != nullptr && conflict.wrote_last &&
                            std::memcmp(data, region.bytes + offset, length) == 0;
    reports_.report_whole(clocked.access, *region.object, conflict, same_value);
  }
  conflicts_.clear();
}

std::vector<GuardedRange> RaceChecker::busy_ranges(const Region& region) const {
  const auto is_busy = [&](WorkId id) {
    const WorkInfo* work = works_.find(id);
    return work != nullptr && !work->is_known_to(guarded_.host);
  };
  std::vector<GuardedRange> ranges;
  for (const Visitor& visitor : region.visitors) {
    if (!is_busy(visitor.work)) continue;
    for (const HostSpan& span : visitor.host_spans) {
      if (is_busy(span.work))
        ranges.push_back(
            {region.object->address + span.begin, span.end - span.begin, span.written});
    }
  }
  put_reads_first(ranges);
  return ranges;
}

std::vector<GuardedRange> RaceChecker::guarded_ranges() {
  for (const Address address : std::exchange(guarded_.touched, {})) guarded_.regions[address];
  guarded_.has_changed = false;
  guarded_.host = works_.any_host_thread();
  guarded_.generation = allocations_.generation();
  std::vector<GuardedRange> ranges;
  for (auto each = guarded_.regions.begin(); each != guarded_.regions.end();) {
    const Region* region = allocations_.global_at(each->first);
    std::vector<GuardedRange>& own = each->second;
    own = region != nullptr ? busy_ranges(*region) : std::vector<GuardedRange>();
    ranges.insert(ranges.end(), own.begin(), own.end());
    each = own.empty() ? guarded_.regions.erase(each) : std::next(each);
  }
  put_reads_first(ranges);
  return ranges;
}

std::optional<std::vector<GuardedRange>> RaceChecker::added_guarded_ranges() {
  if (guarded_.has_changed || guarded_.generation != allocations_.generation() ||
      !guarded_.host.is(works_.any_host_thread())) {
    return std::nullopt;
  }
  const auto are_equal = [](const GuardedRange& a, const GuardedRange& b) {
    return a.address == b.address && a.size == b.size && a.written == b.written;
  };
  std::vector<GuardedRange> added;
  for (const Address address : guarded_.touched) {
    const Region* region = allocations_.global_at(address);
    // Registered memory may share a page with other memory that is guarded.
    if (region == nullptr || region->object->kind == MemoryKind::registered) return std::nullopt;
    std::vector<GuardedRange>& given = guarded_.regions[address];
    const std::vector<GuardedRange> now = busy_ranges(*region);
    if (std::ranges::equal(given, now, are_equal)) continue;
    if (!given.empty()) return std::nullopt;
    given = now;
    added.insert(added.end(), now.begin(), now.end());
  }
  guarded_.touched.clear();
  return added;
}

bool RaceChecker::on_host_access(Address address, std::uint64_t size, AccessKind kind,
                                 HostSite site) {
  const VectorClock host = works_.any_host_thread();
  // Strong, so that the flags which kernels touch by volatile or atomic accesses are exempt.
  const ClockedAccess clocked{
      .access = {.site = site, .kind = kind, .strength = Strength::system, .actor = Actor::host},
      .works = &works_,
      .common = &host};
  bool races = false;
  for (Address at = address; !races && at < address + size; ++at) {
    Region* region = allocations_.global_at(at);
    if (region == nullptr || !region->history) continue;
    if (region->pending && (kind != AccessKind::load || region->pending->has_writes()))
      enter_pending(*region);
    region->history->probe(clocked, at - region->object->address, conflicts_);
    std::erase_if(conflicts_, [](const Conflict& each) { return each.earlier.is_strong(); });
    set_doubts_aside(clocked.access, *region);
    for (const Conflict& conflict : conflicts_) {
      reports_.report_whole(clocked.access, *region->object, conflict, false);
      races = true;
    }
    conflicts_.clear();
  }
  return races;
}

const Access* RaceChecker::unordered_use(Region& region, const WorkInfo& work) {
  for (const Visitor& visitor : region.visitors) {
    const WorkInfo* other = works_.find(visitor.work);
    if (other == nullptr || other->is_known_to(work.before)) continue;
    if (region.pending) enter_pending(region);
    if (const Access* access = region.history->latest_by(visitor.work)) return access;
  }
  return nullptr;
}

}  // namespace warpstep::checks
