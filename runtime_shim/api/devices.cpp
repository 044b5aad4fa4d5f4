// Devices.
#include <array>
#include <cstdio>

#include "runtime_shim/api/attributes.hpp"
#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/visible_devices.hpp"

namespace warpstep::client {
namespace {

/// A device's identity stays the same wherever CUDA_VISIBLE_DEVICES puts it.
int identity_of(int device) { return physical_device(checked_device(device)); }

void start_driver(unsigned flags) {
  require(flags == 0);
  initialize();
}

void get_count(int& count) { count = device_count(); }
void get_device(int& device, int ordinal) { device = checked_device(ordinal); }
void get_current_device(int& device) { device = current_device(); }
void choose_device(int& device, const std::byte& /*wishes*/) { device = checked_device(0); }

void set_device(int device) {
  bind_context(&primary_context(checked_device(device)));
  active_context();
}

void start_device(int device, unsigned flags, unsigned flags_are_valid) {
  Context& context = primary_context(checked_device(device));
  context.is_active = context.is_held_by_runtime = true;
  if (flags_are_valid != 0) context.flags = flags;
}

void set_valid_devices(const int* devices, int count) {
  require(count == 0 || (count > 0 && devices != nullptr));
  for (int i = 0; i < count; ++i) checked_device(devices[i]);
  if (count > 0 && bound_context() == nullptr) bind_context(&primary_context(devices[0]));
}

void get_attribute(int& value, Attribute attribute, int device) {
  value = attribute_value(attribute, identity_of(device));
}

template <PropertiesVersion version>
void get_properties(std::byte& properties, int device) {
  write_properties(&properties, identity_of(device), version);
}

void get_capability(int& major, int& minor, int device) {
  get_attribute(major, Attribute::compute_capability_major, device);
  get_attribute(minor, Attribute::compute_capability_minor, device);
}

void get_name(char& name, int length, int device) {
  checked_device(device);
  require(length > 0);
  (void)std::snprintf(&name, static_cast<std::size_t>(length), "%s",
                      service().gpu().name().c_str());
}

void get_uuid(std::array<char, 16>& uuid, int device) { uuid = device_uuid(identity_of(device)); }

void get_total_memory(std::size_t& bytes, int device) {
  checked_device(device);
  bytes = service().gpu().memory_bytes;
}

void get_bus_id(char& text, int length, int device) {
  require(length > 0);
  require(std::snprintf(&text, static_cast<std::size_t>(length), "0000:%02X:00.0",
                        attribute_value(Attribute::pci_bus_id, identity_of(device))) < length);
}

void find_by_bus_id(int& device, const char& text) {
  const std::string id(&text);
  const std::size_t last = id.rfind(':');
  require(last != std::string::npos && last > 0);
  const std::size_t start = id.rfind(':', last - 1) + 1;  // 0 where the domain is left out
  const long bus = std::strtol(&id[start], nullptr, 16);
  for (int each = 0; each < device_count(); ++each) {
    if (attribute_value(Attribute::pci_bus_id, identity_of(each)) == bus)
      return give(&device, each);
  }
  refuse(Status::invalid_device);
}

void can_access_peer(int& can, int device, int peer) {
  can = checked_device(device) != checked_device(peer) ? 1 : 0;
}

void get_peer_attribute(int& value, int attribute, int device, int peer) {
  // The performance rank, access, native atomics, access to arrays, and partial atomics.
  constexpr std::array kValues = {0, 1, 1, 1, 0};
  require(checked_device(device) != checked_device(peer), Status::invalid_device);
  require(attribute >= 1 && attribute <= static_cast<int>(kValues.size()));
  value = kValues[static_cast<std::size_t>(attribute) - 1];
}

void get_linear_texture_width(std::size_t& width, const void* /*format*/, int device) {
  width = attribute_value(Attribute::max_texture1d_linear_width, checked_device(device));
}

}  // namespace

Calls device_calls() {
  return {
      call<start_driver>("cuInit"),
      call<get_count>("cudaGetDeviceCount cuDeviceGetCount"),
      call<get_device>("cuDeviceGet"),
      call<get_current_device>("cudaGetDevice cuCtxGetDevice"),
      call<choose_device>("cudaChooseDevice"),
      call<set_device>("cudaSetDevice"),
      call<start_device>("cudaInitDevice"),
      call<set_valid_devices>("cudaSetValidDevices"),
      call<get_attribute>("cudaDeviceGetAttribute cuDeviceGetAttribute"),
      call<get_properties<PropertiesVersion::v11>>("cudaGetDeviceProperties@12"),
      call<get_properties<PropertiesVersion::v12>>("cudaGetDeviceProperties_v2"),
      call<get_properties<PropertiesVersion::v13>>("cudaGetDeviceProperties@13"),
      call<get_capability>("cuDeviceComputeCapability"),
      call<get_name>("cuDeviceGetName"),
      call<get_uuid>("cuDeviceGetUuid cuDeviceGetUuid_v2"),
      call<get_total_memory>("cuDeviceTotalMem_v2"),
      call<get_bus_id>("cudaDeviceGetPCIBusId cuDeviceGetPCIBusId"),
      call<find_by_bus_id>("cudaDeviceGetByPCIBusId cuDeviceGetByPCIBusId"),
      call<can_access_peer>("cudaDeviceCanAccessPeer cuDeviceCanAccessPeer"),
      call<get_peer_attribute>("cudaDeviceGetP2PAttribute cuDeviceGetP2PAttribute"),
      call<get_linear_texture_width>("cudaDeviceGetTexture1DLinearMaxWidth"),
  };
}

}  // namespace warpstep::client
