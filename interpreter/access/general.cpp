#include "interpreter/access/general.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "interpreter/access/speculative_memory.hpp"
#include "interpreter/execution/environment.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep {
namespace {

using ptx::Space;

/// Where an address leads: a space, and for shared memory the block that owns it.
struct Destination {
  Space space = Space::global;
  /// What to take off the address.
  Address base = 0;
  Block* owner = nullptr;

  friend bool operator==(const Destination&, const Destination&) = default;
};

Destination destination_of(const WarpContext& warp, Space space, Address address) {
  Destination to{space == Space::constant ? Space::global : space, 0, warp.block};
  if (space == Space::generic) {
    to.space = space_of(address);
    to.base = window_of(to.space);
  }
  if (const Address tag = tag_in(address - to.base); to.space == Space::shared && tag != 0) {
    const std::uint64_t rank = rank_named_by(tag, warp.block->cluster_rank);
    if (rank < warp.block->cluster.size()) {
      to.base += tag;
      to.owner = &warp.cluster_block(static_cast<std::uint32_t>(rank));
    }
  }
  return to;
}

/// Whether all lanes, active or not, agree in the bits that choose a destination.
bool all_alike(const Address* addresses) {
  Address differences = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) differences |= addresses[lane] ^ addresses[0];
  return differences >> kClusterRankShift == 0;
}

/// The lanes of an access that go to one destination, with their addresses in its space.
struct Part {
  AccessMode mode;
  LaneMask lanes;
  const Address* addresses;
};

/// Calls `visit(access, owner)` for the lanes that go to each destination.
template <class Visit>
void split_by_destination(WarpContext& warp, AccessMode mode, LaneMask lanes,
                          const Address* addresses, Visit visit) {
  const bool may_differ = (mode.space == Space::generic || mode.space == Space::shared) &&
                          !std::has_single_bit(lanes) && !all_alike(addresses);
  while (lanes != 0) {
    const Destination to = destination_of(warp, mode.space, addresses[lowest_lane(lanes)]);
    Part access{mode, lanes, addresses};
    access.mode.space = to.space;
    for (const unsigned lane : EachLane{may_differ ? lanes : 0}) {
      if (destination_of(warp, mode.space, addresses[lane]) != to) access.lanes &= ~lane_bit(lane);
    }
    lanes &= ~access.lanes;
    Lanes<Address> inner;
    if (to.base != 0) {
      for (unsigned lane = 0; lane < kWarpSize; ++lane) inner[lane] = addresses[lane] - to.base;
      access.addresses = inner.data();
    }
    visit(access, *to.owner);
  }
}

bool fits(const MappedRange& range, Address address, unsigned size) {
  const std::uint64_t skip = address - range.address;
  return skip < range.size && size <= range.size - skip;
}

/// Two ranges are remembered, since a texture and its descriptor, or two matrices, take turns.
MappedRange global_range(WarpContext& warp, Address address) {
  MappedRange& latest = warp.ranges[kGeneralCacheSlot];
  if (!fits(latest, address, 1)) std::swap(latest, warp.ranges.back());
  if (!fits(latest, address, 1)) latest = warp.environment->memory->mapped_range(address);
  return latest;
}

/// For a whole warp: false unless all lanes are aligned and inside the range.
bool resolve_at_once(const MappedRange& range, const Part& access, LanePointers& pointers) {
  if (access.lanes != kAllLanes || range.size < access.mode.size) return false;
  const std::uint64_t last = range.size - access.mode.size;
  const Address start = range.address;
  const auto bytes = reinterpret_cast<std::uintptr_t>(range.bytes);
  const Address* __restrict addresses = access.addresses;
  auto* __restrict places = reinterpret_cast<std::uintptr_t*>(pointers.data());
  std::uint64_t signs = 0;
  std::uint64_t bits = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const std::uint64_t skip = addresses[lane] - start;
    signs |= skip | (last - skip);
    bits |= addresses[lane];
    places[lane] = bytes + skip;
  }
  return signs >> 63 == 0 && (bits & (access.mode.alignment - 1U)) == 0;
}

MappedRange whole_space(WarpContext& warp, const Part& access, Block& owner) {
  const AccessMode mode = access.mode;
  if (mode.space == Space::global)
    return global_range(warp, access.addresses[lowest_lane(access.lanes)]);
  if (mode.space == Space::shared) return {0, owner.shared.size(), owner.shared.data()};
  if (mode.space == Space::local) return {0, warp.warp->local_stride, warp.warp->local.data()};
  if (mode.kind != AccessKind::load) return {};
  const std::vector<std::byte>& arguments = warp.launch().arguments;
  return {0, arguments.size(), const_cast<std::byte*>(arguments.data())};
}

[[noreturn]] void refuse(const WarpContext& warp, AccessMode mode, unsigned lane, Address address,
                         bool is_mapped) {
  constexpr std::array kVerbs = {"load from", "store to", "atomic on"};
  warp.fault(is_mapped ? Fault::Kind::misaligned_address : Fault::Kind::illegal_address, lane,
             fmt::format("{}-byte {} {} {} address {:#x}", mode.size,
                         kVerbs[static_cast<unsigned>(mode.kind)],
                         is_mapped ? "misaligned" : "illegal", ptx::name_of(mode.space), address),
             address + window_of(mode.space));
}

