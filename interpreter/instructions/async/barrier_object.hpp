// The 64 bits of an mbarrier in shared memory, which are also the token that an arrival returns.
#pragma once

#include <bit>
#include <cstring>

#include "interpreter/execution/async_event.hpp"
#include "interpreter/execution/warp_context.hpp"

namespace warpstep::async {

struct BarrierState {
  static constexpr std::uint32_t kMaxCount = (1U << 20) - 1;

  std::uint64_t pending : 21;
  std::uint64_t expected : 21;
  /// The transaction count. It wraps round, since bytes may land before they are expected.
  std::uint64_t bytes_due : 21;
  std::uint64_t phase : 1;

  [[nodiscard]] static BarrierState at(const std::byte* bytes) {
    BarrierState state{};
    std::memcpy(&state, bytes, sizeof state);
    return state;
  }
  /// Negative once more have landed than were expected.
  [[nodiscard]] std::int64_t bytes_lacking() const {
    const auto due = static_cast<std::int64_t>(bytes_due);
    return due > kMaxCount ? due - 2 * (std::int64_t{kMaxCount} + 1) : due;
  }
  [[nodiscard]] std::uint64_t bits() const { return std::bit_cast<std::uint64_t>(*this); }
};

inline constexpr AccessMode kBarrierAccess{.space = ptx::Space::shared,
                                           .kind = AccessKind::atomic,
                                           .order = Order::relaxed,
                                           .scope = Scope::cluster,
                                           .agent = Agent::mbarrier,
                                           .alignment = 8,
                                           .size = 8};

/// A place in the shared memory of one block of the running warp's cluster.
struct SharedPlace {
  std::uint32_t rank = 0;
  std::uint32_t offset = 0;

  /// What a shared::cluster address means to the running warp.
  [[nodiscard]] static SharedPlace of(const WarpContext& warp, Address address);
  /// A shared::cluster address that means the same to every block.
  [[nodiscard]] Address address() const;
  [[nodiscard]] bool holds(const WarpContext& warp, std::uint64_t size) const;

  friend bool operator==(const SharedPlace&, const SharedPlace&) = default;
};

/// Faults if a generic address is not a shared one.
[[nodiscard]] Address shared_address(const WarpContext& warp, unsigned lane, ptx::Space space,
                                     Address address);

/// Tells observers of an event at an mbarrier.
void announce(WarpContext& warp, SharedPlace barrier, AsyncEvent event);

/// Stores the state, having moved it on to its next phase if nothing is outstanding.
void settle(WarpContext& warp, SharedPlace barrier, std::byte* bytes, BarrierState state);

}  // namespace warpstep::async
