// The handlers of atom and red. Lanes take effect in ascending order, as on an H100, unless a seed
// shuffles them.
#pragma once

#include "interpreter/access/addressing.hpp"
#include "interpreter/base/random.hpp"
#include "interpreter/base/vector_isa.hpp"

namespace warpstep {

/// For sums of 32-bit integers, with AVX2 or better.
[[nodiscard]] Handler row_update_handler(Addressing addressing);
/// For one register of 4 or 8 bytes.
[[nodiscard]] Handler spread_update_handler(VectorIsa isa, const AccessDetail& atomic);
[[nodiscard]] Handler general_update_handler(Addressing addressing);

/// The lanes in the order in which they take effect. `random` is the warp's.
[[nodiscard]] Lanes<std::uint8_t> order_of_updates(LaneMask lanes, Random* random);
/// For an observer of the access: does to a copy of a lane's bytes what the lane is about to do.
void preview_update(const WarpContext& warp, unsigned lane, std::byte* bytes);

}  // namespace warpstep
