// What a pointer is.
#include <cstring>

#include "runtime_shim/api/abi.hpp"
#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/operation.hpp"
#include "runtime_shim/client/pool.hpp"

namespace warpstep::client {
namespace {

enum class PointerAttribute : int {
  context = 1,
  memory_type,
  device_pointer,
  host_pointer,
  synchronous = 6,
  buffer_id,
  is_managed,
  device,
  is_shareable,
  range_start,
  range_size,
  is_mapped,
  handle_types,
  is_rdma_capable,
  access,
  pool,
  mapping_size,
  mapping_start,
  block_id,
  can_decompress,
};

void describe(abi::PointerAttributes& attributes, Address pointer) {
  enum : int { kUnregistered, kHost, kDevice, kManaged };
  require_initialized();
  attributes = {kUnregistered, kNoDevice, 0, pointer};
  const Allocation* allocation = allocation_at(pointer);
  if (allocation == nullptr) return;
  attributes = {allocation->is_host_memory() ? kHost : kDevice, allocation->device, pointer,
                allocation->is_host_visible() ? pointer : 0};
  if (allocation->kind == MemoryKind::managed) attributes.type = kManaged;
}

template <class T>
void store(void* result, T value) {
  require(result != nullptr);
  std::memcpy(result, &value, sizeof value);
}

/// An empty allocation stands for ordinary memory.
void store_attribute(void* result, PointerAttribute attribute, const Allocation& of, Address at) {
  using enum PointerAttribute;
  const int exists = of.size != 0 ? 1 : 0;
  switch (attribute) {
    case context:
      return store(result, address_of(of.context));
    case memory_type:
      return store(result, exists * (of.is_host_memory() ? 1 : 2));
    case device_pointer:
      return store(result, exists != 0 ? at : 0);
    case host_pointer:
      return store(result, exists == 0 || of.is_host_visible() ? at : 0);
    case buffer_id:
    case block_id:
      return store(result, of.id);
    case is_managed:
      return store(result, of.kind == MemoryKind::managed ? 1 : 0);
    case device:
      return store(result, of.device);
    case range_start:
    case mapping_start:
      return store(result, of.address);
    case range_size:
    case mapping_size:
      return store(result, of.size);
    case is_mapped:
      return store(result, exists);
    case access:
      return store(result, exists * access_of(of, context_for_queries().device));
    case pool:
      return store(result, address_of(of.pool));
    case handle_types:
      return store<std::uint64_t>(result,
                                  of.pool != nullptr ? of.pool->handle_types : of.handle_types);
    case synchronous:
      return store(result, of.is_synchronous || of.kind == MemoryKind::managed ? 1 : 0);
    case is_shareable:
      return store(result, of.has_legacy_handle() ? 1 : 0);
    case can_decompress:
    case is_rdma_capable:
      return store(result, 0);
  }
  unsupported("pointer attribute " + std::to_string(static_cast<int>(attribute)));
}

Allocation& known(Address pointer, Status otherwise = Status::invalid_value) {
  require_initialized();
  Allocation* allocation = allocation_at(pointer);
  require(allocation != nullptr, otherwise);
  return *allocation;
}

void get_attribute(void* result, PointerAttribute attribute, Address pointer) {
  require(attribute != PointerAttribute::host_pointer || known(pointer).is_host_visible());
  store_attribute(result, attribute, known(pointer), pointer);
}

void get_attributes(unsigned count, const PointerAttribute* attributes, void** results,
                    Address pointer) {
  require_initialized();
  require(attributes != nullptr && results != nullptr);
  const Allocation* allocation = allocation_at(pointer);
  const Allocation none{.device = kNoDevice};
  for (unsigned i = 0; i < count; ++i) {
    store_attribute(results[i], attributes[i], allocation != nullptr ? *allocation : none, pointer);
  }
}

void set_attribute(const int& value, PointerAttribute attribute, Address pointer) {
  require(attribute == PointerAttribute::synchronous);
  known(pointer).is_synchronous = value != 0;
}

void get_range(Address* start, std::size_t* size, Address pointer) {
  const Allocation& allocation = known(pointer, Status::not_found);
  give(start, allocation.address);
  give(size, allocation.size);
}

void get_device_pointer(Address& result, Address pointer, unsigned flags) {
  refuse_after_fault();
  require(flags == 0 && known(pointer).is_host_memory());
  result = pointer;
}

void get_host_flags(unsigned& flags, Address pointer) {
  require(known(pointer).is_host_memory());
  flags = known(pointer).flags;
}

}  // namespace

Calls pointer_calls() {
  return {
      call<describe>("cudaPointerGetAttributes"),
      call<get_attribute>("cuPointerGetAttribute"),
      call<get_attributes>("cuPointerGetAttributes"),
      call<set_attribute>("cuPointerSetAttribute"),
      call<get_range>("cuMemGetAddressRange_v2"),
      call<get_device_pointer>("cudaHostGetDevicePointer cuMemHostGetDevicePointer_v2"),
      call<get_host_flags>("cudaHostGetFlags cuMemHostGetFlags"),
  };
}

}  // namespace warpstep::client
