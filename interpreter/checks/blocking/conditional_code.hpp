// The code between a branch and the point where its ways meet again.
#pragma once

#include <optional>
#include <vector>

#include "interpreter/checks/analysis/code_sites.hpp"
#include "interpreter/checks/shadow/region.hpp"

namespace warpstep::checks {

/// Everything that the choice at a branch can change, in the functions that it calls too.
struct ConditionalCode {
  std::vector<Register> registers;
  /// Local addresses.
  std::vector<Span> locals;
  /// Stores and atomics whose addresses only running them shows.
  std::vector<const Instruction*> writers;
};

/// For the branch at the head of a site's stack. Nothing if a way leads elsewhere than to the
/// meeting point, or has effects that cannot be listed.
[[nodiscard]] std::optional<ConditionalCode> conditional_code_of(CodeSites& sites, const Grid& grid,
                                                                 std::uint32_t site);

}  // namespace warpstep::checks
