#include "interpreter/instructions/tensor_memory/event.hpp"

#include "interpreter/access/general.hpp"
#include "interpreter/execution/environment.hpp"

namespace warpstep {

void notify(WarpContext& warp, const TensorEvent& event) {
  if (!warp.reports_sync) return;
  // No fork follows tensor memory.
  require_direct_memory(warp);
  for (Observer* observer : warp.environment->sync_observers) observer->on_tensor(warp, event);
}

}  // namespace warpstep
