// What an asynchronous copy moves, and the moving itself.
#pragma once

#include <optional>
#include <vector>

#include "interpreter/execution/warp_context.hpp"
#include "interpreter/instructions/core/atomic_operations.hpp"

namespace warpstep::async {

/// Consecutive bytes. Those past `source_size` come from no source, and are filled in.
struct Piece {
  Address to = 0;
  Address from = 0;
  std::uint16_t size = 0;
  std::uint16_t source_size = 0;
  std::uint8_t lane = 0;
};

/// Combines each element with the one that is there, instead of replacing it.
struct Reduction {
  AtomicFunction combine = nullptr;
  std::uint8_t element_size = 0;
  /// Whether floats are treated as atom.global treats them.
  bool as_global = true;
};

struct Payload {
  /// Global or shared.
  ptx::Space to_space = ptx::Space::shared;
  ptx::Space from_space = ptx::Space::global;
  Agent agent = Agent::async_copy;
  std::uint8_t alignment = 16;
  std::uint16_t filler = 0;
  bool rounds_to_tf32 = false;
  /// Each piece takes the low six bits of its source's bytes.
  bool packs_six_bits = false;
  /// Of its accesses, unless it reduces.
  Order order = Order::weak;
  Scope scope = Scope::gpu;
  /// Bytes that it leaves alone, but that its mbarrier counts.
  std::uint8_t ignored_bytes = 0;
  std::optional<Reduction> reduction;
  std::vector<Piece> pieces;
  /// If there are any, pieces take their bytes from here and not from memory.
  std::vector<std::byte> values;

  [[nodiscard]] std::uint64_t bytes() const;
};

/// For an instruction that starts a copy. Its first sources say where, and how many bytes.
constexpr Effects copy_effects(Proxy proxy, std::size_t addresses) {
  return Effects::action(UndefinedBits::carried)
      .touching(MemoryUse::any, proxy)
      .synchronizing(Sync::async)
      .with_roles(addresses);
}

/// Whether delivering it now, for the running warp, would raise no fault.
[[nodiscard]] bool is_deliverable(WarpContext& warp, const Payload& payload);

/// Moves the pieces of `lanes`. Their shared addresses are those of the block with rank `issuer`.
void deliver(WarpContext& warp, const Payload& payload, LaneMask lanes, std::uint32_t issuer);

}  // namespace warpstep::async
