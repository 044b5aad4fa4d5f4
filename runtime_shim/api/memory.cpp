// Allocating and freeing.
#include "runtime_shim/api/call.hpp"
#include "runtime_shim/api/operations.hpp"
#include "runtime_shim/client/call_site.hpp"
#include "runtime_shim/client/capture.hpp"
#include "runtime_shim/client/host_registration.hpp"

namespace warpstep::client {
namespace {

constexpr unsigned kMappedFlag = 2;

void allocate_as(MemoryKind kind, Address& pointer, std::size_t size, unsigned flags = 0) {
  current_context();
  refuse_unsafe_call();
  pointer = 0;
  if (size == 0) return require(is_runtime_call() || kind == MemoryKind::pinned);
  Allocation& allocation = allocate(size, kind);
  allocation.flags = flags;
  pointer = allocation.address;
}

void allocate_device(Address& pointer, std::size_t size) {
  allocate_as(MemoryKind::device, pointer, size);
}

void allocate_pitched(Address& pointer, std::size_t& pitch, std::size_t width, std::size_t height) {
  constexpr std::size_t kPitchAlignment = 512;
  std::size_t size = 0;
  pitch = round_up(width, kPitchAlignment);
  require(pitch >= width && !__builtin_mul_overflow(pitch, height, &size), Status::out_of_memory);
  allocate_device(pointer, size);
}

void allocate_pitched_elements(Address& pointer, std::size_t& pitch, std::size_t width,
                               std::size_t height, unsigned element_size) {
  require(element_size == 4 || element_size == 8 || element_size == 16);
  allocate_pitched(pointer, pitch, width, height);
}

void allocate_box(abi::PitchedPointer& box, abi::Extent extent) {
  std::size_t rows = 0;
  require(!__builtin_mul_overflow(extent.y, extent.z, &rows), Status::out_of_memory);
  allocate_pitched(box.pointer, box.pitch, extent.x, rows);
  box.width = extent.x;
  box.height = extent.y;
}

void allocate_managed(Address& pointer, std::size_t size, unsigned attachment) {
  require(attachment == 1 || attachment == 2);
  allocate_as(MemoryKind::managed, pointer, size);
}

void allocate_pinned(Address& pointer, std::size_t size, unsigned flags) {
  require(flags < 8);
  allocate_as(MemoryKind::pinned, pointer, size, flags | kMappedFlag);
}

void allocate_plain_pinned(Address& pointer, std::size_t size) {
  allocate_pinned(pointer, size, 0);
}

Allocation& allocation_to_free(Address pointer, bool is_pinned) {
  Allocation* allocation = allocation_at(pointer);
  const bool is_valid =
      allocation != nullptr && allocation->address == pointer &&
      (is_pinned ? allocation->kind == MemoryKind::pinned : !allocation->is_host_memory()) &&
      (allocation->owner == Allocation::Owner::program || allocation->is_live);
  if (!is_valid) misuse(wire::Misuse::Kind::free, {pointer});
  return *allocation;
}

template <bool is_pinned>
void free_now(Address pointer) {
  if (pointer == 0 && !is_runtime_call()) return require_initialized();
  Context& context = current_context();
  refuse_unsafe_call();
  if (pointer == 0) return;
  const Allocation& found = allocation_to_free(pointer, is_pinned);
  if (found.allocated_by != 0) {
    // Nothing waits for a pool's memory, so this comes after only what the host has waited for.
    std::uint32_t& stream = context.state.side_stream;
    if (stream == 0) stream = new_stream_id();
    Queue queue(context, stream);
    return issue(queue, FreeOp{pointer});
  }
  // The work of any device may be using it.
  if (found.context != nullptr && found.context != &context) synchronize(*found.context);
  synchronize(context);
  Allocation& allocation = allocation_to_free(pointer, is_pinned);
  if (allocation.owner != Allocation::Owner::graph) return release(allocation);
  allocation.is_live = false;
  service().tell(wire::Free{pointer, call_site()});
}

void free_in_order(Address pointer, Stream& stream) {
  if (pointer == 0) return;
  const Allocation* allocation = allocation_at(pointer);
  if (stream.captured.capture) return enqueue(stream, free_operation(pointer));
  refuse_unsafe_call();
  const bool is_pooled = allocation != nullptr && allocation->allocated_by != 0;
  const Allocation& found =
      allocation_to_free(pointer, is_pooled && allocation->kind == MemoryKind::pinned);
  if (!is_pooled && found.kind == MemoryKind::managed) {
    report_mistake("is given managed memory, which it cannot free", "Use cudaFree.");
    refuse(Status::not_supported);
  }
  enqueue(stream, FreeOp{pointer});
}

void register_host(Address pointer, std::size_t size, unsigned flags) {
  constexpr unsigned kReadOnlyFlag = 8;
  current_context();
  refuse_unsafe_call();
  require(pointer != 0 && size != 0 && pointer + size > pointer && flags < 2 * kReadOnlyFlag);
  const Allocation* known = allocation_at(pointer);
  require(!is_device_address(pointer) && (!known || known->kind == MemoryKind::registered));
  require(!overlaps_allocation({pointer, size}), Status::already_registered);
  register_host_memory({pointer, size}, (flags & kReadOnlyFlag) != 0).flags = flags | kMappedFlag;
}

void unregister_host(Address pointer) {
  Context& context = current_context();
  refuse_unsafe_call();
  synchronize(context);
  Allocation* allocation = allocation_at(pointer);
  require(allocation != nullptr, Status::not_registered);
  require(allocation->kind == MemoryKind::registered && allocation->address == pointer);
  release(*allocation);
}

void get_usage(std::size_t* available, std::size_t* total) {
  const int device = current_context().device;
  const std::uint64_t capacity = service().gpu().memory_bytes;
  give(available, capacity - std::min(capacity, bytes_in_use(device)));
  give(total, capacity);
}

}  // namespace

Calls memory_calls() {
  return {
      call<allocate_device>("cudaMalloc cuMemAlloc_v2"),
      call<allocate_pitched>("cudaMallocPitch"),
      call<allocate_pitched_elements>("cuMemAllocPitch_v2"),
      call<allocate_box>("cudaMalloc3D"),
      call<allocate_managed>("cudaMallocManaged cuMemAllocManaged"),
      call<allocate_pinned>("cudaHostAlloc cuMemHostAlloc"),
      call<allocate_plain_pinned>("cudaMallocHost cuMemAllocHost_v2"),
      call<free_now<false>>("cudaFree cuMemFree_v2"),
      call<free_now<true>>("cudaFreeHost cuMemFreeHost"),
      call<free_in_order>("cudaFreeAsync cuMemFreeAsync"),
      call<register_host>("cudaHostRegister cuMemHostRegister cuMemHostRegister_v2"),
      call<unregister_host>("cudaHostUnregister cuMemHostUnregister"),
      call<get_usage>("cudaMemGetInfo cuMemGetInfo_v2"),
  };
}

}  // namespace warpstep::client
