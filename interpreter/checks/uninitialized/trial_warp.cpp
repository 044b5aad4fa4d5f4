#include "interpreter/checks/uninitialized/trial_warp.hpp"

namespace warpstep::checks {

void TrialWarp::prepare(const WarpContext& real, const Instruction& in, LaneMask lanes) {
  const std::size_t lines = real.warp->registers.size();
  if (warp_.registers.size() < lines) warp_.registers.resize(lines);
  for (const Register reg : in.info->operands) {
    const std::size_t bytes = reg.width == Width::predicate ? sizeof(LaneMask)
                              : reg.width == Width::word    ? sizeof(Lanes<std::uint32_t>)
                                                            : sizeof(Lanes<std::uint64_t>);
    std::memcpy(warp_.row<std::byte>(reg.slot), real.row<std::byte>(reg.slot), bytes);
  }
  warp_.index = real.warp->index;
  warp_.live = lanes;
  warp_.paths.assign(1, {.next = &in, .lanes = lanes});
  warp_.attachments.clear();
  const bool reaches_memory = environment_.substitute != nullptr;
  if (reaches_memory) {
    environment_.memory = real.environment->memory;
    environment_.blocks = real.environment->blocks;
    context_.forget_global_ranges();
  }
  context_.enter(*real.grid, reaches_memory ? *real.block : block_, warp_);
  context_.active = lanes;
  context_.current = &in;
}

bool TrialWarp::execute(const Instruction& in) {
  try {
    in.info->unguarded(context_, in);
    return true;
  } catch (const FaultRaised&) {
    return false;
  }
}

}  // namespace warpstep::checks
