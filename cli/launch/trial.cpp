// Tries whether one launch is enough to repeat a failure.
#include <set>

#include "cli/launch/replay.hpp"
#include "interpreter/checks/checker.hpp"

namespace warpstep::cli {
namespace {

/// The lines in device code, by which findings are told apart.
std::set<SourcePlace> places_of(const checks::Finding& finding) {
  std::set<SourcePlace> places;
  for (const checks::Site& site : finding.sites) {
    if (!site.frames.empty()) places.insert(site.frames[site.user_frame]);
  }
  return places;
}

class FaultListener final : public Observer {
 public:
  void on_fault(const Fault& fault) override { kind = fault.kind; }

  std::optional<Fault::Kind> kind;
};

}  // namespace

bool repeats(const Options& options, const Capture& capture, const Mishap& mishap,
             std::chrono::steady_clock::duration patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  Options own = options;
  own.files = {options.record};
  const std::unique_ptr<Standalone> launch = replay_of(own, capture);
  DeviceOptions device_options = launch->device_options();
  device_options.jobs = options.jobs;
  if (options.is_checked() && options.check.kinds.has(checks::Kind::nan)) {
    device_options.fidelity = Fidelity::exact;
  }
  Device device(device_options);
  bool has_repeated = false;
  const auto hear = [&](const checks::Finding& finding, const checks::Occasion& /*occasion*/) {
    has_repeated = has_repeated || (mishap.finding && finding.kind == mishap.finding->kind &&
                                    places_of(finding) == places_of(*mishap.finding));
  };
  checks::Checker checker(
      device, {.kinds = options.is_checked() ? options.check.kinds
                                             : checks::KindSet{}.set(checks::Kind::deadlock),
               .strict = options.is_checked() && options.check.strict,
               .same_value_races = options.check.same_value_races,
               .host_frames = [&](HostSite site) { return launch->frames(site); },
               .on_finding = hear});
  const std::unique_ptr<Host> host = launch->stage(device, checker);
  while (!has_repeated && std::chrono::steady_clock::now() < deadline &&
         host->advance() == Progress::running) {
  }
  return has_repeated || (mishap.fault && device.fault() && device.fault()->kind == mishap.fault);
}

}  // namespace warpstep::cli
