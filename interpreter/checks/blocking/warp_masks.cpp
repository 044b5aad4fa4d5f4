#include "interpreter/checks/blocking/warp_masks.hpp"

#include <fmt/core.h>

#include "interpreter/execution/inspection.hpp"

namespace warpstep::checks {

void report_wrong_mask(const WarpContext& warp, const MaskProblem& problem, CodeSites& sites,
                       Reporter& reporter) {
  const bool left_out = problem.kind == MaskProblem::Kind::caller_not_in_mask;
  if (!left_out && problem.kind != MaskProblem::Kind::member_elsewhere) return;
  const unsigned other = lowest_lane(problem.others);
  const unsigned lane = left_out ? other : lowest_lane(problem.lanes);
  reporter.report({Kind::warp_mask, {sites.id_at(warp)}}, {warp.ref(), lane}, [&] {
    Finding finding{
        .message = fmt::format(
            "the mask {:#010x} of {} {} {}, {}", problem.mask, name_for_messages(*warp.current),
            left_out ? "leaves out" : "names", describe_lanes(problem.others),
            left_out ? "running it all the same" : "waiting elsewhere and never running it"),
        .sites = {reporter.device_site("warp-wide instruction", warp, lane)},
        .fix =
            "Name exactly the lanes that run it, as __ballot_sync() gives them before the branch."};
    if (!left_out && path_of(*warp.warp, other) != nullptr) {
      finding.sites.push_back(reporter.device_site(
          "missing lane waits", sites.id_of(*warp.grid, call_stack(*warp.warp, other)),
          warp.block->index, warp.thread_index(other)));
    }
    return finding;
  });
}

}  // namespace warpstep::checks
