// The work that needs no warp: copies, fills, exchanges and waits for a value.
#pragma once

#include "interpreter/memory/global_memory.hpp"
#include "interpreter/state/work.hpp"

namespace warpstep {

/// From a box's first byte to that of a row. Rows are counted through all its slices.
[[nodiscard]] inline std::uint64_t row_offset(const Endpoint& side, const Extent& extent,
                                              std::uint64_t row) {
  return row / extent.height * side.slice_pitch + row % extent.height * side.row_pitch;
}

/// A copy, a fill or an exchange.
[[nodiscard]] bool is_transfer(const Work& work);

/// These return false, having touched nothing, if an address is not mapped.
[[nodiscard]] bool perform(const GlobalMemory& memory, const Copy& copy);
[[nodiscard]] bool perform(const GlobalMemory& memory, const Fill& fill);
[[nodiscard]] bool perform(const GlobalMemory& memory, const Exchange& exchange);

/// Also true if the address is not mapped, since nothing could change that.
[[nodiscard]] bool is_satisfied(const GlobalMemory& memory, const WaitValue& wait);

}  // namespace warpstep
