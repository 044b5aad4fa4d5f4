#include "runtime_shim/libraries/base/types.hpp"

#include <array>
#include <cstdio>
#include <cstring>

#include "interpreter/numeric/narrow_float.hpp"

namespace warpstep::libraries {
namespace {

template <class T>
struct Plain {
  using Bits = T;
  static double decode(T bits) { return static_cast<double>(bits); }
  static T encode(double value) { return static_cast<T>(value); }
};

template <class T, class Range = T>
struct Integer : Plain<T> {
  static T encode(double value) {
    using Limits = std::numeric_limits<Range>;
    if (value >= static_cast<double>(Limits::max())) return static_cast<T>(Limits::max());
    const double bounded = std::max(value, static_cast<double>(Limits::min()));
    return std::isnan(value) ? 0 : static_cast<T>(std::llrint(bounded));
  }
};

template <class T, numeric::Format format>
struct Narrow {
  using Bits = T;
  static double decode(T bits) { return numeric::widen(format, bits); }
  static T encode(double value) {
    const auto rounding = numeric::Rounding::nearest_even;
    return numeric::narrow(format, static_cast<float>(value), rounding, sizeof(T) == 1);
  }
};

/// `step` is the distance between the doubles.
struct Codec {
  Index size;
  void (*decode)(const std::byte* source, double* target, Index step, Index count);
  void (*encode)(const double* source, Index step, std::byte* target, Index count);
};

template <class Rule, class Bits = typename Rule::Bits>
constexpr Codec kCodec = {sizeof(Bits),
                          [](const std::byte* source, double* target, Index step, Index count) {
                            for (Index i = 0; i < count; ++i) {
                              Bits bits;
                              std::memcpy(&bits, source + i * sizeof bits, sizeof bits);
                              target[i * step] = Rule::decode(bits);
                            }
                          },
                          [](const double* source, Index step, std::byte* target, Index count) {
                            for (Index i = 0; i < count; ++i) {
                              const Bits bits = Rule::encode(source[i * step]);
                              std::memcpy(target + i * sizeof bits, &bits, sizeof bits);
                            }
                          }};

const Codec& codec_of(Type type) {
  switch (real_type(type)) {
    case Type::f32:
      return kCodec<Plain<float>>;
    case Type::f64:
      return kCodec<Plain<double>>;
    case Type::f16:
      return kCodec<Narrow<std::uint16_t, numeric::kF16>>;
    case Type::bf16:
      return kCodec<Narrow<std::uint16_t, numeric::kBf16>>;
    case Type::e4m3:
      return kCodec<Narrow<std::uint8_t, numeric::kE4m3>>;
    case Type::e5m2:
      return kCodec<Narrow<std::uint8_t, numeric::kE5m2>>;
    case Type::i8:
      return kCodec<Integer<std::int8_t>>;
    case Type::u8:
      return kCodec<Integer<std::uint8_t>>;
    case Type::i32:
      return kCodec<Integer<std::int32_t, std::int64_t>>;
    case Type::i64:
      return kCodec<Integer<std::int64_t>>;
    default:
      break;
  }
  std::array<char, 40> with{};
  (void)std::snprintf(with.data(), with.size(), "cudaDataType %d", static_cast<int>(type));
  unsupported(with.data());
}

}  // namespace

bool is_among(Type type, std::initializer_list<Type> types) {
  return std::find(types.begin(), types.end(), type) != types.end();
}

Type real_type(Type type) {
  switch (type) {
    case Type::c32:
      return Type::f32;
    case Type::c64:
      return Type::f64;
    case Type::c16:
      return Type::f16;
    case Type::complex_bf16:
      return Type::bf16;
    case Type::complex_i8:
      return Type::i8;
    default:
      return type;
  }
}

Index size_of(Type type) { return codec_of(type).size * (is_complex(type) ? 2 : 1); }

Type host_type(Type type) {
  const bool is_wide = is_among(real_type(type), {Type::f64, Type::i32, Type::i64});
  if (is_complex(type)) return is_wide ? Type::c64 : Type::c32;
  return is_wide ? Type::f64 : Type::f32;
}

void convert(Type from, const std::byte* source, Type to, std::byte* target, Index count) {
  constexpr Index kChunk = 256;
  const Index from_parts = is_complex(from) ? 2 : 1;
  const Index to_parts = is_complex(to) ? 2 : 1;
  const Index parts = std::max(from_parts, to_parts);
  const Codec& reader = codec_of(from);
  const Codec& writer = codec_of(to);
  std::array<double, 2 * kChunk> values{};
  for (Index done = 0; done < count; done += kChunk) {
    const Index size = std::min(kChunk, count - done);
    reader.decode(source + done * from_parts * reader.size, values.data(), parts / from_parts,
                  size * from_parts);
    writer.encode(values.data(), parts / to_parts, target + done * to_parts * writer.size,
                  size * to_parts);
  }
}

}  // namespace warpstep::libraries
