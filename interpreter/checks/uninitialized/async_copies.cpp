#include "interpreter/checks/uninitialized/async_copies.hpp"

#include "interpreter/execution/async_event.hpp"

namespace warpstep::checks {

void AsyncCopies::on_async(const WarpContext& warp, const AsyncEvent& event) {
  using enum AsyncEvent::Kind;
  if (event.kind == issue) {
    BlockValues& block = shadow_[warp.block->slot];
    const std::vector<Taint>& stored = block.warps[warp.warp->index].stored;
    if (!stored.empty()) block.carried[event.operation] = stored;
  } else if (event.kind == land_begin) {
    const auto& carried = shadow_[event.issuer.block].carried;
    const auto found = carried.find(event.operation);
    carried_ = found != carried.end() ? &found->second : nullptr;
    issuer_ = event.issuer;
    doubtful_ = carried_ != nullptr ? event.lanes : 0;
    reports_.begin_instruction();
  } else if (event.kind == forget) {
    shadow_[event.issuer.block].carried.erase(event.operation);
  }
}

std::optional<AsyncCopies::UndefinedByte> AsyncCopies::byte_in(const Source& place,
                                                               unsigned byte) const {
  const Region& region = *place.region;
  if (byte >= place.size || region.defined.undefined(place.offset + byte, 1) == 0)
    return std::nullopt;
  UndefinedByte found{.address = region.object->address + place.offset + byte,
                      .space = region.object->space};
  if (found.space == ptx::Space::shared) {
    const Blame* earlier = shadow_[place.block].shared_blames.find(found.address, 0);
    if (earlier != nullptr) found.blame = *earlier;
  }
  return found;
}

std::optional<AsyncCopies::UndefinedByte> AsyncCopies::arriving_byte(unsigned lane, unsigned byte,
                                                                     unsigned size) const {
  if (!has_lane(doubtful_, lane)) return std::nullopt;
  if (carried_ == nullptr) return byte_in(sources_[lane], byte);
  const auto piece = static_cast<unsigned>(size / carried_->size());
  const Taint& taint = (*carried_)[byte / piece];
  if ((undefined_bytes(taint, lane, piece) >> byte % piece & 1) == 0) return std::nullopt;
  return UndefinedByte{taint.blames[lane]};
}

void AsyncCopies::land(const WarpContext& warp, const MemoryAccess& access, std::uint32_t site,
                       const Touch& touch, unsigned lane) {
  const Source to{touch.region, touch.pattern.offset(lane), touch.pattern.size, access.block};
  const bool reduces = access.mode.kind == AccessKind::atomic;
  const bool is_global = access.mode.space == ptx::Space::global;
  for (unsigned byte = 0; byte < to.size; ++byte) {
    std::optional<UndefinedByte> result = arriving_byte(lane, byte, to.size);
    if (!result && reduces) result = byte_in(to, byte);
    if (result && reduces) {
      if (!result->blame) {
        result->blame = Blame{site, thread_of(issuer_.warp, lane), access.mode.size,
                              result->address, result->space};
      }
      result->blame->computed = true;
    }
    if (result && result->blame && result->blame->computed && is_global) {
      reports_.report(warp, {site, issuer_, lane}, *result->blame, kStoredToGlobal);
      result.reset();
    }
    if (!touch.region->sees_all_writes) result.reset();
    touch.region->defined.assign(to.offset + byte, 1, result ? 1 : 0);
    if (!result || is_global) continue;
    Blames& blames = shadow_[access.block].shared_blames;
    const Address address = access.address(lane) + byte;
    result->blame ? blames.set(address, 0, *result->blame) : blames.erase(address, 0);
  }
}

void AsyncCopies::on_touch(const WarpContext& warp, const MemoryAccess& access, std::uint32_t site,
                           const Touch& touch) {
  if (touch.region == nullptr) return;
  DefinedBytes& defined = touch.region->defined;
  const AccessPattern& pattern = touch.pattern;
  const auto undefined_lanes = [&] {
    LaneMask lanes = 0;
    for (const unsigned lane : EachLane{defined.all() ? 0 : pattern.lanes}) {
      if (!defined.all(pattern.offset(lane), pattern.size)) lanes |= lane_bit(lane);
    }
    return lanes;
  };
  if (access.mode.kind == AccessKind::load) {
    const LaneMask lanes = undefined_lanes();
    doubtful_ = (doubtful_ & ~pattern.lanes) | lanes;
    for (const unsigned lane : EachLane{lanes}) {
      sources_[lane] = {touch.region, pattern.offset(lane), pattern.size, access.block};
    }
    return;
  }
  const LaneMask careful = (doubtful_ & pattern.lanes) |
                           (access.mode.kind == AccessKind::atomic ? undefined_lanes() : 0);
  for (const unsigned lane : EachLane{careful}) land(warp, access, site, touch, lane);
  doubtful_ &= ~pattern.lanes;
  AccessPattern rest = pattern;
  rest.lanes &= ~careful;
  defined.define(rest);
}

}  // namespace warpstep::checks
