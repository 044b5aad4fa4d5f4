// What the bulk copies, the tensor copies, st.async and red.async have in common: where they go,
// and how they report that they are done.
#pragma once

#include "interpreter/instructions/async/payload.hpp"
#include "interpreter/instructions/decoder.hpp"

namespace warpstep::async {

/// A copy into shared memory signals an mbarrier; one into global memory joins a bulk group.
struct BulkForm {
  ptx::Space to = ptx::Space::shared;
  ptx::Space from = ptx::Space::global;
  /// The type of the mask of blocks, for a multicast.
  std::optional<ptx::Type> multicast;
  bool has_cache_hint = false;
  /// `.cta_group::2`: of each pair of blocks that a multicast reaches, one gets both signals.
  bool is_paired = false;
  /// Among the operation's operands. The mask of a multicast follows it.
  std::uint8_t barrier_operand = 0;

  [[nodiscard]] bool signals() const { return to == ptx::Space::shared; }
};

[[nodiscard]] BulkForm take_bulk_form(Decoder& decoder);

/// There are no caches to fill, so these have no effect.
void take_prefetch_hints(Decoder& decoder);

/// Adds the mbarrier, which is operand `barrier`, and the multicast mask, which comes after any
/// `skipped` further operands. Rejects the statement if it has any more than these and a hint.
void add_completion(Decoder& decoder, BulkForm& form, Values& sources, std::size_t barrier,
                    std::size_t skipped = 0);

/// The active lanes, less those that repeat the store of the lane before. CUTLASS has a whole warp
/// issue each store, and the same bytes to the same place are one write.
[[nodiscard]] LaneMask issuing_lanes(const WarpContext& warp, const Instruction& in,
                                     const BulkForm& form, bool reduces);

/// Issues one lane's copy, to every block that it goes to.
void send(WarpContext& warp, const Instruction& in, unsigned lane, const BulkForm& form,
          Payload payload);

}  // namespace warpstep::async
