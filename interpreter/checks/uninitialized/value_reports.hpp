// Turns the use of an undefined value into a finding.
#pragma once

#include "interpreter/checks/memory/bounds.hpp"
#include "interpreter/checks/uninitialized/taint.hpp"

namespace warpstep::checks {

inline constexpr std::string_view kStoredToGlobal = "is stored to global memory";

class ValueReports {
 public:
  /// The thread that uses a value, and where. For an asynchronous copy, that is its issuer.
  struct User {
    std::uint32_t site = 0;
    WarpRef warp;
    unsigned lane = 0;
  };

  ValueReports(Allocations& allocations, SharedRegions& shared, CodeSites& sites,
               Reporter& reporter, Bounds& bounds)
      : allocations_(allocations),
        shared_(shared),
        sites_(sites),
        reporter_(reporter),
        bounds_(bounds) {}

  /// An instruction counts once, however many of its lanes are at fault.
  void begin_instruction() { last_blamed_ = 0; }
  /// `use` ends the message: "decides a branch".
  void report(const WarpContext& warp, const User& user, const Blame& blame, std::string_view use);
  /// By a lane of the running instruction.
  void report(const WarpContext& warp, unsigned lane, const Blame& blame, std::string_view use) {
    report(warp, {sites_.id_at(warp), warp.ref(), lane}, blame, use);
  }
  /// For a lane's store to global memory: what reports it later, once however often it is called.
  [[nodiscard]] std::function<void()> withhold(const WarpContext& warp, unsigned lane,
                                               const Blame& blame);

 private:
  [[nodiscard]] Finding describe(const WarpContext& warp, const User& user, const Blame& blame,
                                 std::string_view use);
  [[nodiscard]] const Object* object_of(const WarpContext& warp, const Blame& blame);

  Allocations& allocations_;
  SharedRegions& shared_;
  CodeSites& sites_;
  Reporter& reporter_;
  Bounds& bounds_;
  std::uint32_t last_blamed_ = 0;
};

}  // namespace warpstep::checks
