// The `explore` verb.
#pragma once

#include "cli/session/run.hpp"

namespace warpstep::cli {

/// Like run_once, for the lowest seed that fails.
[[nodiscard]] Outcome explore(const Options& options, Standalone* launch, Signals& signals);

}  // namespace warpstep::cli
