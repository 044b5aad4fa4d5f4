// Memory and events shared between processes.
#include "runtime_shim/client/sharing.hpp"

#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/capture.hpp"
#include "runtime_shim/client/pool.hpp"

namespace warpstep::client {
namespace {

using Kind = SharingHandle::Kind;

void get_memory_handle(SharingHandle& handle, Address pointer) {
  current_context();
  Allocation* allocation = allocation_at(pointer);
  require(allocation != nullptr && allocation->has_legacy_handle());
  handle = lend(*allocation, Kind::memory);
}

Allocation* borrowed_as(wire::ExportId id) {
  for (auto& [address, allocation] : allocations()) {
    if (allocation.borrowed == id) return &allocation;
  }
  return nullptr;
}

void open_memory(Address& pointer, SharingHandle handle, unsigned flags) {
  constexpr unsigned kLazyPeerAccess = 1;
  Context& context = current_context();
  require(flags == kLazyPeerAccess);
  handle.check(Kind::memory, Status::invalid_value);
  require(!handle.is_own(), Status::invalid_context);
  Allocation* allocation = borrowed_as(handle.id);
  if (allocation != nullptr) {
    ++allocation->instances;
  } else {
    allocation = &allocate({.size = handle.size,
                            .owner = Allocation::Owner::lender,
                            .context = &context,
                            .device = handle.visible_device(),
                            .borrowed = handle.id});
  }
  permit(*allocation, context.device, kReadWrite);
  pointer = allocation->address;
}

Allocation& opened_at(Address pointer) {
  Allocation* allocation = allocation_at(pointer);
  require(allocation != nullptr && allocation->owner == Allocation::Owner::lender);
  return *allocation;
}

void close_memory(Address pointer) {
  Context& context = current_context();
  refuse_unsafe_call();
  Allocation& allocation = opened_at(pointer);
  if (allocation.instances > 1) return (void)--allocation.instances;
  if (allocation.context != &context) synchronize(*allocation.context);
  synchronize(context);
  release(opened_at(pointer));
}

void get_event_handle(SharingHandle& handle, Event& event) {
  refuse_after_fault();
  require(event.shared.is_allowed, Status::invalid_handle);
  if (event.shared.id == 0) {
    event.shared.id = service().ask(wire::NewExport{});
    publish_record(event);
  }
  handle = SharingHandle::of(Kind::event, event.shared.id, event.context->device);
}

void open_event(Event*& event, SharingHandle handle) {
  Context& context = current_context();
  handle.check(Kind::event, Status::map_failed);
  require(!handle.is_own(), Status::invalid_context);
  event = &create<Event>(&context);
  event->shared.id = handle.id;
}

void export_pool(int& file, Pool& pool, int type, unsigned flags) {
  require(type == kFileHandle && (pool.handle_types & type) != 0 && flags == 0);
  if (pool.kind != MemoryKind::device) unsupported("sharing a pool of host or managed memory");
  if (pool.shared_as == 0) pool.shared_as = service().ask(wire::NewExport{});
  file = make_handle_file();
  write_handle(file, SharingHandle::of(Kind::pool, pool.shared_as, pool.device));
}

void import_pool(Pool*& pool, Address file, int type, unsigned flags) {
  require_initialized();
  require(type == kFileHandle && flags == 0);
  const SharingHandle handle = read_handle(file, Kind::pool);
  pool = &create<Pool>();
  pool->device = handle.visible_device();
  pool->shared_as = handle.id;
  pool->is_imported = true;
}

void export_pointer(SharingHandle& handle, Address pointer) {
  require_initialized();
  Allocation* allocation = allocation_at(pointer);
  const Pool* pool = allocation != nullptr ? allocation->pool : nullptr;
  require(pool != nullptr && pool->shared_as != 0 && !pool->is_imported);
  handle = lend(*allocation, Kind::pooled);
  handle.pool = pool->shared_as;
}

void import_pointer(Address& pointer, Pool& pool, const SharingHandle& handle) {
  handle.check(Kind::pooled, Status::invalid_value);
  require(pool.is_imported && pool.shared_as == handle.pool);
  Allocation& allocation =
      allocate({.size = handle.size, .device = pool.device, .pool = &pool, .borrowed = handle.id});
  pool.share(allocation);
  pointer = allocation.address;
}

}  // namespace

Calls sharing_calls() {
  return {
      call<get_memory_handle>("cudaIpcGetMemHandle cuIpcGetMemHandle"),
      call<open_memory>("cudaIpcOpenMemHandle cuIpcOpenMemHandle cuIpcOpenMemHandle_v2"),
      call<close_memory>("cudaIpcCloseMemHandle cuIpcCloseMemHandle"),
      call<get_event_handle>("cudaIpcGetEventHandle cuIpcGetEventHandle"),
      call<open_event>("cudaIpcOpenEventHandle cuIpcOpenEventHandle"),
      call<export_pool>("cudaMemPoolExportToShareableHandle cuMemPoolExportToShareableHandle"),
      call<import_pool>("cudaMemPoolImportFromShareableHandle cuMemPoolImportFromShareableHandle"),
      call<export_pointer>("cudaMemPoolExportPointer cuMemPoolExportPointer"),
      call<import_pointer>("cudaMemPoolImportPointer cuMemPoolImportPointer"),
  };
}

}  // namespace warpstep::client
