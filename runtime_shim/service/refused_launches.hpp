// Launches that were refused, until it is known whether the program fetches their errors.
#pragma once

#include <map>

#include "interpreter/device/device.hpp"
#include "runtime_shim/wire/messages.hpp"

namespace warpstep::service {

class RefusedLaunches {
 public:
  void add(const wire::Mistake& launch) {
    by_thread_[launch.thread].try_emplace(launch.site, launch.message, launch.fix, launch.site);
  }

  void settle(Device& device, const wire::SettleLaunches& outcome) {
    const auto launches = by_thread_.extract(outcome.thread);
    if (!launches || outcome.was_fetched) return;
    for (const auto& [site, error] : launches.mapped()) device.report_api_error(error);
  }

  /// The process has ended, in whatever way.
  void report_rest(Device& device) {
    while (!by_thread_.empty()) settle(device, {by_thread_.begin()->first, false});
  }

 private:
  std::map<std::uint64_t, std::map<wire::SiteId, ApiError>> by_thread_;
};

}  // namespace warpstep::service
