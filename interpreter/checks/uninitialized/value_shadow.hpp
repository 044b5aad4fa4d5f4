// What is undefined in the resident blocks, besides the bytes of regions, and who is to blame.
#pragma once

#include <map>

#include "interpreter/checks/uninitialized/touched_bytes.hpp"

namespace warpstep::checks {

struct WarpValues {
  RegisterTaints registers;
  /// The data sources of the running store, atomic or copy; empty if none is tainted.
  std::vector<Taint> stored;
  /// The running instruction regroups bytes and has had its trial, which found that it stores
  /// these undefined bytes.
  bool has_had_trial = false;
  std::unordered_map<Address, Blame> stored_bytes;
  /// For each byte of local memory, the lanes in which it is defined.
  std::vector<LaneMask> local;
  Blames local_blames{kWarpSize};

  /// Whether the checker must hear of the warp's next instruction.
  [[nodiscard]] bool needs_tracing() const {
    return !registers.empty() || !stored.empty() || has_had_trial;
  }
};

/// The votes at a barrier that are undefined, and how many of those happen to be true.
struct UndefinedVotes {
  unsigned count = 0;
  unsigned ayes = 0;
  Blame blame;
};

struct BlockValues {
  std::vector<WarpValues> warps;
  Blames shared_blames{1};
  /// By barrier.
  std::map<unsigned, UndefinedVotes> votes;
  /// By AsyncEvent::operation: the data sources of the st.async or red.async that is under way.
  std::map<std::uint64_t, std::vector<Taint>> carried;
};

/// By slot.
using ValueShadow = std::vector<BlockValues>;

}  // namespace warpstep::checks
