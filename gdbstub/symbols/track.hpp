// Where a variable is at each statement: its events, carried along the flow of control.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "gdbstub/symbols/events.hpp"
#include "interpreter/code/waypoints.hpp"

namespace warpstep::gdb {

/// Statements at which the same can be said of a variable.
struct Stay {
  StatementRange span;
  /// In LocationTrack::homes. Nothing if that depends on the way that a lane has come.
  std::optional<std::uint32_t> home;
  /// On some ways here it has no value.
  bool may_be_lost = false;

  [[nodiscard]] bool is_certain() const { return home && !may_be_lost; }
};

struct LocationTrack {
  std::vector<Home> homes;
  /// In order. Outside them the variable has no value.
  std::vector<Stay> stays;
  /// Where a stay is not certain, this marker of the lane holds 1 + its home, or 0 for none.
  std::optional<std::uint32_t> marker;

  [[nodiscard]] const Stay* stay_at(std::uint32_t statement) const;
};

/// Adds what lanes must note as they run, if anything, to `waypoints`.
[[nodiscard]] LocationTrack follow_events(const Evidence& evidence,
                                          const std::vector<LocationEvent>& events,
                                          Waypoints& waypoints);

}  // namespace warpstep::gdb
