#include "runtime_shim/client/sharing.hpp"

#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime_shim/client/call_site.hpp"
#include "runtime_shim/client/session.hpp"
#include "runtime_shim/client/visible_devices.hpp"

namespace warpstep::client {

SharingHandle SharingHandle::of(Kind kind, wire::ExportId id, int device, std::uint64_t size) {
  return {.kind = static_cast<std::uint64_t>(kind),
          .service = client::service().settings().service_id,
          .process = client::service().settings().process_id,
          .id = id,
          .size = size,
          .device = static_cast<std::uint64_t>(physical_device(device))};
}

void SharingHandle::check(Kind wanted, Status otherwise) const {
  require(kind == static_cast<std::uint64_t>(wanted), otherwise);
  if (service != client::service().settings().service_id) {
    unsupported("sharing with a process that another warpstep command has started");
  }
}

bool SharingHandle::is_own() const { return process == client::service().settings().process_id; }

int SharingHandle::visible_device() const {
  for (int visible = 0; visible < device_count(); ++visible) {
    if (static_cast<std::uint64_t>(physical_device(visible)) == device) return visible;
  }
  return context_for_queries().device;
}

int make_handle_file() {
  const int file = memfd_create("warpstep-handle", MFD_CLOEXEC);
  require(file >= 0, Status::out_of_memory);
  flock(file, LOCK_SH);
  return file;
}

void write_handle(int file, const SharingHandle& handle) {
  if (pwrite(file, &handle, sizeof handle, 0) == sizeof handle) return;
  close(file);
  refuse(Status::out_of_memory);
}

SharingHandle read_handle(Address file, SharingHandle::Kind kind) {
  SharingHandle handle;
  require(pread(static_cast<int>(file), &handle, sizeof handle, 0) == sizeof handle,
          Status::unknown);
  handle.check(kind, Status::unknown);
  return handle;
}

SharingHandle lend(Allocation& allocation, SharingHandle::Kind kind) {
  const wire::ExportId id = service().ask(wire::ExportMemory{allocation.address});
  require(id != 0);
  allocation.is_lent = true;
  return SharingHandle::of(kind, id, allocation.device, allocation.size);
}

void publish_record(Event& event) {
  if (event.shared.id == 0 || event.work == 0) return;
  event.shared.record = service().ask(wire::PublishRecord{event.shared.id, event.work});
}

WorkId newest_record(Event& event) {
  if (event.shared.id == 0) return event.work;
  const std::uint64_t record = service().ask(wire::FindRecord{event.shared.id});
  if (std::exchange(event.shared.record, record) == record) return event.work;
  // In a stream of the event's own, which nothing else waits for.
  if (event.shared.stream == 0) event.shared.stream = new_stream_id();
  return event.work = submit({event.shared.stream, call_site(), {}, wire::AwaitRecord{}});
}

}  // namespace warpstep::client
