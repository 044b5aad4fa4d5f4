// The costs of cp.async, as Nsight Compute gives them for a line.
#include <tuple>

#include "interpreter/profile/requests.hpp"
#include "ptx/module.hpp"

namespace warpstep::profile {
namespace {

struct CopyMode {
  std::uint8_t size = 0;
  bool bypasses_cache = false;
};

template <class Key>
unsigned count_distinct(Lanes<Key>& keys, unsigned count) {
  std::sort(keys.begin(), keys.begin() + count);
  return static_cast<unsigned>(std::unique(keys.begin(), keys.begin() + count) - keys.begin());
}

/// A copy past the cache moves sectors, each to one sector of shared memory, and may swap the
/// halves on the way.
class SectorMoves {
 public:
  SectorMoves(const Lanes<Address>& to, const Lanes<Address>& from, LaneMask lanes) {
    for (const unsigned lane : EachLane{lanes}) {
      const Move move{to[lane] / kSectorBytes, from[lane] / kSectorBytes,
                      half_of(to[lane] ^ from[lane])};
      auto* const end = moves_.begin() + count_;
      const auto index = std::find(moves_.begin(), end, move) - moves_.begin();
      if (index == count_) moves_[count_++] = move;
      halves_[index] |= 1U << half_of(from[lane]);
    }
  }

  [[nodiscard]] unsigned sectors() const { return count_; }

  /// Those go together that join the same two lines of 128 bytes in the same way.
  [[nodiscard]] unsigned wavefronts() const {
    constexpr unsigned kInLine = kWavefrontBytes / kSectorBytes;
    Lanes<std::tuple<Address, Address, Address, unsigned, unsigned>> ways;
    for (unsigned index = 0; index < count_; ++index) {
      const auto [to, from, swaps] = moves_[index];
      ways[index] = {to / kInLine, from / kInLine, (to ^ from) % kInLine, swaps, halves_[index]};
    }
    return count_distinct(ways, count_);
  }

 private:
  using Move = std::tuple<Address, Address, unsigned>;

  static unsigned half_of(Address address) { return address / (kSectorBytes / 2) % 2; }

  Lanes<Move> moves_;
  Lanes<std::uint8_t> halves_{};
  unsigned count_ = 0;
};

/// Its sources are the copy's: the destination, the source, and what of that is read.
void count_copy(WarpContext& warp, const Instruction& in) {
  const auto mode = in.mode<CopyMode>();
  const bool may_ignore = in.info->operands[2].width == Width::predicate;
  Lanes<Address> to{};
  Lanes<Address> from{};
  LaneMask reading = 0;
  for (const unsigned lane : EachLane{warp.active}) {
    to[lane] = warp.get(in, 0, lane);
    from[lane] = warp.get(in, 1, lane);
    if ((warp.get(in, 2, lane) != 0) != may_ignore) reading |= lane_bit(lane);
  }
  const CostCounters counters(warp, in);
  if (reading != 0) {
    counters.add_global(mode.bypasses_cache ? SectorMoves(to, from, reading).sectors()
                                            : count_sectors(sectors_of(from), reading),
                        lane_count(reading) * mode.size);
  }
  // The cache has the same banks as shared memory.
  const auto turns = [&](const Lanes<Address>& addresses, LaneMask lanes) {
    return BankedAccess(addresses, mode.size).wavefronts(lanes, Banking::serial);
  };
  counters.add_shared(mode.bypasses_cache ? SectorMoves(to, from, warp.active).wavefronts()
                                          : std::max(turns(to, warp.active), turns(from, reading)),
                      lane_count(warp.active) * mode.size);
}

}  // namespace

Operation copy_probe(const Operation& access) {
  const auto size = static_cast<std::uint8_t>(access.origin.statement->operands[2].bits);
  return probe_of(access, straight<count_copy>, 3)
      .with_mode(CopyMode{size, has_modifier(access, "cg")});
}

}  // namespace warpstep::profile
