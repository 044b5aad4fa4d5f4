// The handlers of ld and st: from a warp's registers to memory, and back.
#pragma once

#include "interpreter/instructions/core/addressing.hpp"

namespace warpstep {

/// The quickest handler for this access.
[[nodiscard]] Handler transfer_handler(VectorIsa isa, AccessMode mode, Addressing addressing);

}  // namespace warpstep
