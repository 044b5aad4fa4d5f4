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
  // Sixteen of the last two take 16 bytes of shared memory, and 8 or 12 of global memory.
  u4, padded_u4, padded_u6,
};
// clang-format on

/// In global memory.
constexpr unsigned bits_in(TensorType type) {
  constexpr std::array<std::uint8_t, 16> kBits = {8,  16, 32, 32, 64, 64, 16, 32,
                                                  64, 16, 32, 32, 32, 4,  4,  6};
  return kBits[static_cast<unsigned>(type)];
}
constexpr bool is_padded(TensorType type) { return type >= TensorType::padded_u4; }
constexpr unsigned shared_bits_in(TensorType type) { return is_padded(type) ? 8 : bits_in(type); }
constexpr bool is_float(TensorType type) {
  return type >= TensorType::f16 && type < TensorType::u4;
}

enum class Interleave : std::uint8_t { none, bytes16, bytes32 };
/// These two are numbered as in PTX. The driver API has one list for both.
enum class Swizzle : std::uint8_t { none, bytes32, bytes64, bytes128, bytes96 };
/// The pieces that a swizzle of 128 bytes keeps whole, or with `flipped` exchanges the halves of.
enum class Atom : std::uint8_t { bytes16, bytes32, bytes32_flipped, bytes64 };

constexpr unsigned row_bytes(Swizzle swizzle) {
  return swizzle == Swizzle::bytes96 ? 96 : 16U << static_cast<unsigned>(swizzle);
}

/// Exchanges the pieces of shared memory within rows of 32, 64 or 128 bytes.
constexpr std::uint32_t swizzled(std::uint32_t address, Swizzle swizzle,
                                 Atom atom = Atom::bytes16) {
  const std::uint32_t line = address >> 7;
  if (atom == Atom::bytes64) return address ^ (line & 1) << 6;
  if (atom == Atom::bytes32) return address ^ (line & 3) << 5;
  if (atom == Atom::bytes32_flipped) return address ^ (line & 3) << 5 ^ (line & 1) << 3;
  const std::uint32_t pieces = swizzle == Swizzle::bytes96 ? 2 : row_bytes(swizzle) / 16;
  return address ^ (line & (pieces - 1)) << 4;
}

/// How a box is gathered. The wide forms of im2col run along W alone.
enum class BoxKind : std::uint8_t { tiled, im2col, im2col_wide, im2col_wide128 };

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
  BoxKind kind = BoxKind::tiled;
  Atom atom = Atom::bytes16;
  /// Its allocation class, which changes nothing that a copy does.
  bool is_large = false;
  std::array<std::uint8_t, 29> unused{};

  [[nodiscard]] constexpr bool is_im2col() const { return kind != BoxKind::tiled; }
  [[nodiscard]] constexpr bool is_wide() const { return kind >= BoxKind::im2col_wide; }
  /// Whether it uses anything that came with sm_100.
  [[nodiscard]] constexpr bool needs_blackwell() const {
    return type >= TensorType::u4 || swizzle == Swizzle::bytes96 || atom != Atom::bytes16 ||
           is_wide();
  }

  /// Whether the encoder could have made it. Device code can edit a map, or use any bytes as one.
  [[nodiscard]] bool is_valid() const {
    const bool has_known_choices =
        type <= TensorType::padded_u6 && interleave <= Interleave::bytes32 &&
        swizzle <= Swizzle::bytes96 && atom <= Atom::bytes64 && kind <= BoxKind::im2col_wide128;
    const unsigned least_rank = is_im2col() || interleave != Interleave::none ? 3 : 1;
    return signature == kSignature && has_known_choices && rank >= least_rank &&
           rank <= kMaxTensorRank && has_valid_strides() && has_valid_box() && has_valid_layout();
  }

 private:
  [[nodiscard]] constexpr bool has_valid_strides() const {
    const unsigned alignment = interleave == Interleave::bytes32 || is_padded(type) ? 32 : 16;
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
    const bool im2col = is_im2col();
    std::uint64_t bits = shared_bits_in(type);
    for (unsigned axis = 0; axis < (im2col ? 2U : rank); ++axis) {
      if (box[axis] == 0 || box[axis] > (im2col && axis == 1 ? 1024 : 256)) return false;
      bits *= im2col ? box[axis] : (box[axis] + steps[axis] - 1) / steps[axis];
    }
    const unsigned row_bits = box[0] * shared_bits_in(type);
    const bool fits_swizzle = interleave != Interleave::none || swizzle == Swizzle::none ||
                              row_bits <= 8 * row_bytes(swizzle);
    return bits <= 8 * most_bytes && row_bits % 128 == 0 && fits_swizzle;
  }

  [[nodiscard]] constexpr bool has_valid_layout() const {
    if (atom != Atom::bytes16 && swizzle != Swizzle::bytes128) return false;
    const bool is_interleaved = interleave != Interleave::none;
    if (is_interleaved && (is_wide() || swizzle == Swizzle::bytes96)) return false;
    if (is_wide() && swizzle < Swizzle::bytes64) return false;
    if (type < TensorType::u4) return true;
    const std::uint64_t extent = last_index[0] + std::uint64_t{1};
    if (!is_padded(type)) return !fills_with_nan && extent % 2 == 0;
    return !fills_with_nan && extent % 128 == 0 && box[0] == 128 &&
           (swizzle == Swizzle::none || swizzle == Swizzle::bytes128) &&
           atom != Atom::bytes32_flipped && !(is_interleaved && type == TensorType::padded_u6);
  }
};
static_assert(sizeof(TensorMap) == 128);

}  // namespace warpstep::textures
