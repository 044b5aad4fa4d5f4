#include "interpreter/execution/party.hpp"

#include "interpreter/execution/inspection.hpp"
#include "interpreter/execution/warp_context.hpp"

namespace warpstep {

Party Party::at(const WarpContext& warp, const Instruction& in, unsigned lane) {
  Party party{&in, {}, warp.block->index, warp.warp->index * kWarpSize + lane};
  if (!warp.warp->paths.empty() && warp.warp->paths.back().depth != 0) {
    party.callers = call_stack(*warp.warp, lane, &in);
    party.callers.erase(party.callers.begin());
  }
  return party;
}

std::vector<const Instruction*> Party::stack() const {
  std::vector<const Instruction*> all = {instruction};
  all.insert(all.end(), callers.begin(), callers.end());
  return all;
}

}  // namespace warpstep
