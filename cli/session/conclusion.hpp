// From how a run ended to its report and its status.
#pragma once

#include "cli/session/run.hpp"
#include "cli/session/session.hpp"

namespace warpstep::cli {

struct Ending {
  Exit exit;
  /// For Report::cut_short; null if the workload came to its own end.
  const char* cause = nullptr;

  [[nodiscard]] bool is_interrupted() const { return cause != nullptr && exit.signal != 0; }
};

/// Call once every monitor has finished. It writes the trace and the capture, and says what was
/// left unchecked.
[[nodiscard]] Outcome conclude(const Session& session, Ending ending);

}  // namespace warpstep::cli
