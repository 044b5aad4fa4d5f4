// The 32 lanes of a warp, and sets of them.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace warpstep {

inline constexpr unsigned kWarpSize = 32;

/// Bit n stands for lane n.
using LaneMask = std::uint32_t;
inline constexpr LaneMask kAllLanes = ~LaneMask{0};

template <class T>
using Lanes = std::array<T, kWarpSize>;

constexpr LaneMask lane_bit(unsigned lane) { return LaneMask{1} << lane; }
constexpr bool has_lane(LaneMask mask, unsigned lane) { return (mask & lane_bit(lane)) != 0; }
constexpr unsigned lowest_lane(LaneMask mask) { return std::countr_zero(mask); }
/// There must be one.
constexpr unsigned highest_lane(LaneMask mask) { return (kWarpSize - 1) ^ __builtin_clz(mask); }
constexpr unsigned lane_count(LaneMask mask) { return std::popcount(mask); }
constexpr LaneMask first_lanes(unsigned count) {
  return count >= kWarpSize ? kAllLanes : lane_bit(count) - 1;
}

/// `for (unsigned lane : EachLane{mask})` visits the lanes in ascending order.
struct EachLane {
  LaneMask rest;

  [[nodiscard]] constexpr EachLane begin() const { return *this; }
  [[nodiscard]] static constexpr EachLane end() { return {0}; }
  constexpr unsigned operator*() const { return lowest_lane(rest); }
  constexpr void operator++() { rest &= rest - 1; }
  constexpr bool operator==(const EachLane&) const = default;
};

}  // namespace warpstep
