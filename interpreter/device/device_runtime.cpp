#include "interpreter/device/device_runtime.hpp"

#include "interpreter/device/residency.hpp"

namespace warpstep {
namespace {

std::uint64_t heap_cost(std::uint64_t size) {
  return round_up(std::max<std::uint64_t>(size, 1), 16);
}

}  // namespace

void DeviceRuntime::print(std::string_view text) {
  machine_.observers.tell(&Observer::on_output, text);
}

Address DeviceRuntime::allocate(WarpContext& warp, std::uint64_t size, std::uint64_t alignment) {
  DeviceState& state = machine_.state;
  const std::uint64_t limit = state.limits.heap_bytes;
  if (size > limit || alignment > limit || state.heap_used + heap_cost(size) > limit) return 0;
  const Allocation* allocation =
      machine_.allocate({.size = size,
                         .kind = MemoryKind::heap,
                         .ordinal = warp.launch().kernel.module->ordinal,
                         .alignment = std::max<std::uint64_t>(alignment, 16)},
                        &warp);
  if (allocation == nullptr) return 0;
  state.heap_used += heap_cost(size);
  return allocation->address;
}

bool DeviceRuntime::free(WarpContext& warp, Address address) {
  const auto found = machine_.memory.allocations().find(address);
  if (found == machine_.memory.allocations().end() || found->second.kind != MemoryKind::heap) {
    machine_.observers.tell(&Observer::on_invalid_free, address, HostSite{}, &warp);
    return false;
  }
  machine_.state.heap_used -= heap_cost(found->second.size);
  return machine_.free(address, 0, &warp);
}

Address DeviceRuntime::allocate_internal(WarpContext& warp, std::uint64_t size) {
  const Allocation* allocation =
      machine_.allocate({.size = size, .kind = MemoryKind::internal, .alignment = 64}, &warp);
  return allocation != nullptr ? allocation->address : 0;
}

void DeviceRuntime::free_internal(Address address) {
  const auto found = machine_.memory.allocations().find(address);
  if (found != machine_.memory.allocations().end() && found->second.kind == MemoryKind::internal) {
    machine_.free(address, 0, nullptr);
  }
}

StreamId DeviceRuntime::new_stream() { return kFirstDeviceStream + machine_.state.own_streams++; }

const Program& DeviceRuntime::program(WarpContext& warp, const Kernel& kernel) {
  try {
    return *machine_.code.program(kernel);
  } catch (const ptx::Error& error) {
    warp.fault(Fault::Kind::unsupported, lowest_lane(warp.active), error.what());
  }
}

WorkId DeviceRuntime::submit(WarpContext& warp, Work work) {
  try {
    machine_.require_launchable(work);
  } catch (const ptx::Error& error) {
    warp.fault(Fault::Kind::unsupported, lowest_lane(warp.active), error.what());
  }
  const WorkId id = machine_.state.next_work++;
  machine_.submit(id, std::move(work), &warp);
  return id;
}

std::optional<Dim3> DeviceRuntime::cancel_cluster(WarpContext& warp) {
  Grid& grid = machine_.state.grids.at(warp.grid->id);
  const std::optional<std::uint64_t> cluster =
      cancel_next_cluster(grid, grid.cluster_of(warp.block->index), warp.random());
  return cluster ? std::optional(grid.block_in(*cluster, 0)) : std::nullopt;
}

}  // namespace warpstep
