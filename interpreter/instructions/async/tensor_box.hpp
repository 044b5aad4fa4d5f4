// Which bytes of a tensor go where in shared memory.
#pragma once

#include "interpreter/instructions/async/payload.hpp"
#include "interpreter/textures/tensor_map.hpp"

namespace warpstep::async {

using TensorIndex = std::array<std::int64_t, textures::kMaxTensorRank>;

struct BoxRequest {
  TensorIndex start{};
  /// For im2col: added to each pixel's place.
  TensorIndex offsets{};
  Address shared = 0;
  /// A load fills in what lies outside the tensor, and a store leaves it out.
  bool is_load = true;
};

/// The bytes from one index to the next in dimension 0.
[[nodiscard]] unsigned inner_stride(const textures::TensorMap& map);

/// The pieces of a tiled or an im2col box. The map must be valid.
[[nodiscard]] std::vector<Piece> pieces_of(const textures::TensorMap& map,
                                           const BoxRequest& request);

}  // namespace warpstep::async