void resolve_speculatively(SpeculativeMemory& speculative, const Part& access,
                           LanePointers& pointers) {
  if (access.mode.kind == AccessKind::load) {
    const Address first = access.addresses[lowest_lane(access.lanes)];
    const auto& [range, use] =
        speculative.open(kGeneralCacheSlot, first, access.mode, AllocationUse::read);
    if (use == AllocationUse::read && resolve_at_once(range, access, pointers)) return;
  }
  for (const unsigned lane : EachLane{access.lanes}) {
    const Address address = access.addresses[lane];
    if ((address & (access.mode.alignment - 1U)) != 0) throw BatchAbandoned();
    pointers[lane] = speculative.bytes_for(address, access.mode);
  }
}

void resolve(WarpContext& warp, const Part& access, Block& owner, LanePointers& pointers) {
  const AccessMode mode = access.mode;
  if (mode.space == Space::global && warp.environment->speculative_memory != nullptr) {
    return resolve_speculatively(*warp.environment->speculative_memory, access, pointers);
  }
  MappedRange range = whole_space(warp, access, owner);
  if (mode.space != Space::local && resolve_at_once(range, access, pointers)) return;
  const std::uint64_t lane_stride = mode.space == Space::local ? warp.warp->local_stride : 0;
  for (const unsigned lane : EachLane{access.lanes}) {
    const Address address = access.addresses[lane];
    if (!fits(range, address, mode.size)) {
      if (mode.space == Space::global) range = global_range(warp, address);
      if (!fits(range, address, mode.size)) refuse(warp, mode, lane, address, false);
    }
    if ((address & (mode.alignment - 1U)) != 0) refuse(warp, mode, lane, address, true);
    pointers[lane] = range.bytes + (address - range.address) + lane * lane_stride;
  }
}

/// Returns the lanes that observers left in.
LaneMask report(WarpContext& warp, const Part& part, const Block& owner) {
  Lanes<std::uint32_t> offsets;
  std::copy_n(part.addresses, kWarpSize, offsets.begin());
  LaneMask kept = 0;
  for (LaneMask left = part.lanes; left != 0;) {
    const Address base = part.addresses[lowest_lane(left)] >> 32 << 32;
    LaneMask offered = 0;
    for (const unsigned lane : EachLane{left}) {
      offered |= part.addresses[lane] - offsets[lane] == base ? lane_bit(lane) : 0;
    }
    left &= ~offered;
    MemoryAccess access{part.mode, offered, base, offsets.data(), false, owner.slot};
    for (Observer* observer : warp.environment->memory_observers) observer->on_access(warp, access);
    kept |= access.lanes & offered;
  }
  if (part.mode.space == Space::global || part.mode.space == Space::shared) warp.allow_switch();
  return kept;
}

}  // namespace

LanePointers access_lanes(WarpContext& warp, AccessMode mode, LaneMask lanes,
                          const Address* addresses) {
  LanePointers pointers;
  LaneMask kept = lanes;
  if (warp.reports(mode.kind)) {
    kept = 0;
    split_by_destination(warp, mode, lanes, addresses, [&](const Part& part, Block& owner) {
      kept |= report(warp, part, owner);
    });
  }
  for (const unsigned lane : EachLane{lanes & ~kept}) {
    std::vector<std::byte>& zeros = warp.environment->void_bytes[lane];
    zeros.resize(UINT16_MAX);
    std::fill_n(zeros.begin(), mode.size, std::byte{0});
    pointers[lane] = zeros.data();
  }
  split_by_destination(warp, mode, kept, addresses, [&](const Part& part, Block& owner) {
    resolve(warp, part, owner, pointers);
    if (MemorySubstitute* other = warp.environment->substitute) [[unlikely]] {
      for (const unsigned lane : EachLane{part.lanes}) {
        pointers[lane] =
            other->substitute(part.mode, owner, lane, part.addresses[lane], pointers[lane]);
      }
    }
  });
  return pointers;
}

std::byte* access_lane(WarpContext& warp, AccessMode mode, unsigned lane, Address address) {
  Lanes<Address> addresses;
  addresses.fill(address);
  return access_lanes(warp, mode, lane_bit(lane), addresses.data())[lane];
}

std::optional<LanePointers> try_access_runs(WarpContext& warp, AccessMode mode, Address first,
                                            std::int64_t pitch, unsigned count) {
  if (warp.reports(mode.kind) || pitch < mode.size || space_of(first) == Space::local) {
    return std::nullopt;
  }
  Lanes<Address> addresses;
  for (Address& address : addresses) address = std::exchange(first, first + pitch);
  try {
    return access_lanes(warp, mode, first_lanes(count), addresses.data());
  } catch (const FaultRaised&) {
    return std::nullopt;
  }
}

bool can_access(WarpContext& warp, AccessMode mode, Address address) {
  if ((address & (mode.alignment - 1U)) != 0) return false;
  if (mode.space == Space::global) {
    return fits(warp.ranges[kGeneralCacheSlot], address, mode.size) ||
           fits(global_range(warp, address), address, mode.size);
  }
  const Destination to = destination_of(warp, Space::shared, address);
  return fits({0, to.owner->shared.size()}, address - to.base, mode.size);
}

void require_direct_memory(const WarpContext& warp) {
  if (warp.environment->speculative_memory != nullptr) throw BatchAbandoned();
}

}  // namespace warpstep
