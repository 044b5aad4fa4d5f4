// Loads of neighbouring words through one address, as of a struct's fields or in an unrolled loop.
#pragma once

#include "interpreter/access/addressing.hpp"
#include "interpreter/base/vector_isa.hpp"

namespace warpstep {

/// Takes the place of a row_handler. Where the lanes are scattered and nobody watches, word 0 of
/// the group fetches 16 bytes for each, and leaves the others their rows. Only computations and
/// weak loads may lie between them.
[[nodiscard]] Handler grouped_load_handler(VectorIsa isa, Addressing addressing);

}  // namespace warpstep
