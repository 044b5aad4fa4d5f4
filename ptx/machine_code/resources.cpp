#include "ptx/machine_code/resources.hpp"

namespace warpstep::ptx {

const KernelResources* Resources::of(std::string_view kernel) const {
  const std::lock_guard lock(mutex_);
  auto found = known_.find(kernel);
  if (found == known_.end()) {
    known_.merge(finder_(kernel));
    found = known_.try_emplace(std::string(kernel)).first;
  }
  return found->second.registers != 0 ? &found->second : nullptr;
}

ResourceTable Resources::known() const {
  const std::lock_guard lock(mutex_);
  return known_;
}

}  // namespace warpstep::ptx
