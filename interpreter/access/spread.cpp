#include "interpreter/access/spread.hpp"

namespace warpstep {
namespace spread_detail {
namespace {

using ptx::Space;

/// The part of a range around an address that 32-bit offsets can cover.
MappedRange narrowed(MappedRange range, Address address) {
  constexpr std::uint64_t kReach = std::uint64_t{1} << 30;
  if (range.size <= 2 * kReach) return range;
  const std::uint64_t skip = (std::max(address - range.address, kReach) - kReach) / 256 * 256;
  return {range.address + skip, std::min(range.size - skip, 2 * kReach), range.bytes + skip};
}

}  // namespace

MemoryPiece open_piece(WarpContext& warp, const Instruction& in, Address address,
                       AllocationUse wanted) {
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
  MemoryPiece piece;
  if (SpeculativeMemory* speculative = warp.environment->speculative_memory) {
    const auto& [range, use] =
        speculative->open(in.cache_slot, address, in.detail<AccessDetail>().mode, wanted);
    piece = {narrowed(range, address), Space::global, use};
  } else {
    piece.range = narrowed(warp.environment->memory->mapped_range(address), address);
  }
  if (piece.use == AllocationUse::read && piece.range.address % kLargestSpreadElement == 0)
    warp.ranges[in.cache_slot] = piece.range;
  return piece;
}

}  // namespace spread_detail

void zero_results(WarpContext& warp, const Instruction& in, LaneMask lanes) {
  for (const unsigned lane : EachLane{lanes}) {
    for (const Register result : in.info->results()) warp.warp->set(result, lane, 0);
  }
}

namespace {

template <AddressForm Form>
bool locate_portably(WarpContext& warp, const Instruction& in, const Slot* address,
                     AllocationUse wanted, Spread& spread, SpreadRoom& room) {
  return locate<PortableRows, Form>(warp, in, address, in.mode<Addressing>().size_shift, wanted,
                                    spread, room);
}

template <AddressForm Form>
[[gnu::flatten]] WARPSTEP_AVX2 bool locate_with_avx2(WarpContext& warp, const Instruction& in,
                                                     const Slot* address, AllocationUse wanted,
                                                     Spread& spread, SpreadRoom& room) {
  return locate<Avx2Rows, Form>(warp, in, address, in.mode<Addressing>().size_shift, wanted, spread,
                                room);
}

}  // namespace

const std::array<std::array<Locator, 4>, 2> kLocators = {{
    {locate_portably<AddressForm::word>, locate_portably<AddressForm::wide>,
     locate_portably<AddressForm::signed_index>, locate_portably<AddressForm::unsigned_index>},
    {locate_with_avx2<AddressForm::word>, locate_with_avx2<AddressForm::wide>,
     locate_with_avx2<AddressForm::signed_index>, locate_with_avx2<AddressForm::unsigned_index>},
}};

}  // namespace warpstep
