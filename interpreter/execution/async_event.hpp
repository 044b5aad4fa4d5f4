// What observers hear of asynchronous operations and mbarriers.
#pragma once

#include <cstdint>

#include "interpreter/execution/memory_access.hpp"

namespace warpstep {

struct Instruction;

/// An asynchronous operation (a copy, a reduction, a store, or wgmma's reading of shared memory) is
/// issued by lanes of one warp, and lands later:
///
///   issue ... land_begin, its accesses, land_end, then `signal` or `retire`
///
/// The accesses have a copy's agent or the tensor core's, and may come while any warp of the
/// cluster runs. They belong to the issuer and its instruction, and their lane numbers are the
/// issuer's. They are ordered after what came before `issue`, and before only what follows a
/// `retire` of that lane or a `wait` on a signalled mbarrier.
struct AsyncEvent {
  enum class Kind : std::uint8_t {
    issue,
    land_begin,
    land_end,
    /// The running warp's `lanes` have waited for their share of the operation. A bulk copy may
    /// retire twice: first with `reads_only`.
    retire,
    /// The mbarrier's current phase takes on the share of `lanes` in the operation. It may come at
    /// once after land_end, or later, and the warp that runs need not be the issuer. With
    /// `order` release, it takes on what came before the operation too.
    signal,
    /// Nothing more will be heard of the operation.
    forget,

    // These are by one lane of the running warp.
    barrier_init,
    barrier_invalidate,
    arrive,        // releases into the current phase, unless the order is relaxed
    wait,          // a test succeeded: acquires the completed phases, unless the order is relaxed
    arrive_later,  // cp.async.mbarrier.arrive; the copies that are still under way will `signal`

    /// The mbarrier's current phase is complete. It follows the `arrive` or `signal` that ends it.
    phase_complete,
  };
  Kind kind = Kind::issue;
  LaneMask lanes = 0;

  /// Tells apart the operations of one block that are not yet forgotten.
  std::uint64_t operation = 0;
  WarpRef issuer;
  const Instruction* instruction = nullptr;
  bool reads_only = false;

  /// The slot of the block that holds the mbarrier, and its address in that block's shared memory.
  std::uint32_t barrier_block = 0;
  std::uint32_t barrier = 0;
  Order order = Order::acq_rel;
  Scope scope = Scope::block;
};

}  // namespace warpstep
