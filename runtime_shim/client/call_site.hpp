// Host call stacks, by which findings name the program's own lines.
#pragma once

#include <string>

#include "runtime_shim/wire/messages.hpp"

namespace warpstep::client {

/// Where the current API call was made; 0 unless the service asked for call stacks.
[[nodiscard]] wire::SiteId call_site();
/// From the frame that returns to `first`; if that is 0, from the one that a signal interrupted.
[[nodiscard]] wire::SiteId site_from(Address first, const char* stand_in = "");

/// The path of the program or library that `address` lies in.
[[nodiscard]] std::string object_path(const void* address);

}  // namespace warpstep::client
