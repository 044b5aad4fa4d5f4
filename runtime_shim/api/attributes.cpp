#include "runtime_shim/api/attributes.hpp"

#include <cstring>
#include <initializer_list>

#include "runtime_shim/client/session.hpp"
#include "runtime_shim/client/visible_devices.hpp"

namespace warpstep::client {
namespace {

using enum Attribute;

/// Lays fields out one after another, as a C compiler would.
class PropertyWriter {
 public:
  PropertyWriter(std::byte* properties, int device, PropertiesVersion version)
      : start_(properties), device_(device), version_(version) {}

  template <class T>
  void put(const T& value) {
    size_ = round_up(size_, alignof(T));
    std::memcpy(start_ + size_, &value, sizeof value);
    size_ += sizeof value;
  }
  void ints(std::initializer_list<Attribute> attributes) {
    for (const Attribute attribute : attributes) put(attribute_value(attribute, device_));
  }
  void size(Attribute attribute) { put(static_cast<std::size_t>(attribute_value(attribute))); }
  /// For a field that CUDA 13 removed.
  void old(Attribute attribute) {
    if (version_ < PropertiesVersion::v13) ints({attribute});
  }

 private:
  std::byte* start_;
  std::size_t size_ = 0;
  int device_;
  PropertiesVersion version_;
};

void write_identity(PropertyWriter& out, int device) {
  std::array<char, 256> name{};
  service().gpu().name().copy(name.data(), name.size() - 1);
  out.put(name);
  out.put(device_uuid(device));
  out.put(std::array<char, 12>{});  // the LUID and its mask, which are for Windows
  out.put(service().gpu().memory_bytes);
}

void write_launch_limits(PropertyWriter& out) {
  out.size(max_shared_memory_per_block);
  out.ints({max_registers_per_block, warp_size});
  out.size(max_pitch);
  out.ints({max_threads_per_block, max_block_dim_x, max_block_dim_y, max_block_dim_z,
            max_grid_dim_x, max_grid_dim_y, max_grid_dim_z});
  out.old(clock_rate);
  out.size(total_constant_memory);
  out.ints({compute_capability_major, compute_capability_minor});
  out.size(texture_alignment);
  out.size(texture_pitch_alignment);
  out.old(gpu_overlap);
  out.ints({multiprocessor_count});
  out.old(kernel_exec_timeout);
  out.ints({integrated, can_map_host_memory});
  out.old(compute_mode);
}

void write_image_limits(PropertyWriter& out) {
  out.ints({max_texture1d_width, max_texture1d_mipmapped_width});
  out.old(max_texture1d_linear_width);
  out.ints({max_texture2d_width, max_texture2d_height});
  out.ints({max_texture2d_mipmapped_width, max_texture2d_mipmapped_height});
  out.ints({max_texture2d_linear_width, max_texture2d_linear_height, max_texture2d_linear_pitch});
  out.ints({max_texture2d_gather_width, max_texture2d_gather_height});
  out.ints({max_texture3d_width, max_texture3d_height, max_texture3d_depth});
  out.ints({max_texture3d_width_alternate, max_texture3d_height_alternate,
            max_texture3d_depth_alternate, max_texturecubemap_width});
  out.ints({max_texture1d_layered_width, max_texture1d_layered_layers});
  out.ints(
      {max_texture2d_layered_width, max_texture2d_layered_height, max_texture2d_layered_layers});
  out.ints({max_texturecubemap_layered_width, max_texturecubemap_layered_layers});
  out.ints({max_surface1d_width, max_surface2d_width, max_surface2d_height});
  out.ints({max_surface3d_width, max_surface3d_height, max_surface3d_depth});
  out.ints({max_surface1d_layered_width, max_surface1d_layered_layers});
  out.ints(
      {max_surface2d_layered_width, max_surface2d_layered_height, max_surface2d_layered_layers});
  out.ints({max_surfacecubemap_width, max_surfacecubemap_layered_width,
            max_surfacecubemap_layered_layers});
  out.size(surface_alignment);
}

void write_features(PropertyWriter& out) {
  out.ints({concurrent_kernels, ecc_enabled, pci_bus_id, pci_device_id, pci_domain_id, tcc_driver,
            async_engine_count, unified_addressing});
  out.old(memory_clock_rate);
  out.ints({global_memory_bus_width, l2_cache_size, max_persisting_l2_cache_size,
            max_threads_per_multiprocessor, stream_priorities_supported, global_l1_cache_supported,
            local_l1_cache_supported});
  out.size(max_shared_memory_per_multiprocessor);
  out.ints({max_registers_per_multiprocessor, managed_memory, multi_gpu_board,
            multi_gpu_board_group_id, host_native_atomic_supported});
  out.old(single_to_double_precision_perf_ratio);
  out.ints({pageable_memory_access, concurrent_managed_access, compute_preemption_supported,
            can_use_host_pointer_for_registered_mem, cooperative_launch});
  out.old(cooperative_multi_device_launch);
  out.size(max_shared_memory_per_block_optin);
  out.ints({pageable_memory_access_uses_host_page_tables, direct_managed_mem_access_from_host,
            max_blocks_per_multiprocessor, max_access_policy_window_size});
  out.size(reserved_shared_memory_per_block);
}

}  // namespace

int attribute_value(Attribute attribute, int device) {
  const model::DeviceModel& gpu = service().gpu();
  const std::array values = {
#define ATTRIBUTE(number, name, value) static_cast<int>(value),
#include "runtime_shim/api/device_attributes.inc"
#undef ATTRIBUTE
  };
  const std::size_t index = static_cast<std::size_t>(attribute) - 1;
  require(index < values.size());
  return values[index];
}

void write_properties(std::byte* properties, int device, PropertiesVersion version) {
  PropertyWriter out(properties, device, version);
  write_identity(out, device);
  write_launch_limits(out);
  write_image_limits(out);
  write_features(out);
  if (version == PropertiesVersion::v11) return;
  out.ints({host_register_supported, sparse_cuda_array_supported, read_only_host_register_supported,
            timeline_semaphore_interop_supported, memory_pools_supported, gpu_direct_rdma_supported,
            gpu_direct_rdma_flush_writes_options, gpu_direct_rdma_writes_ordering,
            mempool_supported_handle_types, deferred_mapping_cuda_array_supported,
            ipc_event_supported, cluster_launch, unified_function_pointers});
  if (version == PropertiesVersion::v12) return;
  out.ints({numa_config, numa_id, mps_enabled, host_numa_id, gpu_pci_device_id,
            gpu_pci_subsystem_id, host_numa_multinode_ipc_supported});
}

}  // namespace warpstep::client
