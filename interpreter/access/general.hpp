// The general route to memory: any space, size and lanes, and every fault. The quicker routes of
// ld, st and atom end here when in doubt, and all other instructions take only this one.
#pragma once

#include <optional>

#include "interpreter/execution/warp_context.hpp"

namespace warpstep {

using LanePointers = Lanes<std::byte*>;

/// Tells observers, faults on a bad address, and returns where each lane's bytes are: in memory
/// itself, or for a block that runs ahead, in its speculative copy. An instruction must write
/// nothing before all its accesses have been through here.
[[nodiscard]] LanePointers access_lanes(WarpContext& warp, AccessMode mode, LaneMask lanes,
                                        const Address* addresses);
[[nodiscard]] std::byte* access_lane(WarpContext& warp, AccessMode mode, unsigned lane,
                                     Address address);

/// A shortcut to a matrix: `count` runs of `mode.size` bytes, which start `pitch` bytes apart.
/// Empty where it matters which lane touches what: for observers, local memory and faults.
[[nodiscard]] std::optional<LanePointers> try_access_runs(WarpContext& warp, AccessMode mode,
                                                          Address first, std::int64_t pitch,
                                                          unsigned count);

/// Whether an access to global or shared memory would raise no fault. Nobody hears of it.
[[nodiscard]] bool can_access(WarpContext& warp, AccessMode mode, Address address);

/// Call before an operation after which the host must see the block's writes in order.
void require_direct_memory(const WarpContext& warp);

/// Gives an instruction that a checker runs aside other bytes than those in memory.
class MemorySubstitute {
 public:
  MemorySubstitute() = default;
  MemorySubstitute(const MemorySubstitute&) = delete;
  MemorySubstitute& operator=(const MemorySubstitute&) = delete;
  virtual ~MemorySubstitute() = default;

  /// The mode's space is never generic. `owner` has the shared memory.
  virtual std::byte* substitute(AccessMode mode, const Block& owner, unsigned lane, Address address,
                                std::byte* real) = 0;
};

}  // namespace warpstep
