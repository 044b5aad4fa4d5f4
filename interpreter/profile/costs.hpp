// What one warp's access costs, by the rules that an H100's counters follow. It is all inline, so
// that the probes compile it for each vector ISA.
#pragma once

#include <algorithm>

#include "interpreter/access/key_vectors.hpp"
#include "interpreter/access/spread.hpp"
#include "interpreter/base/ids.hpp"

namespace warpstep::profile {

inline constexpr unsigned kSectorBytes = 32;
/// What shared memory's 32 banks of 4 bytes serve in one wavefront.
inline constexpr unsigned kWavefrontBytes = 128;

/// A word for each lane. It is written only in whole vectors, or reading those would have to wait.
struct Words {
  RowOfEights eights;

  [[nodiscard]] std::uint32_t operator[](unsigned lane) const {
    return reinterpret_cast<const std::uint32_t*>(eights)[lane];
  }
};

/// Calls `visit(index, bits)` for each eight lanes, with the bit of each lane.
template <class Visit>
void for_each_eight(Visit visit) {
#pragma GCC unroll 4
  for (std::size_t index = 0; index < 4; ++index)
    visit(index, *reinterpret_cast<const EightWords*>(&kLaneBits[8 * index]));
}

inline std::uint32_t union_of(const EightWords& words) {
  const auto pairs = reinterpret_cast<FourWides>(words);
  const std::uint64_t pair = pairs[0] | pairs[1] | pairs[2] | pairs[3];
  return static_cast<std::uint32_t>(pair | pair >> 32);
}

/// The low or the high halves.
template <unsigned Half>
Words halves_of(const Lanes<Address>& addresses) {
  const auto* fours = reinterpret_cast<const FourWides*>(addresses.data());
  Words words;
  for_each_eight([&](std::size_t i, const EightWords& /*bits*/) {
    take_halves<Half>(fours[2 * i], fours[2 * i + 1], words.eights[i]);
  });
  return words;
}

/// The values of `lanes`, and `filler` in the others.
inline Words filled(const Words& values, LaneMask lanes, std::uint32_t filler) {
  Words words;
  for_each_eight([&](std::size_t i, const EightWords& bits) {
    const auto counts = reinterpret_cast<EightWords>((bits & lanes) == bits);
    words.eights[i] = ((values.eights[i] ^ filler) & counts) ^ filler;
  });
  keep_in_memory(words);
  return words;
}

/// The lanes whose value no lower one of `lanes` has.
inline LaneMask first_of_each(const Words& all, LaneMask lanes) {
  const Words values = filled(all, lanes, all[lowest_lane(lanes)]);
  EightWords repeats = {};
  for_each_eight([&](std::size_t i, const EightWords& bits) {
    EightWords before = {};
    EightWords within = {};
#pragma GCC unroll 32
    for (unsigned lower = 0; lower < 8 * i + 7; ++lower) {
      const auto is_equal = reinterpret_cast<EightWords>(values.eights[i] == values[lower]);
      if (lower < 8 * i) before |= is_equal;
      if (lower >= 8 * i) within |= is_equal & (bits & ~(lane_bit(lower + 1) - 1));
    }
    repeats |= (before & bits) | within;
  });
  return (lanes & ~union_of(repeats)) | lane_bit(lowest_lane(lanes));
}

/// An aligned access of up to 32 bytes lies in one sector.
inline Words sectors_of(const Lanes<Address>& addresses) {
  const Words low = halves_of<0>(addresses);
  const Words high = halves_of<1>(addresses);
  Words sectors;
  for_each_eight([&](std::size_t i, const EightWords& /*bits*/) {
    // The last term keeps sectors apart that lie terabytes apart, as in different arenas.
    sectors.eights[i] =
        (low.eights[i] >> 5 | high.eights[i] << 27) + (high.eights[i] >> 5) * 0x9e37'79b1U;
  });
  return sectors;
}

inline unsigned count_sectors(const Words& sectors, LaneMask lanes) {
  // Where lanes are sorted, those of a sector are neighbours. The top bit says that they are not.
  constexpr LaneMask kTop = lane_bit(kWarpSize - 1);
  EightWords changes = {};
  for_each_eight([&](std::size_t i, const EightWords& bits) {
    const EightWords& own = sectors.eights[i];
    const std::uint32_t after = i < 3 ? sectors.eights[i + 1][0] : own[7];
    const EightWords next = {own[1], own[2], own[3], own[4], own[5], own[6], own[7], after};
    changes |= (reinterpret_cast<EightWords>(own != next) & bits) |
               (reinterpret_cast<EightWords>(own > next) & kTop);
  });
  const LaneMask found = union_of(changes);
  if ((found & kTop) != 0) return lane_count(first_of_each(sectors, lanes));
  // Any lane's carry runs up to the last lane of its sector.
  const LaneMask ends = found | kTop;
  return lane_count((((lanes & ~ends) + ~ends) | lanes) & ends);
}

/// How many of the lanes want each bank. Counting in memory would make them wait for each other.
inline Lanes<std::uint8_t> turns_at_banks(const Words& banks, LaneMask lanes) {
  using Bytes [[gnu::vector_size(kWarpSize)]] = std::uint8_t;
  constexpr Bytes kBanks = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                            16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
  const Words wanted = filled(banks, lanes, kWarpSize);
  Bytes turns = {};
#pragma GCC unroll 32
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    turns -= reinterpret_cast<Bytes>(kBanks == static_cast<std::uint8_t>(wanted[lane]));
  return std::bit_cast<Lanes<std::uint8_t>>(turns);
}

inline unsigned most_of(const std::uint8_t* turns, unsigned count) {
  std::uint8_t most = 0;
  for (unsigned bank = 0; bank < count; ++bank) most = std::max(most, turns[bank]);
  return most;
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
      : shift_(std::countr_zero(std::clamp(size, 4U, 16U))),
        banks_(kWavefrontBytes >> shift_),
        elements_(halves_of<0>(addresses)) {
    for_each_eight(
        [&](std::size_t i, const EightWords& /*bits*/) { elements_.eights[i] >>= shift_; });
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
    EightWords used = {};
    for_each_eight([&](std::size_t i, const EightWords& bits) {
      const auto first = static_cast<std::uint32_t>(8 * i) & -group_size;
      banks.eights[i] = first + (elements_.eights[i] & (banks_ - 1));
      elements.eights[i] = elements_.eights[i] ^ first << 27;
      used |= (reinterpret_cast<EightWords>((bits & lanes) == bits) & 1) << banks.eights[i];
    });
    const LaneMask busy = union_of(used);
    if (broadcasts && lane_count(busy) != lane_count(lanes)) lanes = first_of_each(elements, lanes);
    if (lane_count(busy) == lane_count(lanes)) return count_groups(lanes, group_size);
    const Lanes<std::uint8_t> turns = turns_at_banks(banks, lanes);
    if (group_size == kWarpSize) return most_of(turns.data(), kWarpSize);
    unsigned total = 0;
    for (unsigned first = 0; first < kWarpSize; first += group_size)
      total += most_of(&turns[first], group_size);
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
  Words elements_;
};

}  // namespace warpstep::profile
