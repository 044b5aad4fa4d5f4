// Plans a survey: where it starts, and what it can leave out.
#pragma once

#include <variant>

#include "interpreter/timeline/log.hpp"

namespace warpstep::timeline {

/// What a survey leaves for those that follow its trail further back.
struct PartialCheckpoint {
  Checkpoint checkpoint;
  /// It has only these bytes.
  Footprint bytes;
};

struct Route {
  struct Leap {
    WorkId grid = 0;
    std::uint64_t blocks = 0;
    Instant after;
    RandomSchedule schedule;
  };
  /// A piece that recurs, and whose parts are not known yet.
  struct Division {
    Piece piece;
  };
  /// A place for a PartialCheckpoint.
  struct Halt {
    Footprint bytes;
    /// About how many statements will have run since the start, or the halt before.
    std::uint64_t effort = 0;
  };
  struct Leg {
    /// It comes at this instant, after all entries before this one.
    Instant at;
    std::uint64_t entry = 0;
    std::variant<Leap, Division, Halt> action;
  };

  const Checkpoint* start = nullptr;
  /// The bytes that must be right there.
  Footprint needed;
  /// In order. What lies between them runs.
  std::vector<Leg> legs;
  /// The stretches that have nothing but transfers, of bytes that are not needed; latest first.
  std::vector<std::size_t> idle_stretches;
};

/// A piece runs if it cannot be left out, has position `end`, or may write what is needed later.
[[nodiscard]] Route plan_route(const Log& log, std::uint64_t end, Footprint needed,
                               const std::map<std::uint64_t, PartialCheckpoint>& partials);

}  // namespace warpstep::timeline
