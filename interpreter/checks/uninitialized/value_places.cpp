#include "interpreter/checks/uninitialized/value_places.hpp"

#include "interpreter/instructions/core/stack.hpp"

namespace warpstep::checks {

using ptx::Space;

Region* ValuePlaces::region_of(const ValuePlace& place, Address address) const {
  if (place.space == Space::global) return allocations_.global_at(address);
  return place.space == Space::shared ? shared_.region_at(place.warp.block, address) : nullptr;
}

WarpValues* ValuePlaces::warp_of(const ValuePlace& place) const {
  const auto [block, warp] = place.warp;
  const bool exists = block < shadow_.size() && warp < shadow_[block].warps.size();
  return exists ? &shadow_[block].warps[warp] : nullptr;
}

bool ValuePlaces::is_undefined(const ValuePlace& place, std::uint64_t byte) const {
  const Address address = place.address + byte;
  if (Region* region = region_of(place, address)) {
    region->catch_up(address - region->object->address, 1);
    return region->defined.undefined(address - region->object->address, 1) != 0;
  }
  const WarpValues* warp = warp_of(place);
  if (warp != nullptr && place.space == Space::local) {
    return address >= warp->local.size() || !has_lane(warp->local[address], place.lane);
  }
  if (warp == nullptr || place.space != Space::generic || byte >= sizeof(std::uint64_t))
    return false;
  const Taint* taint = warp->registers.find(place.reg, lane_bit(place.lane));
  return taint != nullptr && (undefined_bytes(*taint, place.lane, byte + 1) >> byte) != 0;
}

void ValuePlaces::define(const ValuePlace& place, std::uint64_t byte) {
  const Address address = place.address + byte;
  if (Region* region = region_of(place, address)) {
    return region->defined.define(address - region->object->address, 1);
  }
  WarpValues* warp = warp_of(place);
  if (warp != nullptr && place.space == Space::local && address < kLargestStack) {
    if (warp->local.size() <= address) warp->local.resize(address + 1);
    warp->local[address] |= lane_bit(place.lane);
  }
  if (warp == nullptr || place.space != Space::generic || byte >= sizeof(std::uint64_t)) return;
  const Taint* taint = warp->registers.find(place.reg, lane_bit(place.lane));
  if (taint == nullptr) return;
  const std::uint64_t left = taint->bits[place.lane] & ~(std::uint64_t{0xff} << 8 * byte);
  const Blame blame = taint->blames[place.lane];
  warp->registers.clear(place.reg, lane_bit(place.lane));
  if (left != 0) warp->registers.set(place.reg, place.lane, left, blame);
}

}  // namespace warpstep::checks
