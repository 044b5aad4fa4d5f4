// Says what two racing accesses lack, and so what mends them.
#pragma once

#include "interpreter/checks/history/conflict.hpp"
#include "interpreter/checks/reporting/memory_place.hpp"

namespace warpstep::checks {

struct Diagnosis {
  /// It ends the message: " in another stream".
  std::string_view whose;
  std::string_view fix;
  /// Shared by diagnoses that one mistake can give. If empty, the fix stands for it.
  std::string_view cause;
  RaceTraits::Reach reach = RaceTraits::Reach::none;
};

[[nodiscard]] Diagnosis diagnose(const Access& later, const Conflict& conflict,
                                 const MemoryPlace& where, const CodeSites& sites);

}  // namespace warpstep::checks
