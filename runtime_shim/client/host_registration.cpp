#include "runtime_shim/client/host_registration.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "runtime_shim/client/context.hpp"
#include "runtime_shim/client/mirrors.hpp"
#include "runtime_shim/client/page_guard.hpp"
#include "runtime_shim/client/session.hpp"

namespace warpstep::client {
namespace {

struct Registration {
  wire::Range bytes;
  std::vector<HostMapping> mappings;
  /// The device's copy of the first page.
  std::byte* device = nullptr;
  /// What the client has mapped for itself.
  std::vector<wire::Range> views;

  [[nodiscard]] std::byte* on_device(Address host) const {
    return device + (host - page_of(bytes.address));
  }
};

auto& registrations() { return immortal<std::map<Address, Registration>>(); }

wire::Range whole_pages(wire::Range range) {
  const Address first = std::min(round_up(range.address, kPageSize), range.end());
  return {first, page_of(range.end() - first)};
}

std::byte* mapped(void* result) {
  require(result != MAP_FAILED, Status::out_of_memory);
  return static_cast<std::byte*>(result);
}

std::vector<HostMapping> checked_mappings(wire::Range pages, bool is_read_only) {
  const int needed = is_read_only ? PROT_READ : PROT_READ | PROT_WRITE;
  std::vector<HostMapping> mappings = host_mappings(pages);
  std::uint64_t covered = 0;
  for (const HostMapping& mapping : mappings) {
    if ((mapping.protection & needed) == needed) covered += mapping.range.size;
  }
  require(covered == pages.size);
  return mappings;
}

void share(Registration& registration, const HostMapping& mapping, std::uint64_t file_offset) {
  const Address start = registration.bytes.address;
  const wire::Range part = intersection(registration.bytes, mapping.range);
  const auto mirror = [&](Address first, Address end, Address shift = 0) {
    if ((mapping.protection & PROT_WRITE) == 0 && !mapping.is_shared) return;  // it cannot change
    if (!mapping.is_shared && first != end) expect_borrowing(first);
    add_mirror(
        {start, {first, end - first}, pointer_to(first + shift), registration.on_device(first)});
  };
  if (mapping.is_shared) {
    // A second view stays open while guards protect the program's.
    const wire::Range pages = mapping.range;
    const Address view =
        address_of(mapped(mremap(pointer_to(pages.address), 0, pages.size, MREMAP_MAYMOVE)));
    pkey_mprotect(pointer_to(view), pages.size, mapping.protection, has_keys() ? 0 : -1);
    registration.views.push_back({view, pages.size});
    return mirror(part.address, part.end(), view - pages.address);
  }
  const wire::Range pages = whole_pages(part);
  if (pages.size != 0) {
    mapped(mmap(pointer_to(pages.address), pages.size, mapping.protection, MAP_SHARED | MAP_FIXED,
                service().memory_file(), static_cast<off_t>(file_offset + pages.address - start)));
  }
  mirror(part.address, pages.address);
  mirror(pages.end(), part.end());
}

/// Filled first and then moved into place, so that other threads never see it empty.
void make_private(const Registration& registration, wire::Range pages, int protection) {
  std::byte* copy =
      mapped(mmap(nullptr, pages.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::memcpy(copy, registration.on_device(pages.address), pages.size);
  mprotect(copy, pages.size, protection);
  mremap(copy, pages.size, pages.size, MREMAP_MAYMOVE | MREMAP_FIXED, pointer_to(pages.address));
}

}  // namespace

Allocation& register_host_memory(wire::Range host, bool is_read_only) {
  const wire::Range pages = pages_of(host);
  std::vector<HostMapping> mappings = checked_mappings(pages, is_read_only);
  Context& context = current_context();
  Allocation& allocation = allocate({.address = host.address,
                                     .size = host.size,
                                     .kind = MemoryKind::registered,
                                     .context = &context,
                                     .device = context.device});
  Registration& registration = registrations()[host.address] = {host, std::move(mappings)};
  registration.device =
      mapped(mmap(nullptr, pages.size, PROT_READ | PROT_WRITE, MAP_SHARED, service().memory_file(),
                  static_cast<off_t>(page_of(allocation.file_offset))));
  registration.views.push_back({address_of(registration.device), pages.size});
  std::memcpy(registration.on_device(host.address), pointer_to(host.address), host.size);
  for (const HostMapping& mapping : registration.mappings) {
    share(registration, mapping, allocation.file_offset);
  }
  for (int device = 0; is_read_only && device < device_count(); ++device) {
    permit(allocation, device, kReadOnly);
  }
  return allocation;
}

void stop_sharing(const Allocation& allocation) {
  const Registration registration = std::move(registrations().extract(allocation.address).mapped());
  remove_mirrors(allocation.address);
  for (const HostMapping& mapping : registration.mappings) {
    if (mapping.is_shared) continue;
    // The program may have unmapped the pages since, and put something else there.
    for (const HostMapping& now :
         host_mappings(whole_pages(intersection(registration.bytes, mapping.range)))) {
      if (now.is_shared) make_private(registration, now.range, now.protection);
    }
  }
  for (const wire::Range& view : registration.views) munmap(pointer_to(view.address), view.size);
}

const std::vector<HostMapping>& registered_mappings(const Allocation& allocation) {
  return registrations().at(allocation.address).mappings;
}

}  // namespace warpstep::client
