#pragma once

#include "interpreter/checks/ordering/work_order.hpp"
#include "interpreter/checks/reporting/reporter.hpp"
#include "interpreter/checks/shadow/allocations.hpp"
#include "interpreter/checks/sharing/shared_memory.hpp"

namespace warpstep::checks {

struct SharingContext {
  Device& device;
  std::shared_ptr<Ledger> ledger;
  Allocations& allocations;
  WorkOrder& works;
  CodeSites& sites;
  Reporter& reporter;
};

/// It observes the device while it lives, and must come after the observer that keeps `works`.
[[nodiscard]] std::unique_ptr<SharedMemory> make_view_checker(const SharingContext& context);

}  // namespace warpstep::checks
