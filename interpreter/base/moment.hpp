#pragma once

#include <cstdint>

#include "interpreter/base/dim3.hpp"
#include "interpreter/base/ids.hpp"

namespace warpstep {

/// A lane's access at one moment of the run.
struct Moment {
  /// Device::position() while the statement ran.
  std::uint64_t position = 0;
  WorkId grid = 0;
  Dim3 block;
  Dim3 thread;
};

}  // namespace warpstep
