#include "interpreter/instructions/async/barrier_object.hpp"

#include <fmt/core.h>

#include "interpreter/instructions/async/barrier_ledger.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep::async {

SharedPlace SharedPlace::of(const WarpContext& warp, Address address) {
  return {static_cast<std::uint32_t>(rank_named_by(address, warp.block->cluster_rank)),
          static_cast<std::uint32_t>(address - tag_in(address))};
}

Address SharedPlace::address() const { return tag_of_rank(rank) | offset; }

bool SharedPlace::holds(const WarpContext& warp, std::uint64_t size) const {
  return rank < warp.block->cluster.size() &&
         offset + size <= warp.cluster_block(rank).shared.size();
}

Address shared_address(const WarpContext& warp, unsigned lane, ptx::Space space, Address address) {
  if (space == ptx::Space::generic && space_of(address) != ptx::Space::shared) {
    warp.fault(Fault::Kind::illegal_address, lane,
               fmt::format("address {:#x} must be in shared memory", address), address);
  }
  return address % kWindowSize;
}

void announce(WarpContext& warp, SharedPlace barrier, AsyncEvent event) {
  if (!warp.reports_sync || !barrier.holds(warp, sizeof(BarrierState))) return;
  event.barrier_block = warp.cluster_block(barrier.rank).slot;
  event.barrier = barrier.offset;
  warp.notify(event);
}

void settle(WarpContext& warp, SharedPlace barrier, std::byte* bytes, BarrierState state) {
  const bool completes = state.pending == 0 && state.bytes_due == 0;
  if (completes) {
    state.pending = state.expected;
    state.phase ^= 1U;
  }
  std::memcpy(bytes, &state, sizeof state);
  if (BarrierRecord* record = record_of(warp, barrier, bytes)) {
    record->state = state;
    if (completes) record->begin_next_phase();
  }
  if (completes) announce(warp, barrier, {.kind = AsyncEvent::Kind::phase_complete});
}

}  // namespace warpstep::async
