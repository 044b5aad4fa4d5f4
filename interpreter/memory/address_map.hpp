// Where everything lies in the generic address space. The places are fixed, so that addresses
// repeat from run to run, and lie where neither Linux nor AddressSanitizer maps anything.
#pragma once

#include "interpreter/base/ids.hpp"
#include "ptx/types.hpp"

namespace warpstep {

inline constexpr std::uint64_t kArenaSize = std::uint64_t{1} << 42;
/// Device memory, which the program itself cannot read.
inline constexpr Address kDeviceArena = 0x2000'0000'0000;
/// Pinned and managed memory, which the program maps at the same address.
inline constexpr Address kHostArena = 0x2400'0000'0000;
/// Left free for the driver API's address reservations.
inline constexpr Address kReservationArena = 0x2800'0000'0000;

/// A generic address in a window is the window's base plus an address in that space.
inline constexpr std::uint64_t kWindowSize = std::uint64_t{1} << 32;
inline constexpr Address kSharedWindow = 0x2f00'0000'0000;
inline constexpr Address kLocalWindow = kSharedWindow + kWindowSize;
inline constexpr Address kParamWindow = kLocalWindow + kWindowSize;
/// Function addresses.
inline constexpr Address kCodeWindow = kParamWindow + kWindowSize;

/// Shared variables start here, as on an H100.
inline constexpr std::uint32_t kFirstSharedAddress = 1024;
/// From this bit up a shared address holds 0 for the block's own memory, or a tag that names a
/// block of its cluster.
inline constexpr unsigned kClusterRankShift = 24;

/// A tag's lowest bit is the rank's, as on a GPU: code clears it to reach the even block of a pair.
constexpr Address tag_of_rank(std::uint64_t rank) { return (rank + 2) << kClusterRankShift; }
constexpr Address tag_in(Address shared) {
  return shared >> kClusterRankShift << kClusterRankShift;
}
/// It may lie outside the cluster.
constexpr std::uint64_t rank_named_by(Address shared, std::uint32_t own_rank) {
  return tag_in(shared) == 0 ? own_rank : (shared >> kClusterRankShift) - 2;
}

constexpr bool in_arena(Address address, Address arena) { return address - arena < kArenaSize; }

/// Other global memory can be touched by the program's own threads too.
constexpr bool is_in_device_arena(Address address) { return in_arena(address, kDeviceArena); }

/// Global and constant addresses are generic ones already.
constexpr Address window_of(ptx::Space space) {
  switch (space) {
    case ptx::Space::shared:
      return kSharedWindow;
    case ptx::Space::local:
      return kLocalWindow;
    case ptx::Space::param:
      return kParamWindow;
    default:
      return 0;
  }
}

constexpr ptx::Space space_of(Address generic) {
  if (generic - kSharedWindow < kWindowSize) return ptx::Space::shared;
  if (generic - kLocalWindow < kWindowSize) return ptx::Space::local;
  if (generic - kParamWindow < kWindowSize) return ptx::Space::param;
  return ptx::Space::global;
}

}  // namespace warpstep
