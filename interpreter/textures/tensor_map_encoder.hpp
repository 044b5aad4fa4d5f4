// cuTensorMapEncodeTiled, Im2col and Im2colWide. They need no device, so they are all here.
#pragma once

#include <algorithm>
#include <optional>

#include "interpreter/textures/tensor_map.hpp"

namespace warpstep::textures {

/// The arguments that all the calls have, unchecked.
struct TensorArguments {
  unsigned type = 0;
  unsigned rank = 0;
  Address address = 0;
  const std::uint64_t* extents = nullptr;
  const std::uint64_t* strides = nullptr;
  const std::uint32_t* steps = nullptr;
  unsigned interleave = 0;
  unsigned swizzle = 0;
  unsigned l2_promotion = 0;
  unsigned fill = 0;
};

namespace encoder_detail {

constexpr bool within(std::uint64_t value, std::uint64_t least, std::uint64_t most) {
  return least <= value && value <= most;
}

constexpr bool has_known_choices(const TensorArguments& tensor) {
  return tensor.type <= static_cast<unsigned>(TensorType::padded_u6) &&
         within(tensor.rank, 1, kMaxTensorRank) && tensor.interleave <= 2 && tensor.swizzle <= 6 &&
         tensor.l2_promotion <= 3 &&
         tensor.fill <= (is_float(static_cast<TensorType>(tensor.type)) ? 1U : 0U);
}

/// All but the box.
constexpr std::optional<TensorMap> encode_tensor(const TensorArguments& tensor) {
  if (!has_known_choices(tensor) || tensor.extents == nullptr || tensor.steps == nullptr ||
      (tensor.rank > 1 && tensor.strides == nullptr)) {
    return std::nullopt;
  }
  TensorMap map{.address = tensor.address,
                .rank = static_cast<std::uint8_t>(tensor.rank),
                .type = static_cast<TensorType>(tensor.type),
                .interleave = static_cast<Interleave>(tensor.interleave),
                .swizzle = static_cast<Swizzle>(std::min(tensor.swizzle, 3U)),
                .fills_with_nan = tensor.fill != 0,
                .atom = static_cast<Atom>(std::max(tensor.swizzle, 3U) - 3)};
  bool valid = true;
  for (unsigned axis = 0; axis < map.rank; ++axis) {
    valid &= within(tensor.extents[axis], 1, std::uint64_t{1} << 32);
    valid &= within(tensor.steps[axis], 1, 8);
    map.last_index[axis] = static_cast<std::uint32_t>(tensor.extents[axis] - 1);
    map.steps[axis] = static_cast<std::uint8_t>(tensor.steps[axis]);
  }
  for (unsigned axis = 0; axis + 1 < map.rank; ++axis) map.strides[axis] = tensor.strides[axis];
  return valid ? std::optional(map) : std::nullopt;
}

}  // namespace encoder_detail

/// Empty where the driver returns CUDA_ERROR_INVALID_VALUE.
inline std::optional<TensorMap> encode_tiled(const TensorArguments& tensor,
                                             const std::uint32_t* box) {
  std::optional<TensorMap> map = encoder_detail::encode_tensor(tensor);
  if (!map || box == nullptr) return std::nullopt;
  for (unsigned axis = 0; axis < map->rank; ++axis) {
    if (!encoder_detail::within(box[axis], 1, 256)) return std::nullopt;
    map->box[axis] = static_cast<std::uint16_t>(box[axis]);
  }
  return map->is_valid() ? map : std::nullopt;
}

/// A wide kind has corners for W alone.
inline std::optional<TensorMap> encode_im2col(const TensorArguments& tensor, BoxKind kind,
                                              const int* lower_corner, const int* upper_corner,
                                              unsigned channels, unsigned pixels) {
  if (kind == BoxKind::im2col_wide128) pixels = 128;
  std::optional<TensorMap> map = encoder_detail::encode_tensor(tensor);
  if (!map || map->rank < 3 || lower_corner == nullptr || upper_corner == nullptr ||
      !encoder_detail::within(channels, 1, 256) || !encoder_detail::within(pixels, 1, 1024)) {
    return std::nullopt;
  }
  map->kind = kind;
  map->box = {static_cast<std::uint16_t>(channels), static_cast<std::uint16_t>(pixels)};
  // The spatial dimensions share 16 bits for each corner.
  const unsigned spatial = map->is_wide() ? 1 : map->rank - 2U;
  const int limit = 1 << (16 / spatial - 1);
  for (unsigned axis = 0; axis < spatial; ++axis) {
    const int lower = lower_corner[axis];
    const int upper = upper_corner[axis];
    if (lower < -limit || lower >= limit || upper < -limit || upper >= limit ||
        std::int64_t{map->last_index[axis + 1]} + upper < lower) {
      return std::nullopt;
    }
    map->lower_corner[axis] = static_cast<std::int16_t>(lower);
    map->upper_corner[axis] = static_cast<std::int16_t>(upper);
  }
  return map->is_valid() ? map : std::nullopt;
}

}  // namespace warpstep::textures
