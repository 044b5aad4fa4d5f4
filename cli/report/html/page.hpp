#pragma once

#include "cli/report/report.hpp"

namespace warpstep::cli {

/// One page with no script, which fetches nothing.
[[nodiscard]] std::string to_html(const Report& report);

}  // namespace warpstep::cli
