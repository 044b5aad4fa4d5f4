// Between the channels that memory holds and the 32-bit values that kernels see.
#pragma once

#include <cstddef>

#include "interpreter/base/lanes.hpp"
#include "interpreter/numeric/float_bits.hpp"
#include "interpreter/textures/descriptor.hpp"

namespace warpstep::textures {

/// Red, green, blue and alpha.
using Channels = std::array<std::uint32_t, 4>;

/// One channel of each lane.
struct alignas(32) Words : Lanes<std::uint32_t> {};

/// How a texture's channel is read.
enum class Reading : std::uint8_t { integer, unsigned_fraction, signed_fraction, srgb, f16, f32 };

[[nodiscard]] Reading reading_of(const Descriptor& texture, unsigned channel);

/// As stored, with signed integers extended. Other lanes, and a channel that the format lacks, are
/// 0.
void load_channel(TexelFormat format, unsigned channel, const Lanes<std::byte*>& texels,
                  LaneMask lanes, Words& stored);
/// The border colour, as if it were stored.
[[nodiscard]] Channels border_texel(const Descriptor& texture);
/// For sust.p: integers saturate, and floats are cut to size.
void store_texel(TexelFormat format, const Channels& values, std::byte* bytes);

/// The largest value of an integer channel.
[[nodiscard]] std::uint32_t largest_of(TexelFormat format);
/// The bits of `numerator` / `denominator` as a float, but no less than -1.
[[nodiscard]] inline std::uint32_t fraction(std::int32_t numerator, std::uint32_t denominator) {
  return numeric::bits_of(
      std::max(static_cast<float>(numerator) / static_cast<float>(denominator), -1.0F));
}
/// Turns a stored channel into what a kernel gets without filtering.
void to_values(Reading reading, TexelFormat format, Words& channel);

}  // namespace warpstep::textures
