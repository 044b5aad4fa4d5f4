#include "interpreter/textures/filter.hpp"

#include <cmath>

#include "interpreter/numeric/vectors.hpp"

namespace warpstep::textures {
namespace {

using numeric::bits_of;
using numeric::float_of;
using numeric::power_of_two;

/// The precision that floats are filtered in.
struct Precision {
  int fraction_bits;
  int least_exponent;
  /// Anything smaller is flushed to zero.
  float least_kept;
  std::uint32_t nan;
  /// The bits that each texel keeps below the leading one of its plane's largest.
  int aligned_bits;
};
constexpr Precision kSingle{23, -126, 0x1p-126F, 0x7fffffff, 27};
constexpr Precision kHalf{10, -14, 0, 0x7fffe000, 14};
constexpr Precision kSrgb{10, -14, 0, 0x7fffe000, 7};

template <std::floating_point F>
int exponent_of(F value, const Precision& precision) {
  using Limits = std::numeric_limits<F>;
  const auto field = static_cast<int>(bits_of(std::fabs(value)) >> (Limits::digits - 1));
  return std::max(field - Limits::max_exponent + 1, precision.least_exponent);
}

/// To the nearest, and away from zero in a tie.
float rounded(double value, const Precision& precision) {
  const int last_bit = exponent_of(value, precision) - precision.fraction_bits;
  const double units = std::floor(std::fabs(value) * power_of_two<double>(-last_bit) + 0.5);
  const auto result =
      static_cast<float>(std::copysign(units * power_of_two<double>(last_bit), value));
  return numeric::flushed(result, precision.least_kept);
}

/// Weighted sums of texels, and the exponents that they were aligned by.
struct alignas(32) Partials {
  Lanes<double> sums;
  Lanes<int> exponents;

  void clear() {
    numeric::clear_vectors(sums);
    exponents.fill(kSingle.least_exponent);
  }

  /// The accumulator's exponent moves in steps of four, and what falls off its end is rounded down.
  void add(const Partials& other, const Precision precision) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const int exponent = std::max(exponents[lane], other.exponents[lane]);
      const int last_bit = ((exponent + 6) & ~3) - 3 - precision.fraction_bits - 8;
      const auto scale = power_of_two<double>(-last_bit);
      const double sum = (std::floor(sums[lane] * scale) + std::floor(other.sums[lane] * scale)) *
                         power_of_two<double>(last_bit);
      sums[lane] = (other.sums[lane] == 0) & (exponent == exponents[lane]) ? sums[lane] : sum;
      exponents[lane] = exponent;
    }
  }
};

/// Texels are aligned by the exponents of their `sizes`.
void add_up_plane(unsigned plane, std::span<const Tap> taps, const Words* values,
                  const Words* sizes, const Precision precision, Partials& __restrict partials) {
  partials.clear();
  for (std::size_t i = 0; i < taps.size(); ++i) {
    if (taps[i].plane != plane) continue;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const int own = exponent_of(float_of(sizes[i][lane]), precision);
      const int counted = taps[i].weights[lane] != 0 ? own : kSingle.least_exponent;
      partials.exponents[lane] = std::max(counted, int{partials.exponents[lane]});
    }
  }
  alignas(32) Lanes<double> scales;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    scales[lane] = power_of_two<double>(precision.aligned_bits - partials.exponents[lane]);
  }
  for (std::size_t i = 0; i < taps.size(); ++i) {
    if (taps[i].plane != plane) continue;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const float value = numeric::flushed(float_of(values[i][lane]), precision.least_kept);
      partials.sums[lane] += taps[i].weights[lane] * std::trunc(value * scales[lane]);
    }
  }
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    partials.sums[lane] *= power_of_two<double>(partials.exponents[lane] - precision.aligned_bits);
  }
}

