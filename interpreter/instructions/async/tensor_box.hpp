// Which bytes of a tensor go where in shared memory.
#pragma once

#include "interpreter/instructions/async/payload.hpp"
#include "interpreter/textures/tensor_map.hpp"

namespace warpstep::async {

constexpr AccessMode map_access(ptx::Space space, AccessKind kind, Agent agent = Agent::thread) {
  return {.space = space,
          .kind = kind,
          .agent = agent,
          .alignment = 64,
          .size = sizeof(textures::TensorMap)};
}

using TensorIndex = std::array<std::int64_t, textures::kMaxTensorRank>;

struct BoxRequest {
  TensorIndex start{};
  /// For im2col: added to each pixel's place.
  TensorIndex offsets{};
  /// For wide im2col: the further pixels that follow each run.
  unsigned halo = 0;
  /// For gather4 and scatter4, in place of `start[1]`.
  std::optional<std::array<std::int64_t, 4>> rows;
  Address shared = 0;
  /// A load fills in what lies outside the tensor, and a store leaves it out.
  bool is_load = true;
};

/// The bits from one index to the next in dimension 0, in global memory.
[[nodiscard]] unsigned inner_bits(const textures::TensorMap& map);

/// The pieces of a box of any kind. The map must be valid.
[[nodiscard]] std::vector<Piece> pieces_of(const textures::TensorMap& map,
                                           const BoxRequest& request);

}  // namespace warpstep::async
