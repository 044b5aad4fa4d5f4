#include "interpreter/checks/shadow/allocations.hpp"

#include <utility>

#include "interpreter/device/device.hpp"
#include "ptx/demangle.hpp"

namespace warpstep::checks {
namespace {

/// A use of older ones is still found, as an access out of bounds.
constexpr std::size_t kMostFreedObjects = std::size_t{1} << 16;
constexpr std::uint64_t kLeastNearDistance = std::uint64_t{1} << 20;

bool starts_undefined(MemoryKind kind) {
  return kind == MemoryKind::device || kind == MemoryKind::array || kind == MemoryKind::heap;
}

template <class Map>
void find_nearer(const Map& objects, Address address, const Object*& nearest) {
  const auto consider = [&](const Object& object) {
    const std::uint64_t distance = object.distance_to(address);
    if (object.kind != MemoryKind::internal &&
        distance <= std::max(kLeastNearDistance, object.size) &&
        (nearest == nullptr || distance < nearest->distance_to(address))) {
      nearest = &object;
    }
  };
  const auto above = objects.upper_bound(address);
  if (above != objects.begin()) consider(std::prev(above)->second.object);
  if (above != objects.end()) consider(above->second.object);
}

template <class Map>
auto* entry_holding(Map& objects, Address address) {
  auto found = objects.upper_bound(address);
  const bool holds = found != objects.begin() && (--found)->second.object.holds(address, 1);
  return holds ? &found->second : nullptr;
}

}  // namespace

Region& Allocations::add(const Allocation& allocation, const Caller& caller) {
  while (const FreedObject* earlier = freed_at(allocation.address)) {
    freed_.erase(earlier->object.address);
  }
  Global& global = globals_[allocation.address];
  global.object = {.address = allocation.address,
                   .size = allocation.size,
                   .kind = allocation.kind,
                   .name = ptx::short_name(allocation.name),
                   .allocated = caller};
  global.object.buffer_at = [this](Address address) -> const Object* {
    const Pools::Part* part = pools_.at(address, running_).part;
    return part != nullptr && !part->is_heap ? &part->object : nullptr;
  };
  Region& region = global.region;
  region.object = &global.object;
  region.bytes = allocation.bytes;
  region.sees_all_writes = !global.object.is_host_visible();
  // Registered memory and __managed__ variables come with their values.
  const bool is_fresh = allocation.kind != MemoryKind::registered && allocation.name.empty();
  region.other_writer = !region.sees_all_writes && is_fresh ? host_pages_.get() : nullptr;
  region.defined.reset(allocation.size,
                       region.other_writer == nullptr && !starts_undefined(allocation.kind));
  region.history.reset();
  region.pending.reset();
  return region;
}

void Allocations::describe_variables(const LinkedModule& module) {
  for (const Unit& unit : module.units) {
    for (std::size_t index = 0; index < unit.variable_addresses.size(); ++index) {
      const auto found = globals_.find(unit.variable_addresses[index]);
      const ptx::Variable& variable = unit.ptx->variables[index];
      if (found == globals_.end()) continue;
      if (variable.size == ptx::size_of(variable.type)) found->second.object.dimensions.clear();
      found->second.is_excused = true;
    }
  }
}

void Allocations::remove(Address address, const Caller& caller) {
  const auto found = globals_.find(address);
  if (found == globals_.end()) return;
  pools_.forget(address, found->second.object.size);
  // Registered pages are the program's again, and not freed.
  if (found->second.object.kind != MemoryKind::registered) {
    freed_[address] = {std::move(found->second.object), caller};
    freed_order_.push_back(address);
  }
  globals_.erase(found);
  ++generation_;
  if (freed_order_.size() > kMostFreedObjects) {
    freed_.erase(freed_order_.front());
    freed_order_.pop_front();
  }
}

Region* Allocations::global_at(Address address) {
  Global* global = entry_holding(globals_, address);
  return global != nullptr ? &global->region : nullptr;
}

const FreedObject* Allocations::freed_at(Address address, WorkId work) const {
  if (const FreedObject* buffer = pools_.at(address, work).freed) return buffer;
  return entry_holding(freed_, address);
}

const Object* Allocations::nearest_global(Address address, WorkId work) const {
  const Object* nearest = nullptr;
  find_nearer(globals_, address, nearest);
  find_nearer(freed_, address, nearest);
  if (nearest == nullptr) return nullptr;
  const Address inside = std::clamp(
      address, nearest->address, nearest->address + std::max<std::uint64_t>(nearest->size, 1) - 1);
  const Pools::View view = pools_.at(inside, work);
  if (view.freed != nullptr && inside == address) return &view.freed->object;
  if (view.part == nullptr) return nearest;
  const Pools::Part* buffer =
      view.part->is_heap ? pools_.nearest_buffer(inside, *view.part, work) : nullptr;
  return &(buffer != nullptr ? buffer : view.part)->object;
}

void Allocations::catch_up(const Device& device) {
  WorkId oldest = pools_.oldest();
  while (oldest < pools_.next_work() && device.is_finished(oldest)) ++oldest;
  pools_.set_oldest(oldest);
  renew(0, ~Address{0}, oldest);
}

void Allocations::on_work_begin(const Device& device, WorkId id) {
  running_ = id;
  if (has_pools_) catch_up(device);
}

const FreedObject* Allocations::change_pool(const Device& device, const PoolChange& change,
                                            const std::string& name) {
  has_pools_ = true;
  ++generation_;
  catch_up(device);
  const FreedObject* freed_before = pools_.change(change, name);
  catch_up(device);
  return freed_before;
}

void Allocations::undefine(Address address, std::uint64_t size) {
  Region* region = global_at(address);
  if (region == nullptr || !region->sees_all_writes) return;
  const std::uint64_t offset = address - region->object->address;
  region->defined.undefine(offset, std::min(size, region->object->size - offset));
}

void Allocations::renew(Address address, std::uint64_t size, WorkId work) {
  if (!pools_.has_renewals(address, size, work)) return;
  for (const Pools::Renewal& renewal : pools_.take_renewals(address, size, work)) {
    const Address end = renewal.address + renewal.size;
    // A buffer in a reserved range may span several mappings.
    for (Address at = renewal.address; at < end;) {
      Region* region = global_at(at);
      if (region == nullptr) break;
      const std::uint64_t offset = at - region->object->address;
      const std::uint64_t length = std::min(end - at, region->object->size - offset);
      if (renewal.is_written) {
        region->defined.define(offset, length);
      } else {
        undefine(at, length);
      }
      at += length;
    }
  }
}

}  // namespace warpstep::checks
