// The size of the GPU that warpstep stands in for, an H100.
#pragma once

#include <cstdint>

namespace warpstep {

inline constexpr std::uint64_t kDeviceMemoryBytes = 85'017'493'504;
inline constexpr unsigned kMultiprocessorCount = 132;

}  // namespace warpstep
