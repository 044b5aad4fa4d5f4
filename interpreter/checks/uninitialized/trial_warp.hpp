// Runs an instruction aside, on copies of its operands, in a device that nobody observes.
//
// With other values in the undefined bits, that shows which results depend on them. So no checker
// needs a second account of what an instruction means.
#pragma once

#include "interpreter/execution/environment.hpp"
#include "interpreter/execution/warp_context.hpp"

namespace warpstep::checks {

class TrialWarp {
 public:
  /// Without a substitute, the instruction can reach no memory.
  explicit TrialWarp(MemorySubstitute* substitute = nullptr) {
    environment_.substitute = substitute;
  }

  /// Copies the operands from the real warp.
  void prepare(const WarpContext& real, const Instruction& in, LaneMask lanes);
  [[nodiscard]] Warp& warp() { return warp_; }
  /// Gives some bits of a lane's register those of `value`.
  void force(Register reg, unsigned lane, std::uint64_t bits, std::uint64_t value) {
    warp_.set(reg, lane, (warp_.get(reg, lane) & ~bits) | (value & bits));
  }
  /// False if it faults, which the real run will report.
  bool execute(const Instruction& in);

 private:
  Environment environment_;
  WarpContext context_{environment_};
  Warp warp_;
  Block block_;
};

}  // namespace warpstep::checks
