// Unwritten bytes on their way to and from a stand-in, which finds out what depends on them.
#pragma once

#include "interpreter/checks/reporting/memory_place.hpp"
#include "interpreter/state/work.hpp"

namespace warpstep::checks {

/// A parcel's unwritten parts. It takes the parcel's pieces in order, each by its `packed` offset.
class UnwrittenRuns {
 public:
  explicit UnwrittenRuns(std::vector<Exchange::Run>& runs) : runs_(runs) {}

  void fetch(std::uint64_t packed, const Region& region, std::uint64_t offset,
             std::uint64_t length);
  void store(std::uint64_t packed, Region& region, std::uint64_t offset, std::uint64_t length);

 private:
  std::vector<Exchange::Run>& runs_;
  std::size_t next_ = 0;
};

void report_use_by_stand_in(const MemoryPlace& where, HostSite site, Reporter& reporter);

}  // namespace warpstep::checks
