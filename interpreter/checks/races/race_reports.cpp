#include "interpreter/checks/races/race_reports.hpp"

#include <fmt/core.h>

#include "interpreter/checks/races/diagnosis.hpp"

namespace warpstep::checks {
namespace {

constexpr std::size_t kWidestStore = 32;
using StoredBytes = std::array<std::byte, kWidestStore>;

/// What a lane of a plain `st` is about to write.
std::optional<StoredBytes> stored_bytes(const WarpContext& warp, const AccessMode& mode,
                                        unsigned lane) {
  const InstructionInfo& info = *warp.current->info;
  if (mode.agent != Agent::thread || mode.kind != AccessKind::store ||
      info.effects.undefined != UndefinedBits::transferred || mode.size > kWidestStore)
    return {};
  const std::span<const Register> data = info.sources(Role::data);
  if (data.empty() || mode.size / data.size() > sizeof(std::uint64_t)) return {};
  const std::size_t piece = mode.size / data.size();
  StoredBytes bytes{};
  for (std::size_t index = 0; index < data.size(); ++index) {
    const std::uint64_t value = warp.warp->get(data[index], lane);
    std::memcpy(&bytes[index * piece], &value, piece);
  }
  return bytes;
}

bool writes_same_value(const WarpContext& warp, const MemoryAccess& access, const Region& region,
                       const Conflict& conflict) {
  if (conflict.earlier.kind != AccessKind::store) return false;
  if (access.mode.agent == Agent::mbarrier && conflict.simultaneous) {
    const Register count = warp.current->info->sources(Role::control).front();
    return warp.warp->get(count, conflict.lane) == warp.warp->get(count, conflict.earlier_lane);
  }
  const std::optional<StoredBytes> mine = stored_bytes(warp, access.mode, conflict.lane);
  if (!mine) return false;
  if (conflict.simultaneous) return mine == stored_bytes(warp, access.mode, conflict.earlier_lane);
  const std::uint64_t offset = access.address(conflict.lane) - region.object->address;
  return std::memcmp(mine->data(), region.bytes + offset, access.mode.size) == 0;
}

bool both_volatile(const Access& a, const Access& b) {
  return a.strength == Strength::is_volatile && b.strength == Strength::is_volatile;
}

bool is_collision(const MemoryAccess& access, const Access& later, const Access& earlier) {
  const auto is_store = [](const Access& each) {
    return each.kind == AccessKind::store && each.actor == Actor::thread;
  };
  return access.mode.space == ptx::Space::shared && is_store(later) && is_store(earlier) &&
         earlier.in_warp_of(later);
}

/// Whole warps of a block run one store, all to one shared address. Compilers do that for a value
/// which is the same in every thread, as Triton does to hand work to its specialised warps.
bool is_repeated_store(const MemoryAccess& access, const Access& later, const Access& earlier) {
  return access.mode.space == ptx::Space::shared && access.mode.agent == Agent::thread &&
         access.lanes == kAllLanes && earlier.site == later.site && earlier.in_block_of(later) &&
         std::all_of(access.offsets, access.offsets + kWarpSize,
                     [&](std::uint32_t offset) { return offset == access.offsets[0]; });
}

/// Triton's compiler alone uses this array. To change a tile's layout, each warp that has a copy of
/// an element stores it there.
bool is_tritons_scratch(const Object& object) {
  return object.space == ptx::Space::shared && object.name == "global_smem";
}

std::string deed(const Access& access, const Reporter& reporter) {
  const std::string_view kind = name_of(access.kind);
  if (access.actor == Actor::host) return fmt::format("{} by the host", kind);
  if (!access.in_kernel()) return fmt::format("{} by {}", kind, reporter.transferrer(access.site));
  if (access.actor == Actor::async_copy) return fmt::format("asynchronous {}", kind);
  constexpr std::array<std::string_view, 6> kPrefixes = {"", "block-scope ", "cluster-scope ",
                                                         "", "volatile ",    ""};
  const std::string_view prefix = kPrefixes.at(static_cast<std::size_t>(access.strength));
  const bool needs_word = access.kind != AccessKind::atomic && access.strength != Strength::weak &&
                          access.strength != Strength::is_volatile;
  return fmt::format("{}{}{}", prefix, needs_word ? "atomic " : "", kind);
}

/// By the number that `info cuda kernels` and timelines give it.
std::string describe_stream(StreamId stream) {
  if (stream >= kFirstDeviceStream) return "a stream of device code";
  return stream == 0 ? "the default stream" : fmt::format("stream {}", stream);
}

}  // namespace

Site RaceReports::site_of(const Access& access, std::optional<unsigned> lane,
                          std::string_view prefix) const {
  std::string role = fmt::format("{}{}", prefix, deed(access, reporter_));
  if (!access.in_kernel()) return reporter_.host_site(std::move(role), access.site);
  if (!access.has_thread()) return reporter_.device_site(std::move(role), access.site, {}, {});
  const WorkInfo& work = *works_.find(access.work);
  std::optional<Dim3> thread;
  // The lanes of a task's reads stand for lines. Libraries elect the first to issue it.
  if (access.via == Via::product && sites_[access.site].effects().sync == Sync::tensor) lane = 0;
  if (lane) thread = work.block.index_at(access.warp * kWarpSize + *lane);
  return reporter_.device_site(std::move(role), access.site, work.grid.index_at(access.block),
                               thread);
}

bool RaceReports::is_excused(const Access& later, const Access& earlier, bool same_value) const {
  if (!reporter_.wants(Kind::race)) return true;
  const auto shares_flag = [&](const Access& copy, const Access& kernel) {
    if (copy.actor != Actor::flag_copy || !kernel.in_kernel() || !kernel.is_strong()) return false;
    return copy.writes() ? !kernel.writes() || sites_.polls(kernel.site)
                         : kernel.strength >= Strength::is_volatile;
  };
  if (shares_flag(later, earlier) || shares_flag(earlier, later)) return true;
  if (!both_volatile(later, earlier)) return same_value && !options_.same_value_races;
  return same_value || (!later.writes() && sites_.polls(later.site)) ||
         (!earlier.writes() && sites_.polls(earlier.site));
}

void RaceReports::report(const Access& later, const Conflict& conflict, const MemoryPlace& where,
                         Occasion occasion, bool same_value, bool is_running) {
  const Access& earlier = conflict.earlier;
  Site other;
  if (options_.record_positions && earlier.in_kernel() && earlier.has_thread()) {
    other = site_of(earlier, conflict.earlier_lane, "");
    occasion.other = {conflict.earlier_position, earlier.work, *other.block, *other.thread};
  }
  const Diagnosis diagnosis = diagnose(later, conflict, where, sites_);
  const bool is_in_one_launch = later.actor != Actor::host && later.work == earlier.work;
  RaceTraits traits{diagnosis.cause.empty() ? diagnosis.fix : diagnosis.cause, diagnosis.reach,
                    same_value};
  traits.object = where.object;
  if (is_in_one_launch) {
    traits.launch = later.work;
  } else {
    traits.calls = {call_of(later), call_of(earlier)};
  }
  const auto describe_it = [&] {
    const std::string_view when = conflict.simultaneous ? "simultaneous " : "earlier ";
    Finding finding{
        .message =
            fmt::format("{} of {} races with {} {}{}{}{}", deed(later, reporter_), where.text(),
                        conflict.simultaneous ? "a" : "an", when, deed(earlier, reporter_),
                        diagnosis.whose, same_value ? "; both write the same value" : ""),
        .sites = {site_of(later, conflict.lane, ""), site_of(earlier, conflict.earlier_lane, when)},
        .fix = std::string(diagnosis.fix)};
    finding.sites[0].trail = syncs_.trail_of(later, conflict.lane, earlier, is_running);
    finding.sites[1].trail =
        syncs_.trail_of(earlier, conflict.earlier_lane, later, is_running && conflict.simultaneous);
    if (!is_in_one_launch) name_streams(finding, later, earlier);
    where.annotate(finding, reporter_);
    return finding;
  };
  reporter_.report({Kind::race, site_ref_of(later), site_ref_of(earlier)}, occasion, describe_it,
                   traits);
}

HostSite RaceReports::call_of(const Access& access) const {
  const WorkInfo* work = access.actor != Actor::host ? works_.find(access.work) : nullptr;
  return work != nullptr ? work->site : 0;
}

void RaceReports::name_streams(Finding& finding, const Access& later, const Access& earlier) const {
  std::vector<std::string> streams;
  for (const std::size_t side : {0, 1}) {
    const Access& access = side == 0 ? later : earlier;
    const WorkInfo* work = access.actor != Actor::host ? works_.find(access.work) : nullptr;
    if (work == nullptr) continue;
    const std::string& stream = streams.emplace_back(describe_stream(work->stream));
    if (!access.in_kernel()) {
      finding.sites[side].role += " in " + stream;
    } else if (work->site != 0) {
      const std::string_view when = side == 0 ? "" : " earlier";
      finding.sites.push_back(
          reporter_.host_site(fmt::format("launched{} in {}", when, stream), work->site));
    }
  }
  if (streams.size() == 2 && streams[0] != streams[1]) {
    finding.message += fmt::format(" ({} against {})", streams[0], streams[1]);
  }
}

void RaceReports::report_lanes(const WarpContext& warp, const MemoryAccess& access,
                               const Access& later, Region& region,
                               std::span<const Conflict> conflicts) {
  // One report for each earlier site, by a lane whose values differ if there is one.
  std::map<SiteRef, std::pair<const Conflict*, bool>> chosen;
  for (const Conflict& conflict : conflicts) {
    const bool same_value = writes_same_value(warp, access, region, conflict);
    if (is_excused(later, conflict.earlier, same_value)) continue;
    if (same_value && !options_.strict &&
        (is_repeated_store(access, later, conflict.earlier) ||
         is_tritons_scratch(*region.object))) {
      continue;
    }
    if (is_collision(access, later, conflict.earlier)) {
      // One store of one value by many lanes is a single write on every GPU.
      if (!same_value || !conflict.simultaneous) {
        const std::uint64_t offset = access.address(conflict.lane) - region.object->address;
        region.collisions.try_emplace(offset,
                                      Collision{later, conflict, access.mode.size, same_value});
      }
      continue;
    }
    auto& choice = chosen[site_ref_of(conflict.earlier)];
    if (choice.first == nullptr || (choice.second && !same_value)) choice = {&conflict, same_value};
  }
  // The order of sites' numbers depends on how the code was decoded; that of the list does not.
  for (const Conflict& conflict : conflicts) {
    const auto [choice, same_value] = chosen[site_ref_of(conflict.earlier)];
    if (choice != &conflict) continue;
    const MemoryPlace where{region.object, region.object->address + conflict.offset,
                            access.mode.size, &warp.launch()};
    report(later, conflict, where, {warp.ref(), conflict.lane}, same_value, true);
  }
}

void RaceReports::settle_collisions(const WarpContext& warp, AccessKind kind, const Touch& touch) {
  Region& region = *touch.region;
  for (const unsigned lane : EachLane{touch.pattern.lanes}) {
    const std::uint64_t offset = touch.pattern.offset(lane);
    auto entry = region.collisions.lower_bound(offset - std::min(offset, kWidestStore));
    while (entry != region.collisions.end() && entry->first < offset + touch.pattern.size) {
      const auto& [start, collision] = *entry;
      const bool overlaps = start + collision.size > offset;
      if (overlaps && kind != AccessKind::store) {
        const MemoryPlace where{region.object, region.object->address + start, collision.size};
        report(collision.later, collision.conflict, where, {warp.ref(), lane},
               collision.same_value);
      }
      entry = overlaps ? region.collisions.erase(entry) : std::next(entry);
    }
  }
}

void RaceReports::report_whole(const Access& later, const Object& object, const Conflict& conflict,
                               bool same_value) {
  same_value &= conflict.earlier.kind == AccessKind::store;
  if (is_excused(later, conflict.earlier, same_value)) return;
  report(later, conflict, {&object, object.address + conflict.offset}, {}, same_value);
}

void RaceReports::report_early_use(const Access& access, const Object& object) {
  if (!reporter_.wants(Kind::use_after_free)) return;
  reporter_.report({Kind::use_after_free, site_ref_of(access)}, {}, [&] {
    Finding finding{
        .message =
            fmt::format("{} is used in one stream before another is sure to have allocated it",
                        describe(object)),
        .sites = {site_of(access, std::nullopt, "")},
        .fix = "Record an event after the allocation, and make the using stream wait for it."};
    MemoryPlace{&object, object.address}.annotate(finding, reporter_);
    return finding;
  });
}

}  // namespace warpstep::checks
