#include "runtime_shim/entry/gpu_facts.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "runtime_shim/api/attributes.hpp"
#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/memory.hpp"
#include "runtime_shim/client/visible_devices.hpp"

using namespace warpstep::client;

bool warpstep_gpu_facts(unsigned device, GpuFacts* facts) {
  this_thread().call = {.name = "NVML"};
  const auto describe = [&] {
    const auto physical = static_cast<int>(device);
    const auto& gpu = service().gpu();
    *facts = {.device_count = static_cast<unsigned>(service().settings().device_count),
              .bus = static_cast<unsigned>(attribute_value(Attribute::pci_bus_id, physical)),
              .capability = gpu.capability,
              .clock_mhz = gpu.clock_mhz,
              .memory_clock_mhz = gpu.memory_clock_mhz,
              .memory_bytes = gpu.memory_bytes};
    (void)std::snprintf(facts->name, sizeof facts->name, "%s", gpu.name().c_str());
    std::memcpy(facts->uuid, device_uuid(physical).data(), sizeof facts->uuid);
    for (int visible = 0; visible < visible_device_count(); ++visible) {
      if (physical_device(visible) != physical) continue;
      facts->used_bytes = std::min(gpu.memory_bytes, bytes_in_use(visible));
    }
  };
  return run_call(describe) == Status::success;
}
