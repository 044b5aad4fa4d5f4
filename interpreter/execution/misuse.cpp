#include "interpreter/execution/misuse.hpp"

#include "interpreter/execution/environment.hpp"
#include "interpreter/execution/warp_context.hpp"

namespace warpstep {

void report(WarpContext& warp, const Misuse& misuse) {
  if (!warp.reports_sync) return;
  // Not every observer has a fork to hear it.
  if (warp.environment->speculative_memory != nullptr) throw BatchAbandoned();
  for (Observer* observer : warp.environment->observers) observer->on_misuse(warp, misuse);
}

}  // namespace warpstep
