// The contents of a CUtensorMap, which CUDA leaves opaque. Enumerators have the values of their
// counterparts in the driver API.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "interpreter/base/ids.hpp"
#include "model/device_model.hpp"

namespace warpstep::textures {

// clang-format off
enum class TensorType : std::uint8_t {
  u8, u16, u32, s32, u64, s64, f16, f32, f64, bf16, f32_ftz, tf32, tf32_ftz,
};
// clang-format on

constexpr unsigned size_of(TensorType type) {
  constexpr std::array<std::uint8_t, 13> kSizes = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
  return kSizes[static_cast<unsigned>(type)];
}

enum class Interleave : std::uint8_t { none, bytes16, bytes32 };
enum class Swizzle : std::uint8_t { none, bytes32, bytes64, bytes128 };

/// Exchanges the 16-byte pieces of shared memory within rows of 32, 64 or 128 bytes.
constexpr std::uint32_t swizzled(std::uint32_t address, Swizzle swizzle) {
  const std::uint32_t pieces = (1U << static_cast<unsigned>(swizzle)) - 1;
  return address ^ ((address >> 7 & pieces) << 4);
}

inline constexpr unsigned kMaxTensorRank = 5;

/// Dimension 0 is the innermost.
struct TensorMap {
  static constexpr std::uint32_t kSignature = 0x616d7477;

  /// cuTensorMapReplaceAddress sets this; it must be a multiple of 16.
  Address address = 0;
  /// In bytes, of dimensions 1 and up.
  std::array<std::uint64_t, kMaxTensorRank - 1> strides{};
  /// Each extent less one, since 2^32 is allowed.
  std::array<std::uint32_t, kMaxTensorRank> last_index{};
  std::uint32_t signature = kSignature;
  /// For im2col, the channels of a pixel and then the pixels of a column.
  std::array<std::uint16_t, kMaxTensorRank> box{};
  /// For im2col, how far the box lies from each end of W, H and D.
  std::array<std::int16_t, 3> lower_corner{};
  std::array<std::int16_t, 3> upper_corner{};
  std::array<std::uint8_t, kMaxTensorRank> steps{};
  std::uint8_t rank = 0;
  TensorType type = TensorType::u8;
  Interleave interleave = Interleave::none;
  Swizzle swizzle = Swizzle::none;
  bool fills_with_nan = false;
  bool im2col = false;
  std::array<std::uint8_t, 31> unused{};

  /// Whether the encoder could have made it. Device code can edit a map, or use any bytes as one.
  [[nodiscard]] bool is_valid() const {
    const bool has_known_choices = type <= TensorType::tf32_ftz &&
                                   interleave <= Interleave::bytes32 &&
                                   swizzle <= Swizzle::bytes128;
    const unsigned least_rank = im2col || interleave != Interleave::none ? 3 : 1;
    return signature == kSignature && has_known_choices && rank >= least_rank &&
           rank <= kMaxTensorRank && has_valid_strides() && has_valid_box();
  }

 private:
  [[nodiscard]] constexpr bool has_valid_strides() const {
    const unsigned alignment = interleave == Interleave::bytes32 ? 32 : 16;
    bool valid = address % alignment == 0;
    for (unsigned axis = 0; axis < rank; ++axis) {
      const std::uint64_t stride = axis == 0 ? 0 : strides[axis - 1];
      valid &= stride % alignment == 0 && stride >> 40 == 0 && steps[axis] >= 1 && steps[axis] <= 8;
    }
    return valid;
  }

  [[nodiscard]] bool has_valid_box() const {
    // As measured on an H100, whose multiprocessor is the largest.
    static const std::uint64_t most_bytes = model::device_model().multiprocessor.shared_bytes;
    std::uint64_t bytes = size_of(type);
    for (unsigned axis = 0; axis < (im2col ? 2U : rank); ++axis) {
      if (box[axis] == 0 || box[axis] > (im2col && axis == 1 ? 1024 : 256)) return false;
      bytes *= im2col ? box[axis] : (box[axis] + steps[axis] - 1) / steps[axis];
    }
    const unsigned row = box[0] * size_of(type);
    const bool fits_swizzle = interleave != Interleave::none || swizzle == Swizzle::none ||
                              row <= 16U << static_cast<unsigned>(swizzle);
    return bytes <= most_bytes && row % 16 == 0 && fits_swizzle;
  }
};
static_assert(sizeof(TensorMap) == 128);

}  // namespace warpstep::textures
