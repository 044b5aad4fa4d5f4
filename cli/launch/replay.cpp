// Puts a capture of one launch back on a device.
#include "cli/launch/replay.hpp"

#include <fmt/core.h>

#include <cstring>

#include "cli/system/exit.hpp"
#include "interpreter/checks/checker.hpp"
#include "interpreter/device/device.hpp"
#include "runtime_shim/service/reach.hpp"

namespace warpstep::cli {
namespace {

/// Sites above it stand for the buffers, in order.
constexpr HostSite kLaunchSite = 1;

class Replay : public Standalone {
 public:
  Replay(const Options& options, Capture capture)
      : options_(options), name_(options.files.front()), capture_(std::move(capture)) {}

  [[nodiscard]] DeviceOptions device_options() const override {
    DeviceOptions options{.schedule = capture_.schedule};
    if (capture_.capability != 0) {
      options.gpu = model::device_model(capture_.capability);
    } else {
      options.is_lenient = true;
      options.gpu.multiprocessor.shared_bytes *= options.gpu.multiprocessor.blocks;
    }
    return options;
  }
  [[nodiscard]] std::vector<std::string> added_checks() const override {
    return capture_.added_checks;
  }
  [[nodiscard]] const Sources* carried_sources() const override { return &capture_.sources; }

  [[nodiscard]] std::vector<SourcePlace> frames(HostSite site) const override {
    if (site == kLaunchSite) return capture_.launched_at;
    const std::size_t buffer = site - kLaunchSite - 1;
    if (buffer < capture_.buffers.size()) return capture_.buffers[buffer].allocated_at;
    const std::size_t step = buffer - capture_.buffers.size();
    return step < capture_.pools.size() ? capture_.pools[step].frames : std::vector<SourcePlace>{};
  }

  [[nodiscard]] bool may_touch(Address address, int device, bool writes) const override {
    return reach_.allows(address, device, writes);
  }

  [[nodiscard]] std::unique_ptr<Host> stage(Device& device, checks::Checker& checker) override {
    device.set_limits(capture_.limits);
    Launch launch = capture_.launch;
    const auto module = load_captured(options_, device,
                                      {capture_.units, placements_of(capture_.units),
                                       capture_.device, capture_.capability, capture_.resources});
    launch.kernel = kernel_in(module, capture_.kernel_unit, capture_.kernel, name_);
    checker.use_host_pages([](Address /*first_page*/) { return 0; });
    // While there is no memory under them, fresh buffers make nothing unwritten.
    auto site = static_cast<HostSite>(kLaunchSite + capture_.buffers.size());
    for (const auto& [change, frames] : capture_.pools) {
      ++site;
      checker.describe_pool({change.kind, frames.empty() ? 0 : site, change.address, change.size});
    }
    site = kLaunchSite;
    for (const Capture::Buffer& buffer : capture_.buffers) {
      restore(buffer, place(device, buffer, ++site), checker);
      const auto devices = [](bool is_allowed) { return is_allowed ? wire::kAllDevices : 0; };
      reach_.permit({{buffer.address, buffer.size},
                     {devices(buffer.is_readable), devices(buffer.is_writable)}});
    }
    reach_.prepare(device, capture_.device);
    device.submit(
        {.action = std::move(launch), .site = capture_.launched_at.empty() ? 0 : kLaunchSite});
    return std::make_unique<Host>(device);
  }

 private:
  /// Loading has made the module's own variables, with their initial values.
  const Allocation& place(Device& device, const Capture::Buffer& buffer, HostSite site) const {
    const Allocation* allocation = device.memory().find(buffer.address);
    if (allocation != nullptr && allocation->address == buffer.address &&
        allocation->size == buffer.size) {
      // Writing only what is not zero leaves a large variable's pages untouched.
      for (std::byte& byte : std::span(allocation->bytes, allocation->size)) {
        if (byte != std::byte{}) byte = {};
      }
      return *allocation;
    }
    allocation = device.allocate({.size = buffer.size,
                                  .kind = buffer.kind,
                                  .ordinal = buffer.device,
                                  .name = buffer.name,
                                  .site = buffer.allocated_at.empty() ? 0 : site,
                                  .address = buffer.address});
    if (allocation == nullptr) {
      throw Refusal(
          fmt::format("cannot restore the {} bytes at {:#x} in {}: it is damaged, or "
                      "this machine lacks the memory",
                      buffer.size, buffer.address, name_));
    }
    return *allocation;
  }

  static void restore(const Capture::Buffer& buffer, const Allocation& allocation,
                      checks::Checker& checker) {
    for (const Capture::Piece& piece : buffer.pieces) {
      std::memcpy(allocation.bytes + piece.offset, piece.bytes.data(), piece.bytes.size());
    }
    std::uint64_t written = 0;
    for (const Capture::Range& gap : buffer.uninitialized) {
      checker.assume_written(buffer.address + written, gap.offset - written);
      written = gap.offset + gap.size;
    }
    checker.assume_written(buffer.address + written, buffer.size - written);
  }

  const Options options_;
  std::string name_;
  Capture capture_;
  service::Reach reach_;
};

}  // namespace

std::unique_ptr<Standalone> replay_of(const Options& options, Capture capture) {
  return std::make_unique<Replay>(options, std::move(capture));
}

std::vector<Placement> placements_of(const std::vector<CapturedUnit>& units) {
  std::vector<Placement> placements;
  placements.reserve(units.size());
  for (const CapturedUnit& unit : units)
    placements.push_back({unit.code_address, unit.variable_addresses});
  return placements;
}

std::shared_ptr<const LinkedModule> load_captured(const Options& options, Device& device,
                                                  const CapturedModule& module) {
  std::vector<std::shared_ptr<const ptx::Module>> units;
  for (const CapturedUnit& unit : module.units) {
    units.push_back(ptx::Module::parse(unit.name, unit.ptx));
    require_target(options, *units.back());
  }
  // The counts are those of the recorded GPU. A stranger's PTX is not handed to ptxas.
  const bool is_same_gpu = device.options().gpu.capability == module.capability;
  const auto recorded = [table = is_same_gpu ? module.resources : ptx::ResourceTable{}](
                            std::string_view /*kernel*/) { return table; };
  return device.load(std::move(units), module.device, module.placements,
                     std::make_shared<ptx::Resources>(recorded));
}

Kernel kernel_in(std::shared_ptr<const LinkedModule> module, std::uint32_t unit,
                 const std::string& name, const std::string& file) {
  const Unit* own = unit < module->units.size() ? &module->units[unit] : nullptr;
  const auto index = own != nullptr ? own->ptx->find_function(name) : std::nullopt;
  if (!index || !own->ptx->functions[*index].is_kernel || !own->ptx->functions[*index].is_defined) {
    throw Refusal(fmt::format("the capture {} is damaged: it lacks its kernel", file));
  }
  return {std::move(module), {own, *index}};
}

}  // namespace warpstep::cli
