// The files that a command line names.
#pragma once

#include "cli/options/options.hpp"

namespace warpstep::cli {

/// Refuses an output that cannot be written, or that is also an input or another output.
void require_outputs(const Options& options);

}  // namespace warpstep::cli
