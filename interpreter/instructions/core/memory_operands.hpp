// What the decoders of ld, st, atom and red share.
#pragma once

#include "interpreter/access/addressing.hpp"
#include "interpreter/instructions/decoder.hpp"

namespace warpstep {

/// Reads an address operand; `addressing` gets its offset, space, form and size.
[[nodiscard]] Value decode_address(Decoder& decoder, const ptx::Operand& operand, AccessMode mode,
                                   Addressing& addressing);
/// Consumes .relaxed, .gpu and their like. Without them, `mode` keeps its order and scope.
void take_order_and_scope(Decoder& decoder, AccessMode& mode);
/// Consumes the modifiers that only steer caches. True if they add a cache-policy operand.
bool take_cache_hints(Decoder& decoder);

/// Adds an access whose first source is its address. It gets its handler from access/routes.hpp,
/// once the optimiser is done with it.
Operation& emit_routed(Decoder& decoder, const AccessDetail& access, Addressing addressing,
                       MemoryUse use, UndefinedBits rule, Values results, Values sources);

}  // namespace warpstep
