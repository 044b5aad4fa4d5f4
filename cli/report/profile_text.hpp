#pragma once

#include <string>

#include "interpreter/profile/profile.hpp"

namespace warpstep::cli {

/// A screenful at most: the costliest lines, and what never ran.
[[nodiscard]] std::string table_of(const profile::Profile& profile);

}  // namespace warpstep::cli
