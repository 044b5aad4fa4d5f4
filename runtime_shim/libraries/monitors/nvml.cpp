// NVML describes the simulated GPUs, which it finds idle and cool.
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "runtime_shim/entry/gpu_facts.h"
#include "runtime_shim/libraries/families.hpp"

namespace warpstep::libraries {
namespace {

constexpr int kNotFound = 6;
constexpr int kTooSmall = 7;

/// A handle is the device's number plus 1.
enum class Device : std::uintptr_t {};

std::atomic<int> starts;

GpuFacts facts_at(unsigned index) {
  require(starts > 0, statuses().no_handle);
  GpuFacts facts{};
  require(warpstep_gpu_facts(index, &facts), statuses().failed);
  require(index < facts.device_count);
  return facts;
}

unsigned index_of(Device device) {
  require(static_cast<std::uintptr_t>(device) <= 1U << 16);
  return static_cast<unsigned>(device) - 1;
}

GpuFacts facts_of(Device device) { return facts_at(index_of(device)); }

void start() { ++starts; }

void stop() {
  require(starts > 0, statuses().no_handle);
  --starts;
}

const char* status_text(int status) {
  switch (status) {
    case 0:
      return "Success";
    case 1:
      return "Uninitialized";
    case 2:
      return "Invalid Argument";
    case 3:
      return "Not Supported";
    case kNotFound:
      return "Not Found";
    case kTooSmall:
      return "Insufficient Size";
    default:
      return "Unknown Error";
  }
}

void give_text(const char* text, char& to, unsigned size) {
  require(std::strlen(text) < size, kTooSmall);
  std::memcpy(&to, text, std::strlen(text) + 1);
}

// Those of a driver for CUDA 13.0.
void get_driver_version(char& to, unsigned size) { give_text("580.65.06", to, size); }
void get_library_version(char& to, unsigned size) { give_text("13.580.65.06", to, size); }
void get_cuda_version(int& version) { version = 13050; }

using Text = std::array<char, 48>;

Text uuid_of(const GpuFacts& facts) {
  Text text{"GPU"};
  char* end = text.data() + 3;
  for (std::size_t i = 0; i < sizeof facts.uuid; ++i) {
    const bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
    end += std::snprintf(end, 4, "%s%02x", starts_group ? "-" : "", facts.uuid[i]);
  }
  return text;
}

void get_count(unsigned& count) { count = facts_at(0).device_count; }
void get_name(Device device, char& to, unsigned size) {
  give_text(facts_of(device).name, to, size);
}
void get_uuid(Device device, char& to, unsigned size) {
  give_text(uuid_of(facts_of(device)).data(), to, size);
}

void get_index(Device device, unsigned& index) {
  facts_of(device);
  index = index_of(device);
}

void find_by_index(unsigned index, Device& device) {
  facts_at(index);
  device = Device{index + 1};
}

void find(Device& device, const auto& matches) {
  for (unsigned index = 0; index < facts_at(0).device_count; ++index) {
    if (matches(facts_at(index))) return find_by_index(index, device);
  }
  refuse(kNotFound);
}

void find_by_uuid(const char& uuid, Device& device) {
  find(device,
       [&](const GpuFacts& facts) { return std::strcmp(uuid_of(facts).data(), &uuid) == 0; });
}

void find_by_bus(const char& id, Device& device) {
  // The domain, before the bus, may be left out.
  const std::string_view before_device =
      std::string_view(&id).substr(0, std::string_view(&id).rfind(':'));
  const unsigned long bus = std::strtoul(&id + (before_device.rfind(':') + 1), nullptr, 16);
  find(device, [&](const GpuFacts& facts) { return facts.bus == bus; });
}

struct PciInfo {
  std::array<char, 16> short_id;
  unsigned domain, bus, device, product, subsystem;
  /// The first version of the call has reserved words here instead, and fewer.
  std::array<char, 32> id;
};

void get_pci(bool has_long_id, Device device, PciInfo& info) {
  constexpr unsigned kVendor = 0x10de;
  PciInfo made{.bus = facts_of(device).bus, .product = kVendor};
  (void)std::snprintf(made.short_id.data(), made.short_id.size(), "0000:%02X:00.0",
                      made.bus & 0xff);
  (void)std::snprintf(made.id.data(), made.id.size(), "0000%s", made.short_id.data());
  std::memcpy(&info, &made, has_long_id ? sizeof made : offsetof(PciInfo, id));
}

void get_capability(Device device, int& major, int& minor) {
  major = static_cast<int>(facts_of(device).capability / 10);
  minor = static_cast<int>(facts_of(device).capability % 10);
}

void get_memory(Device device, std::array<std::uint64_t, 3>& sizes) {
  const GpuFacts facts = facts_of(device);
  sizes = {facts.memory_bytes, facts.memory_bytes - facts.used_bytes, facts.used_bytes};
}

void get_versioned_memory(Device device, std::array<std::uint64_t, 5>& sizes) {
  const GpuFacts facts = facts_of(device);
  sizes = {sizes[0], facts.memory_bytes, 0, facts.memory_bytes - facts.used_bytes,
           facts.used_bytes};
}

void get_clock(Device device, int clock, unsigned& megahertz) {
  constexpr int kMemoryClock = 2;
  megahertz =
      clock == kMemoryClock ? facts_of(device).memory_clock_mhz : facts_of(device).clock_mhz;
}

template <class T>
void get_reading(unsigned value, Device device, T& reading) {
  facts_of(device);
  reading = T{value};
}

void get_sensor(unsigned value, Device device, int /*sensor*/, unsigned& reading) {
  get_reading(value, device, reading);
}

void get_modes(Device device, unsigned& current, unsigned& pending) {
  get_reading(0, device, current);
  pending = 0;
}

struct Sample {
  std::uint64_t time;
  std::uint64_t value;
};

void get_samples(Device device, int /*kind*/, std::uint64_t since, int& type, unsigned& count,
                 Sample* samples) {
  constexpr int kUnsignedInt = 1;
  facts_of(device);
  require(samples == nullptr || count > 0, kTooSmall);
  type = kUnsignedInt;
  count = 1;
  if (samples != nullptr) *samples = {since + 1, 0};
}

}  // namespace

Calls nvml_calls() {
  constexpr unsigned kCelsius = 30, kSlowdownCelsius = 90, kMilliwatts = 70'000,
                     kMostMilliwatts = 700'000;
  return {
      call<start>("Init Init_v2 InitWithFlags"),
      call<stop>("Shutdown"),
      raw_call<status_text>("ErrorString"),
      call<get_driver_version>("SystemGetDriverVersion"),
      call<get_library_version>("SystemGetNVMLVersion"),
      call<get_cuda_version>("SystemGetCudaDriverVersion*"),
      call<get_count>("DeviceGetCount DeviceGetCount_v2"),
      call<find_by_index>("DeviceGetHandleByIndex*"),
      call<find_by_uuid>("DeviceGetHandleByUUID"),
      call<find_by_bus>("DeviceGetHandleByPciBusId*"),
      call<get_index>("DeviceGetIndex DeviceGetMinorNumber"),
      call<get_name>("DeviceGetName"),
      call<get_uuid>("DeviceGetUUID"),
      call<get_pci, false>("DeviceGetPciInfo DeviceGetPciInfo_v2"),
      call<get_pci, true>("DeviceGetPciInfo_v3"),
      call<get_capability>("DeviceGetCudaComputeCapability"),
      call<get_memory>("DeviceGetMemoryInfo"),
      call<get_versioned_memory>("DeviceGetMemoryInfo_v2"),
      call<get_clock>("DeviceGetClockInfo DeviceGetMaxClockInfo DeviceGetApplicationsClock"),
      call<get_sensor, kCelsius>("DeviceGetTemperature"),
      call<get_sensor, kSlowdownCelsius>("DeviceGetTemperatureThreshold"),
      call<get_reading<unsigned>, kMilliwatts>("DeviceGetPowerUsage"),
      call<get_reading<unsigned>, kMostMilliwatts>(
          "DeviceGetPowerManagementLimit DeviceGetEnforcedPowerLimit"),
      call<get_reading<unsigned>, 0U>(
          "DeviceGetFanSpeed DeviceGetPerformanceState DeviceGetComputeMode "
          "DeviceGetVirtualizationMode DeviceGet*RunningProcesses*"),
      call<get_reading<std::uint64_t>, 0U>(
          "DeviceGetUtilizationRates DeviceGetCurrentClocks*Reasons"),
      call<get_modes>("DeviceGetMigMode"),
      call<get_samples>("DeviceGetSamples"),
  };
}

}  // namespace warpstep::libraries
