// Copies to the host of elements that nothing wrote.
#pragma once

#include "interpreter/checks/reporting/memory_place.hpp"

namespace warpstep::checks {

/// Under strict checks, for one row of a copy to the host.
void check_copy_to_host(const Region& source, std::uint64_t offset, std::uint64_t length,
                        HostSite site, Reporter& reporter);

}  // namespace warpstep::checks
