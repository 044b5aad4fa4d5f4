// Virtual memory.
#include "interpreter/memory/address_map.hpp"
#include "runtime_shim/api/abi.hpp"
#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/sharing.hpp"

namespace warpstep::client {
namespace {

constexpr std::size_t kGranularity = std::size_t{2} << 20;

/// The pages lie at an address of their own that the program never learns; mappings are aliases.
struct Physical : Object {
  static constexpr Status kBadHandle = Status::invalid_value;

  std::unique_ptr<OwnedMemory> pages;
  std::size_t size = 0;
  abi::AllocationProperties properties{};
  /// The program's references, and one for each mapping.
  unsigned references = 1;
};

struct Mapping {
  Physical* physical = nullptr;
  std::size_t size = 0;
};

struct AddressSpace {
  std::map<Address, std::size_t> reserved;
  std::map<Address, Mapping> mappings;
  Address next_hidden = kReservationArena + kArenaSize;
};

AddressSpace& space() { return immortal<AddressSpace>(); }

bool is_granular(std::uint64_t value) { return value % kGranularity == 0; }

bool is_free(Address address, std::size_t size) {
  if (address < kReservationArena || address - kReservationArena > kArenaSize - size) return false;
  const auto above = space().reserved.lower_bound(address + size);
  return above == space().reserved.begin() ||
         std::prev(above)->first + std::prev(above)->second <= address;
}

void reserve(Address& address, std::size_t size, std::size_t alignment, Address wish,
             std::uint64_t flags) {
  require_initialized();
  require(size != 0 && is_granular(size) && (alignment & (alignment - 1)) == 0 && flags == 0);
  require(size <= kArenaSize && alignment <= kArenaSize, Status::out_of_memory);
  alignment = std::max(alignment, kGranularity);
  address = wish % alignment == 0 && is_free(wish, size) ? wish : kReservationArena;
  for (const auto& [start, length] : space().reserved) {
    if (is_free(address, size)) break;
    address = round_up(start + length + kGranularity, alignment);
  }
  require(is_free(address, size), Status::out_of_memory);
  space().reserved[address] = size;
}

void free_reservation(Address address, std::size_t size) {
  const auto found = space().reserved.find(address);
  const auto mapping = space().mappings.lower_bound(address);
  require(found != space().reserved.end() && found->second == size &&
          (mapping == space().mappings.end() || mapping->first >= address + size));
  space().reserved.erase(found);
}

void get_granularity(std::size_t& granularity) { granularity = kGranularity; }

Physical* make_physical(std::size_t size, const abi::AllocationProperties& properties,
                        wire::ExportId borrowed) {
  Address hidden = 0;
  // From the top, so that a program can extend its own reservations upwards.
  reserve(hidden, size, 0, space().next_hidden -= std::min(size, kArenaSize) + kGranularity, 0);
  auto pages = std::make_unique<OwnedMemory>(allocate({.address = hidden,
                                                       .size = size,
                                                       .kind = MemoryKind::internal,
                                                       .owner = Allocation::Owner::object,
                                                       .device = properties.location.id,
                                                       .borrowed = borrowed}));
  auto& made = create<Physical>();
  made.pages = std::move(pages);
  made.size = size;
  made.properties = properties;
  return &made;
}

void create_physical(Physical*& created, std::size_t size,
                     const abi::AllocationProperties& properties, std::uint64_t flags) {
  require(flags == 0);
  if (properties.location.type != abi::Location::kDevice) unsupported("cuMemCreate of host memory");
  const int device = checked_device(properties.location.id);
  require(size <= service().gpu().memory_bytes - bytes_in_use(device), Status::out_of_memory);
  created = make_physical(size, properties, 0);
}

void export_physical(int& file, const Physical& physical, int type, std::uint64_t flags) {
  require(type == kFileHandle && (physical.properties.handle_types & type) != 0 && flags == 0);
  file = make_handle_file();
  const wire::ExportId id = service().ask(wire::ExportMemory{physical.pages->address(), file});
  write_handle(file, SharingHandle::of(SharingHandle::Kind::pages, id,
                                       physical.properties.location.id, physical.size));
}

void import_physical(Physical*& imported, Address file, int type) {
  constexpr int kPinnedType = 1;
  require_initialized();
  require(type == kFileHandle);
  const SharingHandle handle = read_handle(file, SharingHandle::Kind::pages);
  imported = make_physical(
      handle.size, {kPinnedType, 0, {abi::Location::kDevice, handle.visible_device()}}, handle.id);
}

void release_physical(Physical& physical) {
  if (--physical.references != 0) return;
  space().reserved.erase(physical.pages->address());
  destroy(physical);
}

bool is_reserved(Address address) { return address >= kReservationArena && !is_free(address, 1); }

void map(Address address, std::size_t size, std::size_t offset, Physical& physical) {
  require(offset == 0 && size == physical.size, Status::not_supported);
  require(is_granular(address) && is_reserved(address) && is_reserved(address + size - 1));
  const auto above = space().mappings.lower_bound(address + size);
  require(above == space().mappings.begin() ||
          std::prev(above)->first + std::prev(above)->second.size <= address);
  allocate({.address = address,
            .size = size,
            .owner = Allocation::Owner::mapping,
            .device = physical.properties.location.id,
            .handle_types = physical.properties.handle_types},
           physical.pages->address());
  space().mappings[address] = {&physical, size};
  ++physical.references;
}

/// The mappings in a range, which must not cut through any.
std::vector<Address> mappings_in(Address address, std::size_t size) {
  const Allocation* first = allocation_at(address);
  require(is_reserved(address) && (first == nullptr || first->address == address));
  std::vector<Address> starts;
  for (auto next = space().mappings.lower_bound(address);
       next != space().mappings.end() && next->first - address < size; ++next) {
    require(next->second.size <= size - (next->first - address));
    starts.push_back(next->first);
  }
  return starts;
}

void unmap(Address address, std::size_t size) {
  finish_work();
  for (const Address start : mappings_in(address, size)) {
    release(*allocation_at(start));
    release_physical(*space().mappings.extract(start).mapped().physical);
  }
}

Mapping& mapping_at(Address address) {
  const Allocation* allocation = allocation_at(address);
  require(allocation != nullptr && allocation->owner == Allocation::Owner::mapping);
  return space().mappings.at(allocation->address);
}

void set_access(Address address, std::size_t size, const abi::Access* grants, std::size_t count) {
  require(grants != nullptr);
  const std::vector<Address> starts = mappings_in(address, size);
  std::size_t mapped = 0;
  for (const Address start : starts) mapped += mapping_at(start).size;
  require(mapped == size);
  for (const abi::Access& grant : std::span(grants, count)) {
    const int device = checked_device(grant.location.id);
    for (const Address start : starts) {
      if (grant.flags < access_of(*allocation_at(start), device)) finish_work();
      permit(*allocation_at(start), device, grant.flags);
    }
  }
}

void get_access(std::uint64_t& flags, const abi::Location& location, Address address) {
  mapping_at(address);
  flags =
      static_cast<std::uint64_t>(access_of(*allocation_at(address), checked_device(location.id)));
}

void retain_physical(Physical*& physical, Address address) {
  physical = mapping_at(address).physical;
  ++physical->references;
}

void get_properties(abi::AllocationProperties& properties, const Physical& physical) {
  properties = physical.properties;
}

}  // namespace

Calls virtual_memory_calls() {
  return {
      call<get_granularity>("cuMemGetAllocationGranularity"),
      call<reserve>("cuMemAddressReserve"),
      call<free_reservation>("cuMemAddressFree"),
      call<create_physical>("cuMemCreate"),
      call<export_physical>("cuMemExportToShareableHandle"),
      call<import_physical>("cuMemImportFromShareableHandle"),
      call<release_physical>("cuMemRelease"),
      call<retain_physical>("cuMemRetainAllocationHandle"),
      call<get_properties>("cuMemGetAllocationPropertiesFromHandle"),
      call<map>("cuMemMap"),
      call<unmap>("cuMemUnmap"),
      call<set_access>("cuMemSetAccess"),
      call<get_access>("cuMemGetAccess"),
  };
}

}  // namespace warpstep::client
