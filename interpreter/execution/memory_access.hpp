// One warp instruction's access to one state space.
#pragma once

#include <cstdint>

#include "interpreter/base/ids.hpp"
#include "interpreter/base/lanes.hpp"
#include "interpreter/code/effects.hpp"
#include "ptx/types.hpp"

namespace warpstep {

enum class AccessKind : std::uint8_t { load, store, atomic };

enum class Order : std::uint8_t { weak, is_volatile, relaxed, acquire, release, acq_rel, seq_cst };

enum class Scope : std::uint8_t { block, cluster, gpu, system };

/// Which part of the GPU touches the memory on the lane's behalf.
enum class Agent : std::uint8_t {
  thread,
  texture,  // the texture unit reads texels or a descriptor
  surface,
  tensor_map,   // a tensor copy fetches its map
  async_copy,   // a cp.async, st.async or red.async that was issued earlier lands now
  bulk_copy,    // the same for a bulk or tensor copy
  tensor_core,  // wgmma or tcgen05 reads a matrix, and may go on until it is waited for
  mbarrier,     // an operation on an mbarrier object
  library,      // printf, assert and the device runtime read their arguments
};

/// Fits in an instruction's mode.
struct AccessMode {
  ptx::Space space = ptx::Space::generic;
  AccessKind kind = AccessKind::load;
  Order order = Order::weak;
  Scope scope = Scope::gpu;
  Agent agent = Agent::thread;
  /// A power of two that each address must be a multiple of.
  std::uint8_t alignment = 1;
  /// Bytes for each lane. For ld, st and atom, the data operands share them equally.
  std::uint16_t size = 0;

  [[nodiscard]] constexpr bool is_copy() const {
    return agent == Agent::async_copy || agent == Agent::bulk_copy;
  }
  [[nodiscard]] constexpr Proxy proxy() const {
    if (agent == Agent::bulk_copy || agent == Agent::tensor_core) return Proxy::async;
    if (agent == Agent::tensor_map) return Proxy::tensormap;
    if (agent == Agent::surface) return Proxy::surface;
    return agent == Agent::texture ? Proxy::texture : Proxy::generic;
  }
};

struct MemoryAccess {
  /// Its space is global, shared, local or param: a generic access is split by space, and constant
  /// variables are global allocations.
  AccessMode mode;
  /// An observer may take lanes out. Those neither fault nor write, and they read zeros.
  LaneMask lanes = 0;
  /// Lane n is at base + offsets[n] in that space. All 32 offsets can be read, and mean nothing for
  /// other lanes. Lanes that are too far apart for this come as separate accesses.
  Address base = 0;
  const std::uint32_t* offsets = nullptr;
  /// If set, offsets[n] is n * mode.size for each lane in `lanes`. They may be so without it.
  bool is_consecutive = false;
  /// For shared memory, the slot of the block that owns it.
  std::uint32_t block = 0;
  /// The lanes that observers have taken out.
  LaneMask withheld = 0;
  /// If set, this instruction's lanes lie as far apart in this warp of each of the launch's blocks.
  bool is_fixed = false;

  void withhold(LaneMask those) {
    withheld |= lanes & those;
    lanes &= ~those;
  }
  [[nodiscard]] Address address(unsigned lane) const { return base + offsets[lane]; }
};

}  // namespace warpstep
