#include "runtime_shim/client/memory.hpp"

#include <sys/mman.h>

#include <vector>

#include "interpreter/memory/address_map.hpp"
#include "runtime_shim/client/call_site.hpp"
#include "runtime_shim/client/context.hpp"
#include "runtime_shim/client/host_arena.hpp"
#include "runtime_shim/client/host_registration.hpp"
#include "runtime_shim/client/page_guard.hpp"
#include "runtime_shim/client/pool.hpp"
#include "runtime_shim/client/session.hpp"
#include "runtime_shim/client/visible_devices.hpp"

namespace warpstep::client {
namespace {

struct Memory {
  std::map<Address, Allocation> allocations;
  std::map<int, std::uint64_t> in_use;
  std::uint64_t count = 0;
  std::size_t host_visible = 0;
};

Memory& memory() { return immortal<Memory>(); }

wire::Range range_of(const Allocation& allocation) { return {allocation.address, allocation.size}; }

std::uint64_t device_bytes(const Allocation& allocation) {
  constexpr std::uint64_t kGranule = 512;
  if (allocation.is_host_visible() || allocation.owner == Allocation::Owner::mapping ||
      allocation.borrowed != 0) {
    return 0;
  }
  return round_up(allocation.size, kGranule);
}

wire::DeviceSet bit_of(int device) { return wire::DeviceSet{1} << device; }

void set_permissions(Allocation& allocation, wire::Permissions permissions) {
  const wire::DeviceSet absent = wire::kAllDevices << visible_device_count();
  permissions = {permissions.readers | absent, permissions.writers | absent};
  if (std::exchange(allocation.permissions, permissions) == permissions) return;
  service().tell(
      wire::Permit{range_of(allocation), permissions, allocation.kind == MemoryKind::graph});
}

/// Pools, graphs and mappings are opened to other devices by their own calls.
bool follows_peer_access(const Allocation& allocation) {
  return allocation.kind == MemoryKind::device && allocation.context != nullptr;
}

void set_first_permissions(Allocation& allocation) {
  if (allocation.owner == Allocation::Owner::mapping) return set_permissions(allocation, {0, 0});
  if (allocation.kind != MemoryKind::device && allocation.kind != MemoryKind::graph) return;
  // A debugger has modules loaded before the program has chosen its devices.
  if (visible_device_count() < 2) return;
  wire::DeviceSet devices = bit_of(allocation.device);
  if (follows_peer_access(allocation)) {
    devices |= bit_of(allocation.context->device);
    for (const Context* peer : allocation.context->state.visitors) devices |= bit_of(peer->device);
  }
  set_permissions(allocation, {devices, devices});
}

bool allows_any_device(const Allocation& allocation, wire::Misuse::Kind access) {
  if (allocation.owner != Allocation::Owner::mapping) return true;
  const auto [readers, writers] = allocation.permissions;
  const wire::DeviceSet allowed = access == wire::Misuse::Kind::read ? readers : writers;
  return allowed != wire::kAllDevices << visible_device_count();
}

}  // namespace

Allocation& allocate(Allocation wanted, Address alias_of) {
  if (wanted.is_host_visible() && wanted.address == 0) wanted.address = place_for_view(wanted.size);
  const wire::Allocated place = service().ask(
      wire::Allocate{wanted.size, wanted.address, alias_of, wanted.kind, wanted.device, call_site(),
                     wanted.allocated_by, wanted.borrowed});
  require(place.address != 0, wanted.borrowed != 0 ? Status::invalid_value : Status::out_of_memory);
  wanted.address = place.address;
  wanted.file_offset = place.file_offset;
  return record(std::move(wanted));
}

Allocation& allocate(std::uint64_t size, MemoryKind kind, Allocation::Owner owner) {
  Context& context = current_context();
  return allocate(
      {.size = size, .kind = kind, .owner = owner, .context = &context, .device = context.device});
}

Allocation& record(Allocation allocation) {
  if (allocation.is_host_visible()) {
    prepare_page_guards();
    if (allocation.kind != MemoryKind::registered) {
      map_view(pages_of(range_of(allocation)), page_of(allocation.file_offset));
    }
    ++memory().host_visible;
  }
  allocation.id = ++memory().count;
  memory().in_use[allocation.device] += device_bytes(allocation);
  if (allocation.pool != nullptr) allocation.pool->take(allocation.size);
  set_first_permissions(allocation);
  const Address address = allocation.address;
  return memory().allocations[address] = std::move(allocation);
}

void forget(Allocation& allocation) {
  if (allocation.is_host_visible()) {
    drop_page_guards(range_of(allocation));
    --memory().host_visible;
    if (allocation.kind == MemoryKind::registered) {
      stop_sharing(allocation);
    } else {
      const wire::Range pages = pages_of(range_of(allocation));
      munmap(pointer_to(pages.address), pages.size);
    }
  }
  if (allocation.pool != nullptr) allocation.pool->give_back(allocation.size);
  memory().in_use[allocation.device] -= device_bytes(allocation);
  memory().allocations.erase(Address{allocation.address});
}

void release(Allocation& allocation) {
  const Address address = allocation.address;
  const bool was_lent = allocation.is_lent;
  forget(allocation);
  if (!is_connected()) return;
  service().tell(wire::Free{address, call_site()});
  // Once the call has returned, no process may open the handle.
  if (was_lent) service().ask(wire::Flush{});
}

void free_allocations_of(const Context& context) {
  std::vector<Allocation*> doomed;
  for (auto& [address, allocation] : memory().allocations) {
    if (allocation.context == &context) doomed.push_back(&allocation);
  }
  for (Allocation* allocation : doomed) release(*allocation);
}

std::map<Address, Allocation>& allocations() { return memory().allocations; }

Allocation* allocation_at(Address address) {
  const auto above = allocations().upper_bound(address);
  if (above == allocations().begin()) return nullptr;
  Allocation& below = std::prev(above)->second;
  return address - below.address < below.size ? &below : nullptr;
}

bool overlaps_allocation(wire::Range range) {
  const auto next = allocations().lower_bound(range.address);
  return allocation_at(range.address) != nullptr ||
         (next != allocations().end() && next->first - range.address < range.size);
}

bool is_device_address(Address address) {
  return address >= kDeviceArena && address < kCodeWindow + kWindowSize;
}

void check_range(wire::Range range, wire::Misuse::Kind access) {
  // Virtual memory that is mapped side by side counts as one.
  for (Address at = range.address;;) {
    const Allocation* allocation = allocation_at(at);
    if (allocation == nullptr) misuse(access, range);
    if (!allows_any_device(*allocation, access)) {
      report_mistake("touches mapped memory in a way that no device has been allowed",
                     "Call cuMemSetAccess after cuMemMap.");
      refuse(Status::invalid_value);
    }
    at = allocation->address + allocation->size;
    if (range.size <= at - range.address) return;
    if (allocation->owner != Allocation::Owner::mapping) misuse(access, range);
  }
}

void misuse(wire::Misuse::Kind kind, wire::Range range) {
  service().tell(wire::Misuse{kind, range, call_site()});
  refuse(Status::invalid_value);
}

void permit(Allocation& allocation, int device, int access) {
  const auto with = [&](wire::DeviceSet devices, bool is_in) {
    return is_in ? devices | bit_of(device) : devices & ~bit_of(device);
  };
  set_permissions(allocation, {with(allocation.permissions.readers, access != kNoAccess),
                               with(allocation.permissions.writers, access == kReadWrite)});
}

int access_of(const Allocation& allocation, int device) {
  if ((allocation.permissions.writers & bit_of(device)) != 0) return kReadWrite;
  return (allocation.permissions.readers & bit_of(device)) != 0 ? kReadOnly : kNoAccess;
}

void update_peer_access(const Context& context) {
  for (auto& [address, allocation] : allocations()) {
    if (allocation.context == &context && follows_peer_access(allocation)) {
      set_first_permissions(allocation);
    }
  }
}

std::uint64_t bytes_in_use(int device) { return memory().in_use[device]; }

bool has_host_visible_memory() { return memory().host_visible != 0; }

OwnedMemory::~OwnedMemory() {
  if (Allocation* allocation = allocation_at(address_)) release(*allocation);
}

}  // namespace warpstep::client
