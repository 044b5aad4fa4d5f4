#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "interpreter/base/ids.hpp"
#include "interpreter/base/moment.hpp"

namespace warpstep::gdb {

/// A finding that gdb should stop for.
struct Alert {
  std::string text;
  /// Empty for a finding in an API call.
  std::optional<WarpRef> warp;
  unsigned lane = 0;
  /// The earlier side of a race.
  std::optional<Moment> other;
};

}  // namespace warpstep::gdb
