#include "interpreter/instructions/core/spread.hpp"

#include <algorithm>
#include <limits>

#include "interpreter/instructions/lanewise.hpp"

namespace warpstep {
namespace {

using ptx::Space;
using Word = std::uint32_t;

/// How far from the first lane the others may be, in either direction.
constexpr std::uint64_t kReach = std::uint64_t{1} << 29;

/// The offsets of consecutive elements, by the logarithm of their size.
alignas(32) constexpr auto kSteps = [] {
  std::array<Lanes<Word>, std::bit_width(kLargestSpreadElement)> steps{};
  for (unsigned shift = 0; shift < steps.size(); ++shift) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) steps[shift][lane] = lane << shift;
  }
  return steps;
}();

/// A piece of memory. Its range has the instruction's own addresses, which may be generic.
struct Window {
  MappedRange range;
  Space space = Space::global;
  Use use = Use::read;
};

[[gnu::noinline]] MappedRange map_site(WarpContext& warp, unsigned site, Address address) {
  return warp.ranges[site] = warp.environment->memory->mapped_range(address);
}

Window window_at(WarpContext& warp, const Instruction& in, Address address, Use wanted) {
  const MappedRange& known = warp.ranges[in.site];
  if (address - known.address < known.size) [[likely]] {
    return {known, in.site == kSharedSite ? Space::shared : Space::global};
  }
  Space space = in.mode<Addressing>().space;
  Address start = 0;
  if (space == Space::generic) {
    space = space_of(address);
    start = window_of(space);
  }
  if (space == Space::shared) {
    return {{start, warp.block->shared.size(), warp.block->shared.data()}, space};
  }
  if (space == Space::local) {
    return {{start, warp.warp->local_stride, warp.warp->local.data()}, space};
  }
  if (space == Space::param) return {};
  Sandbox* sandbox = warp.environment->sandbox;
  if (sandbox == nullptr) return {map_site(warp, in.site, address)};
  const auto& [range, use] = sandbox->open(in.site, address, in.detail<AccessMode>(), wanted);
  if (use == Use::read) warp.ranges[in.site] = range;
  return {range, Space::global, use};
}

Word mask_for(LaneMask lanes, unsigned lane) { return (lanes & kLaneBits[lane]) != 0 ? ~0U : 0U; }

/// Writes how far each active lane's key lies above `least`, and 0 for the others. False if one
/// lies further than `span`, or is no multiple of `step` away.
template <class Key>
bool measure(const Key* __restrict keys, LaneMask lanes, Key least, Word span, Word step,
             unsigned shift, Word* __restrict offsets) {
  using Distance = std::make_unsigned_t<Key>;
  Word strays = 0;
  WARPSTEP_LANE_LOOP
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const Distance distance = static_cast<Distance>(keys[lane]) - static_cast<Distance>(least);
    const Word low = static_cast<Word>(distance) & mask_for(lanes, lane);
    if constexpr (sizeof(Key) == 8)
      strays |= static_cast<Word>(distance >> 32) & mask_for(lanes, lane);
    strays |= (low | ((span - low) & (1U << 31))) & ((step - 1) | 1U << 31);
    offsets[lane] = low << shift;
  }
  return strays == 0;
}

template <class Key>
bool steps_evenly(const Key* keys, LaneMask lanes, const Word* steps) {
  using Distance = std::make_unsigned_t<Key>;
  const unsigned first = lowest_lane(lanes);
  const Distance start = static_cast<Distance>(keys[first]) - steps[first];
  Word strays = 0;
  WARPSTEP_LANE_LOOP
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const Distance distance = static_cast<Distance>(keys[lane]) - start;
    Word stray = static_cast<Word>(distance) ^ steps[lane];
    if constexpr (sizeof(Key) == 8) stray |= static_cast<Word>(distance >> 32);
    strays |= stray & mask_for(lanes, lane);
  }
  return strays == 0;
}

[[gnu::noinline]] void zero_results(WarpContext& warp, const Instruction& in, LaneMask lanes) {
  for (const unsigned lane : EachLane{lanes}) {
    for (const Register result : in.info->results()) warp.warp->set(result, lane, 0);
  }
}

void report(WarpContext& warp, const Instruction& in, Space space, Address base, Spread& spread) {
  MemoryAccess access{.mode = in.detail<AccessMode>(),
                      .lanes = spread.lanes,
                      .base = base,
                      .offsets = spread.offsets,
                      .is_consecutive = spread.is_consecutive,
                      .block = warp.block->slot};
  if (access.mode.space == Space::generic) access.base -= window_of(space);
  access.mode.space = space;
  for (Observer* observer : warp.environment->memory_observers) observer->on_access(warp, access);
  if (space != Space::local && warp.environment->chance != nullptr) warp.allow_switch();
  if ((spread.lanes & ~access.lanes) != 0) zero_results(warp, in, spread.lanes & ~access.lanes);
  spread.lanes &= access.lanes;
}

