// The handlers of ld and st on the spread route and the general route.
#pragma once

#include "interpreter/access/addressing.hpp"
#include "interpreter/base/vector_isa.hpp"

namespace warpstep {

[[nodiscard]] Handler spread_transfer_handler(VectorIsa isa, AccessKind kind,
                                              Addressing addressing);
[[nodiscard]] Handler general_transfer_handler(AccessKind kind, Addressing addressing);

}  // namespace warpstep
