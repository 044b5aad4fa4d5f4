#pragma once

#include <string>
#include <vector>

namespace warpstep::cli {

/// A file, and then each library of its project that it links, directly or not. Throws
/// std::system_error if one cannot be read.
[[nodiscard]] std::vector<std::string> with_its_libraries(const std::string& path);

}  // namespace warpstep::cli
