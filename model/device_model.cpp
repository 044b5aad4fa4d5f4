#include "model/device_model.hpp"

#include <algorithm>
#include <set>

namespace warpstep::model {

std::string DeviceModel::name() const {
  return product.empty() ? "warpstep " + to_string({capability}) : std::string(product);
}

DeviceModel device_model(unsigned capability) {
  DeviceModel gpu = *std::ranges::min_element(gpus(), {}, [&](const DeviceModel& row) {
    return std::max(row.capability, capability) - std::min(row.capability, capability);
  });
  if (gpu.capability != capability) gpu.product = {};
  gpu.capability = capability;
  return gpu;
}

DeviceModel device_model_for(std::span<const std::vector<Target>> units) {
  constexpr unsigned kNoSuchCapability = 1000;
  std::set<unsigned> candidates = {kDefaultCapability};
  for (const std::vector<Target>& targets : units) {
    for (const Target target : targets) {
      if (target.number < kNoSuchCapability) {
        candidates.insert(std::max(target.number, kDefaultCapability));
      }
    }
  }
  std::optional<DeviceModel> runs_some;
  for (const unsigned capability : candidates) {
    const DeviceModel gpu = device_model(capability);
    const auto is_run = [&](const std::vector<Target>& targets) {
      return std::ranges::any_of(targets, [&](Target target) { return gpu.runs(target); });
    };
    if (std::ranges::all_of(units, is_run)) return gpu;
    if (!runs_some && std::ranges::any_of(units, is_run)) runs_some = gpu;
  }
  return runs_some.value_or(device_model());
}

}  // namespace warpstep::model
