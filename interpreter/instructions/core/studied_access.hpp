// For shared addresses that are fixed for a launch, as those of tiles mostly are, the pattern can
// be found once.
#pragma once

#include <optional>

#include "interpreter/instructions/core/addressing.hpp"

namespace warpstep {

/// `study` makes a wide register of the 32-bit one, which `access` then takes as its address in
/// place of that.
struct StudiedAccess {
  Handler study;
  Handler access;
};
[[nodiscard]] std::optional<StudiedAccess> studied_access(VectorIsa isa, AccessMode mode,
                                                          Addressing addressing);

}  // namespace warpstep
