#include "interpreter/checks/uninitialized/stand_ins.hpp"

#include <fmt/core.h>

#include <bit>

namespace warpstep::checks {
namespace {

unsigned next_count(std::uint64_t left) {
  return static_cast<unsigned>(std::min<std::uint64_t>(left, DefinedBytes::kMaskBytes));
}

}  // namespace

void UnwrittenRuns::fetch(std::uint64_t packed, const Region& region, std::uint64_t offset,
                          std::uint64_t length) {
  if (region.defined.all()) return;
  for (std::uint64_t done = 0; done < length; done += DefinedBytes::kMaskBytes) {
    std::uint64_t mask = region.defined.undefined(offset + done, next_count(length - done));
    for (std::uint64_t at = packed + done; mask != 0;) {
      const int gap = std::countr_zero(mask);
      const int count = std::countr_one(mask >> gap);
      at += gap;
      if (runs_.empty() || runs_.back().start + runs_.back().size != at) runs_.push_back({at, 0});
      runs_.back().size += count;
      at += count;
      mask >>= gap + count;
    }
  }
}

void UnwrittenRuns::store(std::uint64_t packed, Region& region, std::uint64_t offset,
                          std::uint64_t length) {
  region.defined.define(offset, length);
  for (; next_ < runs_.size() && runs_[next_].start < packed + length; ++next_) {
    const std::uint64_t end = runs_[next_].start + runs_[next_].size;
    const std::uint64_t last = std::min(end, packed + length);
    for (std::uint64_t at = std::max(runs_[next_].start, packed);
         at < last && region.sees_all_writes; at += DefinedBytes::kMaskBytes) {
      const unsigned count = next_count(last - at);
      region.defined.assign(offset + at - packed, count, (std::uint64_t{1} << count) - 1);
    }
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
