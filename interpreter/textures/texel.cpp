#include "interpreter/textures/texel.hpp"

#include <cmath>
#include <cstring>

#include "interpreter/numeric/narrow_float.hpp"

namespace warpstep::textures {
namespace {

using numeric::bits_of;
using numeric::float_of;

/// The linear value of each sRGB byte in units of 2^-14, as read on an H100.
constexpr std::array<std::uint16_t, 256> kLinearOfSrgb = {
    0,     5,     10,    15,    20,    25,    30,    35,    40,    45,    50,    55,    60,
    66,    72,    78,    85,    92,    99,    107,   115,   123,   131,   140,   150,   159,
    169,   180,   190,   201,   213,   224,   236,   250,   262,   276,   290,   304,   318,
    332,   348,   364,   380,   396,   412,   430,   448,   466,   484,   504,   524,   544,
    564,   584,   604,   624,   648,   672,   692,   716,   740,   764,   788,   816,   840,
    864,   896,   920,   944,   976,   1000,  1032,  1064,  1088,  1120,  1152,  1184,  1216,
    1248,  1280,  1312,  1352,  1384,  1416,  1456,  1488,  1528,  1560,  1600,  1640,  1672,
    1712,  1752,  1792,  1832,  1872,  1920,  1952,  2000,  2048,  2080,  2128,  2176,  2224,
    2272,  2320,  2368,  2416,  2464,  2512,  2560,  2608,  2656,  2704,  2752,  2816,  2864,
    2912,  2976,  3024,  3072,  3136,  3184,  3248,  3296,  3360,  3424,  3472,  3536,  3600,
    3664,  3712,  3776,  3840,  3904,  3968,  4032,  4096,  4160,  4224,  4288,  4352,  4416,
    4512,  4576,  4640,  4704,  4768,  4864,  4928,  4992,  5056,  5152,  5216,  5280,  5376,
    5440,  5536,  5600,  5696,  5760,  5824,  5920,  6016,  6080,  6176,  6240,  6336,  6400,
    6496,  6592,  6688,  6752,  6848,  6944,  7008,  7104,  7200,  7296,  7392,  7488,  7584,
    7680,  7744,  7872,  7936,  8064,  8128,  8256,  8320,  8448,  8512,  8640,  8768,  8832,
    8960,  9024,  9152,  9280,  9344,  9472,  9600,  9664,  9792,  9920,  9984,  10112, 10240,
    10304, 10432, 10560, 10688, 10816, 10880, 11008, 11136, 11264, 11392, 11456, 11584, 11712,
    11840, 11968, 12096, 12224, 12352, 12480, 12608, 12736, 12864, 12992, 13120, 13248, 13376,
    13504, 13632, 13760, 13888, 14016, 14144, 14272, 14400, 14528, 14656, 14848, 14976, 15104,
    15232, 15360, 15488, 15616, 15744, 16000, 16128, 16256, 16384};

std::uint32_t extended(TexelFormat format, std::uint32_t bits) {
  const unsigned spare = 32 - 8U * format.channel_bytes;
  const std::uint32_t high = bits << spare;
  return format.kind == ChannelKind::signed_integer ? static_cast<std::int32_t>(high) >> spare
                                                    : high >> spare;
}

template <class Unit>
void load_units(unsigned index, const Lanes<std::byte*>& texels, LaneMask lanes, Words& stored) {
  const auto load = [&](unsigned lane) {
    Unit unit = 0;
    std::memcpy(&unit, texels[lane] + index * sizeof unit, sizeof unit);
    stored[lane] = unit;
  };
  if (lanes == kAllLanes) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) load(lane);
  } else {
    stored.fill(0);
    for (const unsigned lane : EachLane{lanes}) load(lane);
  }
}

std::uint32_t cut_to_half(std::uint32_t bits) {
  return numeric::narrow(numeric::kF16, float_of(bits), numeric::Rounding::toward_zero);
}

