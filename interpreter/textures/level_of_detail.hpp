#pragma once

#include "interpreter/textures/footprint.hpp"

namespace warpstep::textures {

/// The mipmap level of a lookup in 256ths, with the sampler's bias and limits.
[[nodiscard]] int level_of_detail(const Descriptor& texture, const Lookups& lookups, unsigned lane);

}  // namespace warpstep::textures
