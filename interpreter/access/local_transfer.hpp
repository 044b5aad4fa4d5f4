// Loads and stores of local arrays, where all lanes mostly use the same index.
#pragma once

#include "interpreter/access/addressing.hpp"
#include "interpreter/base/vector_isa.hpp"

namespace warpstep {

/// Takes the place of a row_handler for the local space, and hands other patterns on.
[[nodiscard]] Handler local_handler(VectorIsa isa, AccessKind kind, Addressing addressing);

}  // namespace warpstep
