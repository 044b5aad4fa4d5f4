// Reports misuse of mbarriers, the copy engine and the tensor cores.
#pragma once

#include "interpreter/checks/reporting/checker_context.hpp"

namespace warpstep::checks {

/// Its findings are of several kinds, so no row of kKinds makes it.
[[nodiscard]] std::unique_ptr<Observer> make_misuse_checker(const CheckerContext& context);

}  // namespace warpstep::checks
