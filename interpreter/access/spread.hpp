// Finds all of an instruction's bytes at once, when they lie in one piece of memory.
#pragma once

#include <algorithm>
#include <limits>

#include "interpreter/access/addressing.hpp"
#include "interpreter/access/key_vectors.hpp"
#include "interpreter/access/speculative_memory.hpp"

namespace warpstep {

inline constexpr unsigned kLargestSpreadElement = 16;

/// Lane n has the aligned bytes at `bytes + offsets[n]`. Those of inactive lanes exist too.
struct Spread {
  std::byte* bytes = nullptr;
  const std::uint32_t* offsets = nullptr;
  /// The active lanes that observers left in. The others' results have been zeroed.
  LaneMask lanes = 0;
  /// Then offsets[n] is n times the size, for all 32.
  bool is_consecutive = false;
  /// How speculative memory treats the allocation. With AllocationUse::read, which all memory has
  /// for a block in its turn, the instruction may touch the bytes directly.
  AllocationUse use = AllocationUse::read;
  ptx::Space space = ptx::Space::global;
  /// Of `bytes`, as the instruction names it.
  Address address = 0;
};

/// Where a spread keeps its offsets.
struct alignas(64) SpreadRoom : Lanes<std::uint32_t> {};

/// Loading each value is quicker than taking it out of the vector that it was computed in.
template <class Values>
inline void keep_in_memory(Values& values) {
  asm("" : "+m"(values));
}

/// For lanes that observers took out of an access.
void zero_results(WarpContext& warp, const Instruction& in, LaneMask lanes);

/// Tells observers of an access at `base` in `space`, and returns the lanes that they left in.
[[gnu::always_inline]] inline LaneMask report_access(WarpContext& warp, const Instruction& in,
                                                     ptx::Space space, Address base,
                                                     const std::uint32_t* offsets,
                                                     bool is_consecutive, bool is_fixed = false) {
  // A read of the whole mode would have to wait for a write of one byte in it.
  static_assert(offsetof(AccessMode, space) == 0);
  const auto mode = std::bit_cast<std::uint64_t>(in.detail<AccessDetail>().mode);
  // It is cleared by vectors, which are slow where they straddle a page.
  alignas(32) MemoryAccess access{.lanes = warp.active,
                                  .base = base,
                                  .offsets = offsets,
                                  .is_consecutive = is_consecutive,
                                  .block = warp.block->slot};
  const std::uint64_t own = (mode & ~std::uint64_t{0xff}) | static_cast<std::uint8_t>(space);
  std::memcpy(static_cast<void*>(&access.mode), &own, sizeof own);
  access.is_fixed = is_fixed;
  for (Observer* observer : warp.environment->memory_observers) observer->on_access(warp, access);
  if (warp.environment->random_schedule != nullptr && space != ptx::Space::local)
    warp.allow_switch();
  if (access.lanes == warp.active) [[likely]]
    return access.lanes;
  zero_results(warp, in, warp.active & ~access.lanes);
  return warp.active & access.lanes;
}

/// The offsets of consecutive elements, by the logarithm of their size.
alignas(32) inline constexpr auto kSteps = [] {
  std::array<Lanes<std::uint32_t>, std::bit_width(kLargestSpreadElement)> steps{};
  for (unsigned shift = 0; shift < steps.size(); ++shift) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) steps[shift][lane] = lane << shift;
  }
  return steps;
}();

namespace spread_detail {

/// A piece of memory of at most 2 GiB. Its range has the instruction's own addresses.
struct MemoryPiece {
  MappedRange range;
  ptx::Space space = ptx::Space::global;
  AllocationUse use = AllocationUse::read;
};

/// For an address that the instruction's cache slot does not hold. Empty if there is no memory
/// there.
[[gnu::noinline]] MemoryPiece open_piece(WarpContext& warp, const Instruction& in, Address address,
                                         AllocationUse wanted);

/// The offsets of lanes that are in no pattern, from as near the range's start as the keys reach.
template <class Isa, AddressForm Form>
[[gnu::always_inline]] inline bool scatter(const Keys<Form>& keys, const MappedRange& range,
                                           unsigned shift, Spread& spread, SpreadRoom& room) {
  using Key = typename Keys<Form>::Key;
  const Address below_size = (Address{1} << shift) - 1;
  if (range.size <= below_size ||
      ((range.address | (is_indexed(Form) ? keys.start : 0)) & below_size) != 0)
    return false;
  auto least = static_cast<std::int64_t>(range.address - keys.start) >> keys.shift;
  auto span = static_cast<std::int64_t>(range.size - below_size - 1) >> keys.shift;
  if constexpr (sizeof(Key) == 4) {
    // A key that wraps round does not give the neighbouring address.
    const std::int64_t most = std::min<std::int64_t>(least + span, std::numeric_limits<Key>::max());
    if (is_indexed(Form)) least = std::max<std::int64_t>(least, std::numeric_limits<Key>::min());
    span = most - least;
  }
  spread.address = keys.start + (static_cast<Address>(least) << keys.shift);
  spread.offsets = room.data();
  return span >= 0 && measure_keys<Isa>(keys.row, spread.lanes, static_cast<Key>(least),
                                        static_cast<std::uint32_t>(span), below_size >> keys.shift,
                                        keys.shift, room.data());
}

}  // namespace spread_detail

