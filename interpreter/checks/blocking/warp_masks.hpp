// Warp-wide instructions whose member mask does not match the lanes that come.
#pragma once

#include "interpreter/checks/reporting/reporter.hpp"

namespace warpstep::checks {

void report_wrong_mask(const WarpContext& warp, const MaskProblem& problem, CodeSites& sites,
                       Reporter& reporter);

}  // namespace warpstep::checks
