// Passes undefined bits from an instruction's source registers to its results.
#pragma once

#include "interpreter/checks/uninitialized/taint.hpp"
#include "interpreter/checks/uninitialized/trial_warp.hpp"

namespace warpstep::checks {

class Propagator {
 public:
  /// Before `in` runs for `lanes`. Under a rule that is not between registers, the results are
  /// left defined.
  void run(const WarpContext& warp, const Instruction& in, LaneMask lanes, RegisterTaints& taints);

 private:
  /// For each result.
  using Bits = std::vector<Lanes<std::uint64_t>>;

  /// These leave in `reached_` the result bits that depend on the undefined bits of one source.
  void reach_by_rule(const WarpContext& warp, const InstructionInfo& info, LaneMask lanes,
                     const Taint& taint);
  void reach_by_trial(const WarpContext& warp, const Instruction& in, LaneMask lanes,
                      const RegisterTaints& taints, Register source, bool alone);
  void add_reached(const WarpContext& warp, const InstructionInfo& info, LaneMask lanes,
                   const Taint& taint);

  TrialWarp trial_;
  Bits reached_;
  Bits first_trial_;
  std::vector<Taint> results_;
};

}  // namespace warpstep::checks
