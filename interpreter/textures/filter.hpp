#pragma once

#include "interpreter/textures/footprint.hpp"
#include "interpreter/textures/texel.hpp"

namespace warpstep::textures {

/// One channel of each tap, as stored. Lanes that a tap is not for have zeros.
using Texels = std::array<Words, kMaxTaps>;

/// What a kernel gets for that channel.
void filter(const Descriptor& texture, unsigned channel, const Footprint& footprint,
            const Texels& texels, VectorIsa isa, Words& results);

/// What tld4 gives for one of its taps, which goes through the filter alone.
void filter_alone(const Descriptor& texture, unsigned channel, const Tap& tap, const Words& texel,
                  VectorIsa isa, Words& results);

}  // namespace warpstep::textures