void filter_floats(std::span<const Tap> taps, const Words* values, const Words* sizes,
                   const Precision precision, Words& __restrict results) {
  std::array<Partials, 4> planes;
  const unsigned count = taps.back().plane == 0 ? 1 : taps.back().plane == 1 ? 2 : 4;
  for (unsigned i = 0; i < count; ++i) add_up_plane(i, taps, values, sizes, precision, planes[i]);
  for (unsigned gap = 1; gap < count; gap *= 2) {
    for (unsigned i = 0; i < count; i += 2 * gap) planes[i].add(planes[i + gap], precision);
  }
  Lanes<float> infinities;
  Lanes<std::uint32_t> any_positive;
  numeric::clear_vectors(infinities);
  numeric::clear_vectors(any_positive);
  for (std::size_t i = 0; i < taps.size(); ++i) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const float value = float_of(values[i][lane]);
      infinities[lane] += std::fabs(value) <= std::numeric_limits<float>::max() ? 0 : value;
      any_positive[lane] |= ~values[i][lane] & taps[i].lanes >> lane << 31;
    }
  }
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const std::uint32_t finite = bits_of(rounded(planes[0].sums[lane] / kWholeWeight, precision)) |
                                 (~any_positive[lane] & numeric::kSignBit<float>);
    const float infinity = infinities[lane];
    results[lane] = infinity == 0          ? finite
                    : std::isnan(infinity) ? precision.nan
                                           : bits_of(infinity);
  }
}

/// `sum` has 8 fraction bits. The result is always a fraction of 16 bits.
std::uint32_t filtered_fraction(TexelFormat format, std::int32_t sum) {
  const bool is_signed = format.kind == ChannelKind::signed_integer;
  const std::uint32_t largest = is_signed ? 0x7fff : 0xffff;
  if (format.channel_bytes == 2) return fraction((sum + kWholeWeight / 2) >> 8, largest);
  // The hardware's ways to multiply by 32767 / (127 * 256) and by 65535 / (255 * 256).
  return fraction(sum + (is_signed ? (sum + (sum >> 12) * 16 + 64) >> 7 : (sum + 128) >> 8),
                  largest);
}

void filter_fractions(TexelFormat format, std::span<const Tap> taps, const Words* texels,
                      Words& results) {
  Lanes<std::int32_t> sums;
  numeric::clear_vectors(sums);
  for (std::size_t i = 0; i < taps.size(); ++i) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      sums[lane] += taps[i].weights[lane] * static_cast<std::int32_t>(texels[i][lane]);
    }
  }
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    results[lane] = filtered_fraction(format, sums[lane]);
  }
}

void filter_taps(Reading reading, TexelFormat format, std::span<const Tap> taps,
                 const Words* texels, Words& results) {
  if (reading == Reading::unsigned_fraction || reading == Reading::signed_fraction) {
    return filter_fractions(format, taps, texels, results);
  }
  if (reading == Reading::f32 && taps.size() == 1) {
    // At the centres of texels nothing is lost, but for denormals and the payloads of NaNs.
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      results[lane] = bits_of(numeric::with_gpu_nan(numeric::flushed(float_of(texels[0][lane]))));
    }
    return;
  }
  Texels values;
  Texels sizes;
  for (std::size_t i = 0; reading != Reading::f32 && i < taps.size(); ++i) {
    values[i] = sizes[i] = texels[i];
    to_values(reading, format, values[i]);
    if (reading != Reading::srgb) continue;
    // Every eight sRGB codes share the exponent of the last.
    for (std::uint32_t& code : sizes[i]) code |= 7;
    to_values(reading, format, sizes[i]);
  }
  const Words* floats = reading == Reading::f32 ? texels : values.data();
  filter_floats(taps, floats, reading == Reading::srgb ? sizes.data() : floats,
                reading == Reading::f32   ? kSingle
                : reading == Reading::f16 ? kHalf
                                          : kSrgb,
                results);
}

void filter_channel(const Descriptor& texture, unsigned channel, std::span<const Tap> taps,
                    const Words* texels, bool is_filtered, VectorIsa isa, Words& results) {
  const TexelFormat format = texture.image.format;
  const Reading reading = reading_of(texture, channel);
  if (is_filtered && reading != Reading::integer) {
    return numeric::run_with(isa,
                             [&](auto) { filter_taps(reading, format, taps, texels, results); });
  }
  results = texels[taps.size() - 1];
  for (std::size_t i = taps.size() - 1; i-- > 0;) {
    for (const unsigned lane : EachLane{taps[i].lanes}) results[lane] = texels[i][lane];
  }
  to_values(reading, format, results);
}

}  // namespace

void filter(const Descriptor& texture, unsigned channel, const Footprint& footprint,
            const Texels& texels, VectorIsa isa, Words& results) {
  filter_channel(texture, channel, {footprint.taps.data(), footprint.count}, texels.data(),
                 footprint.is_filtered, isa, results);
}

void filter_alone(const Descriptor& texture, unsigned channel, const Tap& tap, const Words& texel,
                  VectorIsa isa, Words& results) {
  filter_channel(texture, channel, {&tap, 1}, &texel, true, isa, results);
}

}  // namespace warpstep::textures
