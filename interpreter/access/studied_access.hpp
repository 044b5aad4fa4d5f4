// For shared addresses that are fixed for a launch, as those of tiles mostly are, the pattern can
// be found once.
#pragma once

#include "interpreter/access/addressing.hpp"
#include "interpreter/base/vector_isa.hpp"

namespace warpstep {

/// Makes a wide register of the 32-bit address, for a prologue.
[[nodiscard]] Handler study_handler();
/// Takes that register as its address.
[[nodiscard]] Handler studied_handler(VectorIsa isa, AccessKind kind);

}  // namespace warpstep
