// Turns conflicts into findings.
#pragma once

#include "interpreter/checks/races/sync_log.hpp"
#include "interpreter/checks/reporting/memory_place.hpp"

namespace warpstep::checks {

class RaceReports {
 public:
  RaceReports(const Options& options, CodeSites& sites, Reporter& reporter, const WorkOrder& works,
              const SyncLog& syncs)
      : options_(options), sites_(sites), reporter_(reporter), works_(works), syncs_(syncs) {}

  /// The conflicts of a warp instruction's lanes.
  void report_lanes(const WarpContext& warp, const MemoryAccess& access, const Access& later,
                    Region& region, std::span<const Conflict> conflicts);
  /// Reports the region's collisions that an access reads, and drops those that it overwrites.
  void settle_collisions(const WarpContext& warp, AccessKind kind, const Touch& touch);
  /// A conflict of a copy, a fill or the host.
  void report_whole(const Access& later, const Object& object, const Conflict& conflict,
                    bool same_value);
  /// An access to a stream-ordered allocation that the allocation does not come before.
  void report_early_use(const Access& access, const Object& object);

  /// Without a lane, the site names no thread.
  [[nodiscard]] Site site_of(const Access& access, std::optional<unsigned> lane,
                             std::string_view prefix) const;
  [[nodiscard]] static SiteRef site_ref_of(const Access& access) {
    return {access.site, !access.in_kernel()};
  }

 private:
  [[nodiscard]] bool is_excused(const Access& later, const Access& earlier, bool same_value) const;
  /// `is_running`: the later access is being made now.
  void report(const Access& later, const Conflict& conflict, const MemoryPlace& where,
              Occasion occasion, bool same_value, bool is_running = false);
  /// The API call that submitted the access's work; 0 for the host's own access.
  [[nodiscard]] HostSite call_of(const Access& access) const;
  /// For a race between two items of work, or between one and the host.
  void name_streams(Finding& finding, const Access& later, const Access& earlier) const;

  const Options& options_;
  CodeSites& sites_;
  Reporter& reporter_;
  const WorkOrder& works_;
  const SyncLog& syncs_;
};

}  // namespace warpstep::checks