/// The value is first cut to four bits more than the channel has, and a tie then rounds down.
std::uint32_t quantized(TexelFormat format, float value) {
  const std::uint64_t largest = largest_of(format);
  const bool is_signed = format.kind == ChannelKind::signed_integer;
  const int bits = std::bit_width(largest) + 4;
  const float magnitude = numeric::saturated(is_signed ? std::fabs(value) : value);
  const auto fixed = static_cast<std::uint64_t>(std::ldexp(magnitude, bits));
  const auto steps = static_cast<std::uint32_t>((fixed * largest + (1U << (bits - 1)) - 1) >> bits);
  return value < 0 ? -steps : steps;
}

std::uint32_t srgb_of(float value) {
  const double linear = numeric::saturated(value);
  const double encoded =
      linear < 0.0031308 ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055;
  return static_cast<std::uint32_t>(std::lround(encoded * 255));
}

}  // namespace

Reading reading_of(const Descriptor& texture, unsigned channel) {
  const TexelFormat format = texture.image.format;
  if (format.kind == ChannelKind::floating)
    return format.channel_bytes == 2 ? Reading::f16 : Reading::f32;
  if (!texture.sampler.normalized_values || format.channel_bytes == 4) return Reading::integer;
  if (format.kind == ChannelKind::signed_integer) return Reading::signed_fraction;
  const bool is_alpha = channel % 2 == 1 && channel + 1 == format.channels;
  const bool is_srgb = texture.sampler.srgb && format.channel_bytes == 1 && !is_alpha;
  return is_srgb ? Reading::srgb : Reading::unsigned_fraction;
}

void load_channel(TexelFormat format, unsigned channel, const Lanes<std::byte*>& texels,
                  LaneMask lanes, Words& stored) {
  if (channel >= format.channels) lanes = 0;
  if (format.channel_bytes == 4) return load_units<std::uint32_t>(channel, texels, lanes, stored);
  (format.channel_bytes == 2 ? load_units<std::uint16_t>
                             : load_units<std::uint8_t>)(channel, texels, lanes, stored);
  for (std::uint32_t& bits : stored) bits = extended(format, bits);
}

Channels border_texel(const Descriptor& texture) {
  const TexelFormat format = texture.image.format;
  Channels texel{};
  for (unsigned i = 0; i < format.channels; ++i) {
    const std::uint32_t given = texture.sampler.border[i];
    const Reading reading = reading_of(texture, i);
    if (reading == Reading::integer || reading == Reading::f32) {
      texel[i] = extended(format, given);
    } else if (reading == Reading::f16) {
      texel[i] = cut_to_half(given);
    } else {
      texel[i] =
          reading == Reading::srgb ? srgb_of(float_of(given)) : quantized(format, float_of(given));
    }
  }
  return texel;
}

void store_texel(TexelFormat format, const Channels& values, std::byte* bytes) {
  for (unsigned i = 0; i < format.channels; ++i, bytes += format.channel_bytes) {
    std::uint32_t bits = values[i];
    if (format.kind == ChannelKind::unsigned_integer) {
      bits = std::min(bits, largest_of(format));
    } else if (format.kind == ChannelKind::signed_integer) {
      const auto largest = static_cast<std::int32_t>(largest_of(format));
      bits = std::clamp(static_cast<std::int32_t>(bits), -largest - 1, largest);
    } else if (format.channel_bytes == 2) {
      bits = cut_to_half(bits);
    }
    std::memcpy(bytes, &bits, format.channel_bytes);
  }
}

std::uint32_t largest_of(TexelFormat format) {
  return ~0U >>
         (32 - 8 * format.channel_bytes + (format.kind == ChannelKind::signed_integer ? 1 : 0));
}

void to_values(Reading reading, TexelFormat format, Words& channel) {
  if (reading == Reading::unsigned_fraction || reading == Reading::signed_fraction) {
    const std::uint32_t largest = largest_of(format);
    for (std::uint32_t& bits : channel) bits = fraction(static_cast<std::int32_t>(bits), largest);
  } else if (reading == Reading::srgb) {
    for (std::uint32_t& bits : channel) bits = fraction(kLinearOfSrgb[bits], 1U << 14);
  } else if (reading == Reading::f16) {
    for (std::uint32_t& bits : channel) bits = bits_of(numeric::widen(numeric::kF16, bits));
  }
}

}  // namespace warpstep::textures
