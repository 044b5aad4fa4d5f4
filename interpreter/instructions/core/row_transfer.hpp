// The quickest handlers of ld and st: one register of 4 or 8 bytes a lane, with AVX2. Each knows a
// pattern of addresses, and hands any other on.
#pragma once

#include <optional>

#include "interpreter/execution/environment.hpp"
#include "interpreter/instructions/core/addressing.hpp"

namespace warpstep {

[[nodiscard]] Handler row_handler(AccessKind kind, Addressing addressing);

/// For loads of neighbouring words through one address, as of a struct's fields or in an unrolled
/// loop. Where the lanes are scattered and nobody watches, word 0 of the group fetches 16 bytes for
/// each, and leaves the others their rows. Only computations and weak loads may lie between them.
[[nodiscard]] Handler grouped_load_handler(Addressing addressing);

/// Where those end up: by whether they store, whether they move 8 bytes, and by AddressForm.
extern const std::array<std::array<std::array<Handler, 4>, 2>, 2> kSpreadHandlers;

/// For shared addresses that are fixed for a launch, as those of tiles mostly are, the pattern can
/// be found once. `study` makes a wide register of the 32-bit one, which `access` then takes as its
/// address in place of that.
struct StudiedAccess {
  Handler study;
  Handler access;
};
[[nodiscard]] std::optional<StudiedAccess> studied_access(VectorIsa isa, AccessMode mode,
                                                          Addressing addressing);

}  // namespace warpstep
