#include "cli/session/session.hpp"

#include <sys/eventfd.h>

#include <algorithm>

#include "cli/options/values.hpp"
#include "cli/session/monitor.hpp"
#include "interpreter/timeline/timeline.hpp"

namespace warpstep::cli {
namespace {

DeviceOptions device_options_of(const Options& options, DeviceOptions device) {
  device.schedule = options.schedule.applied_to(device.schedule);
  const bool follows_nans = options.is_checked() && options.check.kinds.has(checks::Kind::nan);
  device.fidelity = options.is_debuggable() || follows_nans ? Fidelity::exact : Fidelity::optimized;
  device.jobs = options.is_debuggable() ? 1 : options.jobs;
  if (options.architecture) {
    device.gpu = model::device_model(*options.architecture);
    device.is_lenient = false;
  }
  return device;
}

}  // namespace

Session::Session(const Options& run_options, const DeviceOptions& defaults,
                 SourceFiles source_files)
    : options(run_options),
      device_options(device_options_of(options, defaults)),
      sources(source_files),
      suppressions(options.check.suppression_files),
      wakeup_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wakeup_) refuse_for_errno("make an eventfd");
  if (options.profile) survey.emplace();
  if (!options.trace.empty()) {
    trace.emplace();
    trace_file.emplace(options.trace);
  }
  if (!options.record.empty()) {
    recording.emplace(
        Recording::Wish{options.kernel, options.recorded_launch, options.records_whole_run},
        sources, added_checks(options.check));
    // It holds sources and data, as a core file does.
    capture_file.emplace(options.record, Readers::owner_only);
  }
}

Session::~Session() = default;

Monitor& Session::add(std::unique_ptr<Monitor> monitor) {
  const std::lock_guard lock(monitors_mutex_);
  return *monitors_.emplace_back(std::move(monitor));
}

std::unique_ptr<Monitor> Session::take(const Monitor& monitor) {
  const std::lock_guard lock(monitors_mutex_);
  const auto found = std::find_if(monitors_.begin(), monitors_.end(),
                                  [&](const auto& each) { return each.get() == &monitor; });
  std::unique_ptr<Monitor> taken = std::move(*found);
  monitors_.erase(found);
  return taken;
}

void Session::for_each_monitor(const std::function<void(Monitor&)>& visit) {
  const std::lock_guard lock(monitors_mutex_);
  for (const auto& monitor : monitors_) visit(*monitor);
}

void Session::update(const std::function<void(Tally&)>& change) {
  const std::lock_guard lock(tally_mutex_);
  change(tally_);
  wake();
}

Tally Session::tally() const {
  const std::lock_guard lock(tally_mutex_);
  return tally_;
}

TimelineOptions Session::timeline_options(bool is_for_capture) const {
  TimelineOptions timeline{.goes_back = options.is_debuggable(), .is_for_capture = is_for_capture};
  timeline.memory_bytes = options.history_memory.value_or(timeline.memory_bytes);
  timeline.disk_bytes = options.history_disk.value_or(timeline.disk_bytes);
  return timeline;
}

void Session::wake() { eventfd_write(wakeup_.get(), 1); }

void Session::note_awake() {
  eventfd_t count = 0;
  eventfd_read(wakeup_.get(), &count);
}

}  // namespace warpstep::cli
