// What to say of a race that the usual synchronisation would not mend.
#pragma once

#include <string_view>

#include "interpreter/checks/history/conflict.hpp"

namespace warpstep::checks {

struct Explanation {
  /// Follows the name of the earlier access in a message.
  std::string_view circumstance;
  std::string_view fix;
};

/// Nothing for Cause::unordered.
[[nodiscard]] std::optional<Explanation> explain(const Access& later, const Conflict& conflict);

}  // namespace warpstep::checks
