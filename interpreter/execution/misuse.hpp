// Uses of mbarriers, the copy engine and the tensor cores that PTX leaves undefined. The unit's own
// state shows them, and the instruction goes on as on a GPU.
#pragma once

#include <optional>
#include <string_view>

#include "interpreter/execution/party.hpp"

namespace warpstep {

struct Misuse {
  /// `other` is given in brackets.
  enum class Kind : std::uint8_t {
    stack_may_overflow,  // no misuse for certain: a GPU's frames may be larger. It has no party
    mbarrier_uninitialized,
    mbarrier_invalidated,    // [the mbarrier.inval]
    mbarrier_overwritten,    // [the mbarrier.init]
    mbarrier_reinitialized,  // [the earlier mbarrier.init]
    mbarrier_written,        // [the mbarrier.init]; a checker finds this one, among all writes
    store_outlives_block,
    committed_store_outlives_block,  // in a kernel with tcgen05
    load_outlives_block,
    warpgroup_diverges,    // [what another warp ran in its place]
    warpgroup_lacks_warp,  // `number` is the warp that has ended, or never was
    warp_lacks_lanes,
    operand_overwritten,  // [the product]
    accumulator_touched,  // [the product]
    product_unfenced,     // [the access to its registers]
    first_product_unfenced,
    // For these, `number` is a column of tensor memory.
    tensor_unallocated,
    tensor_used_after_free,  // [the tcgen05.dealloc]
    tensor_free_of_unallocated,
    tensor_freed_twice,   // [the earlier tcgen05.dealloc]
    tensor_leaked,        // `number` counts the columns
    tensor_lane_foreign,  // `number` is the lane, in another warp's quarter
    tensor_lane_implied,  // the same, where it is in the first quarter or past the last
    tensor_lacks_lanes,
    tensor_operand_varies,
    collector_unfilled,  // `name` is the buffer's
  };
  Kind kind = Kind::mbarrier_uninitialized;
  Party party;
  std::optional<Party> other;
  /// The shared address of an mbarrier, or of a copy's first byte there.
  std::uint32_t number = 0;
  /// The PTX register concerned.
  std::string_view name;
};

/// Tells every observer, unless none follows the warps.
void report(WarpContext& warp, const Misuse& misuse);

}  // namespace warpstep
