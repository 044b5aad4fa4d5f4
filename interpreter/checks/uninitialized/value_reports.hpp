// Turns the use of an undefined value into a finding.
#pragma once

#include "interpreter/checks/memory/bounds.hpp"
#include "interpreter/checks/uninitialized/taint.hpp"

namespace warpstep::checks {

class ValueReports {
 public:
  ValueReports(Allocations& allocations, SharedRegions& shared, Reporter& reporter, Bounds& bounds)
      : allocations_(allocations), shared_(shared), reporter_(reporter), bounds_(bounds) {}

  /// An instruction counts once, however many of its lanes are at fault.
  void begin_instruction() { last_blamed_ = 0; }
  /// `use` ends the message: "decides a branch".
  void report(const WarpContext& warp, unsigned lane, const Blame& blame, std::string_view use);

 private:
  [[nodiscard]] const Object* object_of(const WarpContext& warp, const Blame& blame);

  Allocations& allocations_;
  SharedRegions& shared_;
  Reporter& reporter_;
  Bounds& bounds_;
  std::uint32_t last_blamed_ = 0;
};

}  // namespace warpstep::checks
