// How the lanes of a warp-wide instruction come together, even from different branches.
#pragma once

#include "interpreter/execution/warp_context.hpp"

namespace warpstep {

/// The lanes that complete a warp-wide instruction together. Each has its own operands, since it
/// may stand at another statement of the same kind. The member mask is always the last source.
class Rendezvous {
 public:
  /// Gathers the lanes in the active lanes' masks. If some are not there yet, the path waits.
  Rendezvous(WarpContext& warp, const Instruction& in, bool mask_is_the_programs = true);

  [[nodiscard]] bool is_complete() const { return lanes_ != 0; }
  /// Every lane is at the running instruction, as is usual.
  [[nodiscard]] bool is_converged() const { return lanes_ == warp_.active; }
  [[nodiscard]] LaneMask lanes() const { return lanes_; }

  [[nodiscard]] std::uint64_t get(unsigned operand, unsigned lane) const {
    return warp_.get(instruction_of(lane), operand, lane);
  }
  void set(unsigned operand, unsigned lane, std::uint64_t value) const {
    warp_.set(instruction_of(lane), operand, lane, value);
  }
  /// The lanes that are present, of those that this lane names.
  [[nodiscard]] LaneMask members(unsigned lane) const { return mask_of(lane) & lanes_; }
  [[nodiscard]] LaneMask mask_of(unsigned lane) const {
    return warp_.row<LaneMask>(instruction_of(lane).info->operands.back().slot)[lane];
  }

  /// Lets the lanes go on, or wait if the rendezvous is not complete. The handler returns this.
  const Instruction* end(std::optional<SyncEvent::Kind> event);

 private:
  [[nodiscard]] const Instruction& instruction_of(unsigned lane) const {
    return has_lane(warp_.active, lane) ? in_ : *others_[lane];
  }
  LaneMask gather(LaneMask wanted);
  void report_masks(LaneMask named) const;

  WarpContext& warp_;
  const Instruction& in_;
  LaneMask lanes_ = 0;
  Lanes<const Instruction*> others_;
};

}  // namespace warpstep