/// Fills in the spread and tells observers of the access. If it returns false it has done neither,
/// and the access must take the general route. `address` is the first slot of the address, and
/// `shift` the logarithm of a lane's bytes.
template <class Isa, AddressForm Form>
[[gnu::always_inline]] inline bool locate(WarpContext& warp, const Instruction& in,
                                          const Slot* address, unsigned shift, AllocationUse wanted,
                                          Spread& spread, SpreadRoom& room) {
  using namespace spread_detail;
  const Keys<Form> keys(warp, in, address, shift);
  MemoryPiece piece{warp.ranges[in.cache_slot],
                    in.cache_slot == kSharedCacheSlot ? ptx::Space::shared : ptx::Space::global};
  const MappedRange& range = piece.range;
  spread.lanes = warp.active;
  if (const Address first = keys.address(lowest_lane(spread.lanes));
      first - range.address >= range.size) [[unlikely]] {
    piece = open_piece(warp, in, first, wanted);
  }
  spread.address = keys.address(0);
  spread.offsets = kSteps[shift].data();
  const std::uint64_t skip = spread.address - range.address;
  spread.is_consecutive =
      keys.address(kWarpSize - 1) - spread.address == (kWarpSize - 1) << shift &&
      skip < range.size && skip + (kWarpSize << shift) <= range.size &&
      spread.address % (1U << shift) == 0 && steps_by<Isa>(keys.row, 1U << (shift - keys.shift));
  if (!spread.is_consecutive && !scatter<Isa>(keys, range, shift, spread, room)) return false;
  spread.bytes = range.bytes + (spread.address - range.address);
  spread.space = piece.space;
  spread.use = piece.use;
  if (wanted == AllocationUse::read ? warp.reports_loads : warp.reports_writes) {
    const bool is_generic = in.mode<Addressing>().space == ptx::Space::generic;
    spread.lanes = report_access(warp, in, spread.space,
                                 spread.address - (is_generic ? window_of(spread.space) : 0),
                                 spread.offsets, spread.is_consecutive);
  }
  if (spread.space == ptx::Space::local) [[unlikely]] {
    const std::uint32_t stride = warp.warp->local_stride;
    for (unsigned lane = 0; lane < kWarpSize; lane += 8) {
      const auto eight = [&](const std::uint32_t* row) {
        return reinterpret_cast<const EightWords*>(row + lane);
      };
      *reinterpret_cast<EightWords*>(&room[lane]) =
          *eight(spread.offsets) + *eight(kSteps[0].data()) * stride;
    }
    spread.offsets = room.data();
    spread.is_consecutive = false;
  }
  return true;
}

/// The same for any form, out of line.
using Locator = bool (*)(WarpContext& warp, const Instruction& in, const Slot* address,
                         AllocationUse wanted, Spread& spread, SpreadRoom& room);
/// By whether the CPU has AVX2, and by AddressForm.
extern const std::array<std::array<Locator, 4>, 2> kLocators;

/// `Form` is known for the commonest accesses, which are worth a handler for each.
template <class Isa, AddressForm... Form>
[[gnu::always_inline]] inline bool locate_any(WarpContext& warp, const Instruction& in,
                                              const Slot* address, unsigned size,
                                              AllocationUse wanted, Spread& spread,
                                              SpreadRoom& room) {
  if constexpr (sizeof...(Form) == 1) {
    return locate<Isa, Form...>(warp, in, address, std::countr_zero(size), wanted, spread, room);
  }
  const auto form = static_cast<unsigned>(in.mode<Addressing>().form);
  return kLocators[Isa::kHasAvx2][form](warp, in, address, wanted, spread, room);
}

}  // namespace warpstep
