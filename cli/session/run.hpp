// Runs a workload once, from start to end.
#pragma once

#include "cli/options/options.hpp"
#include "cli/report/report.hpp"
#include "cli/system/exit.hpp"
#include "cli/system/signals.hpp"

namespace warpstep::cli {

class Standalone;

struct Coverage {
  std::uint64_t processes = 0;
  std::uint64_t launches = 0;
  std::uint64_t kernels = 0;
};

struct Verdict {
  /// How warpstep should end.
  Exit exit;
  std::uint64_t switch_count = 0;
  Coverage checked;
};

struct Outcome {
  Verdict verdict;
  Report report;
};

/// The workload is `launch` if that is not null, else the options' command. This writes the trace
/// and the capture, but not the report. Throws what keeps the workload from starting.
[[nodiscard]] Outcome run_once(const Options& given, Standalone* launch, Signals& signals);

}  // namespace warpstep::cli
