// Errors that the device or the runtime has already noticed, as findings.
#pragma once

#include "interpreter/checks/reporting/reporter.hpp"

namespace warpstep::checks {

/// A failed assert, a trap or a stack overflow. Other faults are no finding here.
void report_fault(const Fault& fault, const Grid& grid, const Block& block, CodeSites& sites,
                  Reporter& reporter);

void report_api_error(const ApiError& error, Reporter& reporter);

}  // namespace warpstep::checks
