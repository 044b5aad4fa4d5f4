#include "interpreter/checks/uninitialized/stand_ins.hpp"

#include <fmt/core.h>

namespace warpstep::checks {

void UnwrittenRuns::fetch(std::uint64_t packed, const Region& region, std::uint64_t offset,
                          std::uint64_t length) {
  region.defined.for_each_undefined(offset, length, [&](std::uint64_t start, std::uint64_t size) {
    const std::uint64_t at = packed + start - offset;
    if (runs_.empty() || runs_.back().start + runs_.back().size != at) runs_.push_back({at, 0});
    runs_.back().size += size;
  });
}

void UnwrittenRuns::store(std::uint64_t packed, Region& region, std::uint64_t offset,
                          std::uint64_t length) {
  region.defined.define(offset, length);
  for (; next_ < runs_.size() && runs_[next_].start < packed + length; ++next_) {
    const std::uint64_t end = runs_[next_].start + runs_[next_].size;
    const std::uint64_t last = std::min(end, packed + length);
    const std::uint64_t first = std::max(runs_[next_].start, packed);
    if (region.sees_all_writes) region.defined.undefine(offset + first - packed, last - first);
    if (end > last) return;
  }
}

void report_use_by_stand_in(const MemoryPlace& where, HostSite site, Reporter& reporter) {
  reporter.report({Kind::uninitialized, {site, true}}, {}, [&] {
    Finding finding{
        .message = fmt::format("uninitialised {} decides an index, a size or a value that {} gives "
                               "the host",
                               where.text(), reporter.transferrer(site)),
        .sites = {reporter.host_site("used", site)},
        .fix = "Find the kernel that should have written every element, or fill the memory first."};
    where.annotate(finding, reporter);
    return finding;
  });
}

}  // namespace warpstep::checks
