// Makes a capture of a whole run from a device's timeline.
#pragma once

#include <functional>

#include "cli/capture/run_capture.hpp"
#include "interpreter/timeline/log.hpp"

namespace warpstep::cli {

using HostFrames = std::function<std::vector<SourcePlace>(HostSite)>;

/// Gives it modules, placements, steps and sites. They go on from entry `least_entries` until no
/// work is queued. `touched` are the allocations that kernels have touched.
void add_run(RunCapture& capture, const timeline::Log& log, std::uint64_t least_entries,
             const std::vector<Address>& touched, const HostFrames& host_frames);

[[nodiscard]] std::vector<CapturedUnit> units_of(const LinkedModule& module);

}  // namespace warpstep::cli
