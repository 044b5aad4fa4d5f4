// One party to a finding, in as few lines as still lead to it. The JSON report has every frame.
#pragma once

#include "cli/report/text.hpp"

namespace warpstep::cli {

/// The lines under a site's heading: the user's own frame first, and library frames folded.
[[nodiscard]] std::string frames_text(const checks::Site& site, const SourceFiles* sources);

/// " at sum.cu:12, from sum.cu:40", to end a heading that gets no lines of its own.
[[nodiscard]] std::string frames_in_brief(const checks::Site& site);

}  // namespace warpstep::cli
