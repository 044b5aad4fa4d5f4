// Turns a marked value that reaches global memory into a finding.
#pragma once

#include "interpreter/checks/nan/marks.hpp"
#include "interpreter/checks/reporting/checker_context.hpp"

namespace warpstep::checks {

/// `address` is that of the value's top bytes.
void report_stored(const CheckerContext& context, const Mark& mark, const Doer& storer,
                   const Occasion& occasion, Address address, const Launch& launch);

}  // namespace warpstep::checks
