#include "runtime_shim/service/reach.hpp"

#include <fmt/core.h>

#include "interpreter/device/device.hpp"
#include "interpreter/execution/environment.hpp"
#include "interpreter/execution/warp_context.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep::service {
namespace {

bool has(wire::DeviceSet devices, std::size_t ordinal) { return (devices >> ordinal & 1) != 0; }

std::string why_closed(const Allocation& allocation, int ordinal) {
  if (allocation.kind == MemoryKind::registered) return "memory that was registered as read-only";
  if (in_arena(allocation.address, kReservationArena)) {
    return fmt::format("a mapping for which cuMemSetAccess has not allowed device {} that",
                       ordinal);
  }
  return fmt::format("memory of device {}, from device {}, which has no peer access to it",
                     allocation.ordinal, ordinal);
}

}  // namespace

void Reach::count(const wire::Permit& permit, int step) {
  for (std::size_t ordinal = 0; ordinal < closed_.size(); ++ordinal) {
    if (!has(permit.permissions.writers, ordinal)) closed_[ordinal] += step;
  }
}

void Reach::erase(Permits::iterator permit) {
  count(permit->second, -1);
  permits_.erase(permit);
}

void Reach::permit(const wire::Permit& permit) {
  if (const auto old = permits_.find(permit.range.address); old != permits_.end()) erase(old);
  if (permit.permissions == wire::Permissions{}) return;
  permits_[permit.range.address] = permit;
  count(permit, 1);
}

bool Reach::allows(Address allocation, int ordinal, bool writes) const {
  const auto permit = permits_.find(allocation);
  if (permit == permits_.end()) return true;
  const auto [readers, writers] = permit->second.permissions;
  return has(writes ? writers : readers, static_cast<std::size_t>(ordinal));
}

void Reach::prepare(Device& device, int ordinal) {
  if (is_watching_ || closed_.at(static_cast<std::size_t>(ordinal)) == 0) return;
  is_watching_ = true;
  device.add_observer(*this);
}

void Reach::on_free(const Allocation& allocation, HostSite /*site*/, WarpContext* /*warp*/) {
  const auto permit = permits_.find(allocation.address);
  if (permit != permits_.end() && !permit->second.is_lasting) erase(permit);
}

void Reach::on_access(WarpContext& warp, MemoryAccess& access) {
  if (access.mode.space != ptx::Space::global) return;
  const int ordinal = warp.launch().kernel.module->ordinal;
  const bool is_load = access.mode.kind == AccessKind::load;
  wire::Range allowed;
  for (const unsigned lane : EachLane{access.lanes}) {
    const Address address = access.address(lane);
    if (allowed.holds(address)) continue;
    const auto above = permits_.upper_bound(address);
    if (above == permits_.begin()) continue;
    const auto& [range, permissions, is_lasting] = std::prev(above)->second;
    if (!range.holds(address)) continue;
    allowed = range;
    if (has(is_load ? permissions.readers : permissions.writers, std::size_t(ordinal))) continue;
    if (const Allocation* allocation = warp.environment->memory->find(address)) {
      warp.fault(Fault::Kind::illegal_address, lane,
                 fmt::format("{}-byte {} {}", access.mode.size, is_load ? "load from" : "store to",
                             why_closed(*allocation, ordinal)),
                 address);
    }
  }
}

}  // namespace warpstep::service
