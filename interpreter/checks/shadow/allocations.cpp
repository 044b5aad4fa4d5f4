#include "interpreter/checks/shadow/allocations.hpp"

#include <utility>

#include "ptx/demangle.hpp"

namespace warpstep::checks {
namespace {

/// A use of older ones is still found, as an access out of bounds.
constexpr std::size_t kMostFreedObjects = std::size_t{1} << 16;
constexpr std::uint64_t kLeastNearDistance = std::uint64_t{1} << 20;

bool starts_undefined(MemoryKind kind) {
  return kind == MemoryKind::device || kind == MemoryKind::array || kind == MemoryKind::heap;
}

std::uint64_t distance_to(const Object& object, Address address) {
  if (address < object.address) return object.address - address;
  return address - std::min(address, object.address + object.size);
}

template <class Map>
void find_nearer(const Map& objects, Address address, const Object*& nearest) {
  const auto consider = [&](const Object& object) {
    const std::uint64_t distance = distance_to(object, address);
    if (object.kind != MemoryKind::internal &&
        distance <= std::max(kLeastNearDistance, object.size) &&
        (nearest == nullptr || distance < distance_to(*nearest, address))) {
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

const FreedObject* Allocations::freed_at(Address address) const {
  return entry_holding(freed_, address);
}

const Object* Allocations::nearest_global(Address address) const {
  const Object* nearest = nullptr;
  find_nearer(globals_, address, nearest);
  find_nearer(freed_, address, nearest);
  return nearest;
}

}  // namespace warpstep::checks
