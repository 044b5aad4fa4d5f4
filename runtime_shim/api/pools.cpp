// Stream-ordered allocation and memory pools.
#include <cstring>

#include "runtime_shim/api/call.hpp"
#include "runtime_shim/api/operations.hpp"
#include "runtime_shim/client/capture.hpp"
#include "runtime_shim/client/pool.hpp"

namespace warpstep::client {
namespace {

struct DevicePools {
  Pool* initial = nullptr;
  const void* chosen = nullptr;
};

DevicePools& pools_of(int device) {
  DevicePools& pools = immortal<std::map<int, DevicePools>>()[checked_device(device)];
  if (pools.initial == nullptr) {
    pools.initial = &create<Pool>();
    pools.initial->device = device;
    pools.initial->is_default = true;
  }
  return pools;
}

void get_default_pool(Pool*& pool, int device) { pool = pools_of(device).initial; }

void get_pool(Pool*& pool, int device) {
  pool = find<Pool>(pools_of(device).chosen);
  if (pool == nullptr) get_default_pool(pool, device);
}

void set_pool(int device, const Pool& pool) {
  require(pool.device == device && !pool.is_imported);
  pools_of(device).chosen = &pool;
}

template <void (*get)(Pool*&, int)>
void get_at_location(Pool*& pool, const abi::Location& location, int type) {
  if (location.type != abi::Location::kDevice || type != 1) {
    unsupported("a default pool of host or managed memory");
  }
  get(pool, location.id);
}

void create_pool(Pool*& pool, const abi::PoolProperties& properties) {
  constexpr int kManagedType = 2;
  require(properties.type == 1 || properties.type == kManagedType);
  require(properties.location.type != abi::Location::kNone || properties.type == kManagedType);
  const bool on_device = properties.location.type == abi::Location::kDevice;
  const int device = on_device ? properties.location.id : 0;
  require(device >= 0 && device < device_count());
  pool = &create<Pool>();
  pool->device = device;
  pool->handle_types = properties.handle_types;
  pool->most_bytes = properties.most_bytes;
  if (!on_device) pool->kind = MemoryKind::pinned;
  if (properties.type == kManagedType) pool->kind = MemoryKind::managed;
}

void destroy_pool(Pool& pool) {
  require(!pool.is_default);
  destroy(pool);
}

void allocate_from(Address& pointer, std::size_t size, Pool& pool, Stream& stream) {
  require(!pool.is_imported);
  pointer = 0;
  if (size == 0) return;
  if (stream.captured.capture) {
    const AllocateOp operation = allocate_operation(size, pool.device);
    enqueue(stream, operation);
    pointer = operation.memory->range().address;
  } else {
    refuse_unsafe_call();
    require(pool.has_room_for(size), Status::out_of_memory);
    pointer = allocate({.size = size,
                        .kind = pool.kind,
                        .device = pool.device,
                        .pool = &pool,
                        .allocated_by = Queue(stream).submit(wire::Marker{})})
                  .address;
  }
  pool.share(*allocation_at(pointer));
}

void allocate_in_order(Address& pointer, std::size_t size, Stream& stream) {
  Pool* pool = nullptr;
  get_pool(pool, stream.context->device);
  allocate_from(pointer, size, *pool, stream);
}

std::size_t size_of(int attribute) {
  require(attribute >= 1 && attribute <= Pool::kMostUsed);
  return attribute < Pool::kThreshold ? sizeof(int) : sizeof(std::uint64_t);
}

/// The attributes that say how the pool was created.
void get_property(const Pool& pool, int attribute, std::byte& result) {
  enum : int { kType = 9, kHandleTypes, kLocationId, kLocationType, kMostBytes, kDecompresses };
  require(attribute <= kDecompresses);
  const bool is_pinned = pool.kind == MemoryKind::pinned;
  const std::array<std::uint64_t, 6> values = {
      pool.kind == MemoryKind::managed ? 2U : 1U,
      static_cast<unsigned>(pool.handle_types),
      static_cast<unsigned>(pool.device),
      static_cast<unsigned>(is_pinned ? abi::Location::kHost : abi::Location::kDevice),
      pool.most_bytes,
      0};
  std::memcpy(&result, &values.at(static_cast<std::size_t>(attribute - kType)),
              attribute == kMostBytes ? sizeof(std::uint64_t) : sizeof(int));
}

void get_attribute(Pool& pool, int attribute, std::byte& result) {
  refuse_unsafe_call();
  if (attribute > Pool::kMostUsed) return get_property(pool, attribute, result);
  const std::uint64_t value = pool.get(attribute);
  std::memcpy(&result, &value, size_of(attribute));
}

void set_attribute(Pool& pool, int attribute, const std::byte& given) {
  std::uint64_t value = 0;
  std::memcpy(&value, &given, size_of(attribute));
  pool.set(attribute, value);
}

void set_access(Pool& pool, const abi::Access* grants, std::size_t count) {
  require(grants != nullptr);
  for (const abi::Access& grant : std::span(grants, count)) {
    if (grant.location.type != abi::Location::kDevice) continue;
    const int device = checked_device(grant.location.id);
    require(grant.flags != kReadOnly, Status::not_supported);
    const bool is_own = device == pool.device && pool.kind == MemoryKind::device;
    require(!is_own || grant.flags == kReadWrite, Status::invalid_device);
    if (grant.flags == kNoAccess) finish_work();
    pool.access[device] = grant.flags;
  }
  for (auto& [address, allocation] : allocations()) {
    if (allocation.pool == &pool) pool.share(allocation);
  }
}

void get_access(int& flags, const Pool& pool, const abi::Location& location) {
  if (location.type != abi::Location::kDevice) {
    return give(&flags, pool.kind == MemoryKind::device ? kNoAccess : kReadWrite);
  }
  const auto granted = pool.access.find(location.id);
  flags = granted != pool.access.end() ? granted->second : kNoAccess;
  if (location.id == pool.device) flags = kReadWrite;
}

void trim(Pool& pool, std::size_t kept) {
  refuse_unsafe_call();
  pool.trim(kept);
}

/// Of cudaGraphMemAttributeType. Each present figure is followed by its peak.
bool is_peak(int attribute) {
  require(attribute >= 0 && attribute < 4);
  return attribute % 2 == 1;
}

/// Graphs keep their memory while they live, so the peaks are the present figures.
void get_graph_memory(int device, int attribute, std::uint64_t& bytes) {
  is_peak(attribute);
  checked_device(device);
  bytes = 0;
  for (const auto& [address, allocation] : allocations()) {
    if (allocation.kind == MemoryKind::graph && allocation.device == device) {
      bytes += allocation.size;
    }
  }
}

void reset_graph_memory_peak(int device, int attribute, const std::uint64_t& bytes) {
  checked_device(device);
  require(is_peak(attribute) && bytes == 0);
}

}  // namespace

Calls pool_calls() {
  return {
      call<allocate_in_order>("cudaMallocAsync cuMemAllocAsync"),
      call<allocate_from>("cudaMallocFromPoolAsync cuMemAllocFromPoolAsync"),
      call<get_default_pool>("cudaDeviceGetDefaultMemPool cuDeviceGetDefaultMemPool"),
      call<get_pool>("cudaDeviceGetMemPool cuDeviceGetMemPool"),
      call<set_pool>("cudaDeviceSetMemPool cuDeviceSetMemPool"),
      call<get_at_location<get_default_pool>>("cudaMemGetDefaultMemPool cuMemGetDefaultMemPool"),
      call<get_at_location<get_pool>>("cudaMemGetMemPool cuMemGetMemPool"),
      call<create_pool>("cudaMemPoolCreate cuMemPoolCreate"),
      call<destroy_pool>("cudaMemPoolDestroy cuMemPoolDestroy"),
      call<get_attribute>("cudaMemPoolGetAttribute cuMemPoolGetAttribute"),
      call<set_attribute>("cudaMemPoolSetAttribute cuMemPoolSetAttribute"),
      call<get_access>("cudaMemPoolGetAccess cuMemPoolGetAccess"),
      call<set_access>("cudaMemPoolSetAccess cuMemPoolSetAccess"),
      call<trim>("cudaMemPoolTrimTo cuMemPoolTrimTo"),
      call<get_graph_memory>("cudaDeviceGetGraphMemAttribute cuDeviceGetGraphMemAttribute"),
      call<reset_graph_memory_peak>("cudaDeviceSetGraphMemAttribute cuDeviceSetGraphMemAttribute"),
      call<accept_hint>("cudaDeviceGraphMemTrim cuDeviceGraphMemTrim"),
  };
}

}  // namespace warpstep::client
