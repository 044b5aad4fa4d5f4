// The quickest handlers of ld and st: one register of 4 or 8 bytes a lane, with AVX2 or better.
// Each knows a pattern of addresses, and hands any other on.
#pragma once

#include "interpreter/access/addressing.hpp"
#include "interpreter/base/vector_isa.hpp"

namespace warpstep {

[[nodiscard]] Handler row_handler(VectorIsa isa, AccessKind kind, Addressing addressing);

/// By whether they store, whether they move 8 bytes, and by AddressForm.
using AccessHandlers = std::array<std::array<std::array<Handler, 4>, 2>, 2>;
/// By whether the CPU has AVX-512.
extern const std::array<AccessHandlers, 2> kRowHandlers;
/// Where other patterns end up.
extern const AccessHandlers kSpreadHandlers;

}  // namespace warpstep
