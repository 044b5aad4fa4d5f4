// Which lanes of a warp can run each instruction, as far as their index in the block decides it.
#pragma once

#include <unordered_map>
#include <vector>

#include "interpreter/checks/uninitialized/trial_warp.hpp"

namespace warpstep::checks {

/// The lanes that may run an instruction, and those for which its guard or condition may differ
/// from one turn or block to another.
struct Participants {
  LaneMask lanes = 0;
  LaneMask undecided = 0;

  friend bool operator==(const Participants&, const Participants&) = default;
};

[[nodiscard]] bool falls_through(const Instruction& in);

class ThreadGuards {
 public:
  explicit ThreadGuards(const Program& program);

  /// By instruction. It holds in every block of this shape.
  [[nodiscard]] std::vector<Participants> of_warp(const WarpContext& warp);

 private:
  /// An index in `all_`.
  using Place = std::uint32_t;
  /// A register's values in the lanes where they are fixed.
  struct Known {
    LaneMask lanes = 0;
    Lanes<std::uint64_t> values{};
  };

  /// The only instruction whose result the one at `user` can find in the register.
  [[nodiscard]] std::optional<Place> definition(Place user, Register reg);
  [[nodiscard]] std::optional<Place> search_backwards(Place user, Register reg) const;
  [[nodiscard]] Known value(const WarpContext& warp, Place user, Register reg, unsigned depth);
  [[nodiscard]] Known result(const WarpContext& warp, Place place, unsigned depth);

  const Program& program_;
  /// The prologues, and then the code.
  std::vector<const Instruction*> all_;
  Place code_start_ = 0;
  std::unordered_map<Slot, std::vector<Place>> writers_;
  std::unordered_map<Place, std::vector<Place>> jumps_to_;
  std::unordered_map<std::uint64_t, std::optional<Place>> definitions_;
  /// For the warp at hand.
  std::unordered_map<Place, Known> results_;
  TrialWarp trial_;
};

}  // namespace warpstep::checks
