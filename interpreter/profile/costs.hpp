// What one warp's access costs, by the rules that an H100's counters follow. It is all inline, so
// that the probes compile it for each vector ISA.
#pragma once

#include <algorithm>

#include "interpreter/base/ids.hpp"
#include "interpreter/execution/row_operations.hpp"

namespace warpstep::profile {

inline constexpr unsigned kSectorBytes = 32;
/// What shared memory's 32 banks of 4 bytes serve in one wavefront.
inline constexpr unsigned kWavefrontBytes = 128;

using Words = Lanes<std::uint32_t>;

/// The lanes whose value no lower one of `lanes` has.
inline LaneMask first_of_each(Words values, LaneMask lanes) {
  const std::uint32_t filler = values[lowest_lane(lanes)];
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    values[lane] = (lanes & kLaneBits[lane]) != 0 ? values[lane] : filler;
  EightWords repeats = {};
#pragma GCC unroll 4
  for (unsigned first = 0; first < kWarpSize; first += 8) {
    const EightWords own = *reinterpret_cast<const EightWords*>(&values[first]);
    const EightWords bits = *reinterpret_cast<const EightWords*>(&kLaneBits[first]);
    EightWords seen = {};
#pragma GCC unroll 32
    for (unsigned lower = 0; lower < first + 7; ++lower) {
      const auto is_equal = reinterpret_cast<EightWords>(own == values[lower]);
      seen |= lower < first ? is_equal
                            : is_equal & reinterpret_cast<EightWords>(bits > lane_bit(lower));
    }
    repeats |= seen & bits;
  }
  LaneMask repeated = 0;
  for (unsigned index = 0; index < 8; ++index) repeated |= repeats[index];
  return (lanes & ~repeated) | lane_bit(lowest_lane(lanes));
}

/// An aligned access of up to 32 bytes lies in one sector.
inline unsigned count_sectors(const Lanes<Address>& addresses, LaneMask lanes) {
  Words sectors;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    // Arenas lie terabytes apart, and that product keeps their sectors apart in 32 bits too.
    sectors[lane] = static_cast<std::uint32_t>(addresses[lane] / kSectorBytes) +
                    static_cast<std::uint32_t>(addresses[lane] >> 37) * 0x9e37'79b1U;
  }
  return lane_count(first_of_each(sectors, lanes));
}

/// How the lanes of an access to shared memory share its banks.
enum class Banking : std::uint8_t {
  /// Lanes with one address go together.
  broadcast,
  /// The same; and where neighbours have one address, wide elements take half the wavefronts.
  pairing,
  /// Every lane takes a turn of its own.
  serial,
  /// The same, and each turn takes two wavefronts.
  compare_and_swap,
  /// An atomic that shared memory lacks, for which ptxas writes a loop of loads and swaps.
  swap_loop,
};

/// The warp is served in groups whose elements add up to a wavefront. Each group takes as many
/// wavefronts as its busiest bank has elements to serve.
class BankedAccess {
 public:
  BankedAccess(const Lanes<Address>& addresses, unsigned size)
      : shift_(std::countr_zero(std::clamp(size, 4U, 16U))), banks_(kWavefrontBytes >> shift_) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      elements_[lane] = static_cast<std::uint32_t>(addresses[lane]) >> shift_;
  }

  [[nodiscard]] unsigned wavefronts(LaneMask lanes, Banking banking) const {
    if (banking == Banking::swap_loop) return in_loop(lanes);
    const bool pairs = banking == Banking::pairing && is_paired(lanes);
    const unsigned turns = in_groups(lanes, pairs ? 2 * banks_ : banks_, banking < Banking::serial);
    return banking == Banking::compare_and_swap ? 2 * turns : turns;
  }

 private:
  [[nodiscard]] bool is_paired(LaneMask lanes) const {
    const auto agree_with = [&](unsigned distance) {
      return std::ranges::all_of(kLaneBits, [&](LaneMask bit) {
        const unsigned other = lowest_lane(bit) ^ distance;
        return (lanes & bit) == 0 || !has_lane(lanes, other) ||
               elements_[lowest_lane(bit)] == elements_[other];
      });
    };
    return banks_ < kWarpSize && (agree_with(1) || agree_with(2));
  }

  [[nodiscard]] static unsigned count_groups(LaneMask lanes, unsigned group_size) {
    unsigned groups = 0;
    for (unsigned first = 0; first < kWarpSize; first += group_size)
      groups += (lanes >> first & first_lanes(group_size)) != 0 ? 1 : 0;
    return groups;
  }

  [[nodiscard]] unsigned in_groups(LaneMask lanes, unsigned group_size, bool broadcasts) const {
    // Each group gets banks and addresses of its own, so that all are dealt with at once.
    Words banks;
    Words elements;
    LaneMask busy = 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const unsigned first = lane & -group_size;
      banks[lane] = first + (elements_[lane] & (banks_ - 1));
      elements[lane] = elements_[lane] ^ first << 27;
      busy |= (lanes >> lane & 1) << banks[lane];
    }
    if (broadcasts && lane_count(busy) != lane_count(lanes)) lanes = first_of_each(elements, lanes);
    if (lane_count(busy) == lane_count(lanes)) return count_groups(lanes, group_size);
    Lanes<std::uint8_t> turns{};
    for (const unsigned lane : EachLane{lanes}) ++turns[banks[lane]];
    unsigned total = 0;
    for (unsigned first = 0; first < kWarpSize; first += group_size) {
      std::uint8_t most = 0;
      for (unsigned bank = 0; bank < group_size; ++bank) most = std::max(most, turns[first + bank]);
      total += most;
    }
    return total;
  }

  /// In each round a group's lowest lane at each bank tries, and wins unless an earlier group's has
  /// just changed that element.
  [[nodiscard, gnu::noinline]] unsigned in_loop(LaneMask lanes) const {
    unsigned total = 0;
    while (lanes != 0) {
      total += wavefronts(lanes, Banking::pairing) + 2 * count_groups(lanes, banks_);
      LaneMask busy = 0;
      LaneMask trying = 0;
      for (const unsigned lane : EachLane{lanes}) {
        const LaneMask bank = lane_bit((lane & -banks_) + (elements_[lane] & (banks_ - 1)));
        trying |= (busy & bank) == 0 ? lane_bit(lane) : 0;
        busy |= bank;
      }
      lanes &= ~first_of_each(elements_, trying);
    }
    return total;
  }

  /// Elements of under a word count as the word.
  unsigned shift_;
  /// For elements of this size; also the lanes of a group.
  unsigned banks_;
  Words elements_{};
};

}  // namespace warpstep::profile