/// Sets the offsets, and returns how far the first active lane lies above their base.
template <AddressForm Form>
std::optional<std::uint64_t> find_offsets(const Keys<Form>& keys, LaneMask lanes, unsigned shift,
                                          std::uint64_t below, std::uint64_t above,
                                          Spread& spread) {
  using Key = typename Keys<Form>::Key;
  const unsigned low = lowest_lane(lanes);
  const unsigned high = std::bit_width(lanes) - 1;
  const unsigned key_shift = keys.shift;
  spread.is_consecutive =
      keys.address(high) - keys.address(low) == (high - low) << shift && below >= low << shift &&
      above >= (kWarpSize - 1 - low) << shift &&
      (high == low || steps_evenly(keys.row, lanes, kSteps[shift - key_shift].data()));
  if (spread.is_consecutive) {
    spread.offsets = kSteps[shift].data();
    return low << shift;
  }
  const Key key = keys.row[low];
  const Word step = 1U << (shift - key_shift);
  below = std::min(below, kReach) >> key_shift;
  above = std::min(above, kReach) >> key_shift;
  if constexpr (sizeof(Key) == 4) {
    // A key that wraps round does not give the neighbouring address.
    below = std::min<std::uint64_t>(below, std::int64_t{key} - std::numeric_limits<Key>::min());
    above = std::min<std::uint64_t>(above, std::numeric_limits<Key>::max() - std::int64_t{key});
  }
  below &= ~std::uint64_t{step - 1};
  spread.offsets = spread.room.data();
  if (!measure(keys.row, lanes, static_cast<Key>(key - below), static_cast<Word>(below + above),
               step, key_shift, spread.room.data())) {
    return std::nullopt;
  }
  return below << key_shift;
}

template <AddressForm Form>
bool locate_in(WarpContext& warp, const Instruction& in, const Slot* address, Use wanted,
               Spread& spread) {
  const unsigned shift = in.mode<Addressing>().size_shift;
  const Keys<Form> keys(warp, in, address, shift);
  const Address first = keys.address(lowest_lane(warp.active));
  const Window window = window_at(warp, in, first, wanted);
  const std::uint64_t below = first - window.range.address;
  const std::uint64_t size = std::uint64_t{1} << shift;
  if (below >= window.range.size || window.range.size - below < size || first % size != 0) {
    return false;
  }
  const std::optional<std::uint64_t> lead =
      find_offsets(keys, warp.active, shift, below, window.range.size - below - size, spread);
  if (!lead) return false;
  spread.bytes = window.range.bytes + (below - *lead);
  spread.lanes = warp.active;
  spread.is_global = window.space == Space::global;
  spread.is_host_visible = spread.is_global && !is_in_device_arena(first);
  spread.use = window.use;
  if (wanted == Use::read ? warp.reports_loads : warp.reports_writes) {
    report(warp, in, window.space, first - *lead, spread);
  }
  if (window.space == Space::local) {
    const Word stride = warp.warp->local_stride;
    WARPSTEP_LANE_LOOP
    for (Word lane = 0; lane < kWarpSize; ++lane)
      spread.room[lane] = spread.offsets[lane] + lane * stride;
    spread.offsets = spread.room.data();
    spread.is_consecutive = false;
  }
  return true;
}

template <AddressForm Form>
[[gnu::flatten]] bool locate_portably(WarpContext& warp, const Instruction& in, const Slot* address,
                                      Use wanted, Spread& spread) {
  return locate_in<Form>(warp, in, address, wanted, spread);
}

template <AddressForm Form>
[[gnu::flatten]] WARPSTEP_AVX2 bool locate_with_avx2(WarpContext& warp, const Instruction& in,
                                                     const Slot* address, Use wanted,
                                                     Spread& spread) {
  return locate_in<Form>(warp, in, address, wanted, spread);
}

}  // namespace

const std::array<std::array<Locator, 4>, 2> kLocators = {{
    {locate_portably<AddressForm::word>, locate_portably<AddressForm::wide>,
     locate_portably<AddressForm::signed_index>, locate_portably<AddressForm::unsigned_index>},
    {locate_with_avx2<AddressForm::word>, locate_with_avx2<AddressForm::wide>,
     locate_with_avx2<AddressForm::signed_index>, locate_with_avx2<AddressForm::unsigned_index>},
}};

}  // namespace warpstep
