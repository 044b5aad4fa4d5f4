// What a session runs. Making one starts it. All its calls are for the main thread.
#pragma once

#include <memory>
#include <optional>

#include "cli/system/exit.hpp"
#include "cli/system/signals.hpp"

namespace warpstep::cli {

class Debugger;
class Standalone;
class Session;

class Workload {
 public:
  Workload() = default;
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;
  virtual ~Workload() = default;

  /// Besides the session's, a descriptor that becomes readable when exit() may have changed; or -1.
  [[nodiscard]] virtual int descriptor() const { return -1; }
  /// How it ended, once it has.
  [[nodiscard]] virtual std::optional<Exit> exit() = 0;
  /// False if there is no program to take the signal.
  virtual bool pass_on(Signal /*signal*/) { return false; }
  /// Starts to end a program without waiting, so that it does no more once a debugger lets go.
  virtual void kill() {}
  /// Ends whatever still runs. Afterwards, every monitor has finished.
  virtual void stop() = 0;
};

/// `debugger` may be null. Both throw what keeps the workload from starting.
[[nodiscard]] std::unique_ptr<Workload> start_program(Session& session, Debugger* debugger);
[[nodiscard]] std::unique_ptr<Workload> start_launch(Session& session, Debugger* debugger,
                                                     Standalone& launch);

}  // namespace warpstep::cli
