// A run's gdb server and, for the `gdb` verb, its gdb.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "cli/debug/debugger.hpp"
#include "cli/debug/gdb_process.hpp"
#include "cli/session/session.hpp"
#include "cli/system/process_tree.hpp"
#include "cli/system/signals.hpp"

namespace warpstep::cli {

class Debugging {
 public:
  /// Takes the port. `carried` holds a capture's sources, and is null for other targets.
  Debugging(Session& session, GdbProcess& gdb, const Sources* carried);

  [[nodiscard]] Debugger& debugger() { return debugger_; }
  [[nodiscard]] bool has_gdb() const { return gdb_.tree() != nullptr; }
  /// Becomes readable when gdb ends; -1 without one.
  [[nodiscard]] int descriptor() const { return has_gdb() ? gdb_.tree()->descriptor() : -1; }
  /// As gdb::Options::restart gets it, once gdb has asked for another run.
  [[nodiscard]] std::optional<std::string> restart();

  /// Starts gdb when it is due. Gives a result once the run should end for the debugger's sake.
  [[nodiscard]] std::optional<Exit> poll();
  /// The workload has ended like this. Waits for the user to leave gdb or to ask for another run,
  /// and returns how to end.
  [[nodiscard]] Exit conclude(Exit exit, Signals& signals);
  /// Ends gdb, after a moment in which it may put the terminal back as it was.
  void dismiss_gdb();

 private:
  [[nodiscard]] gdb::Options server_options(const Sources* carried);
  void announce(std::uint16_t port);

  Session& session_;
  GdbProcess& gdb_;
  // The server's thread sets these.
  std::atomic<bool> is_ready_ = false;
  std::atomic<bool> has_failed_ = false;
  std::atomic<bool> was_killed_ = false;
  std::mutex restart_mutex_;
  std::optional<std::string> restart_;
  Debugger debugger_;
  bool has_connected_gdb_ = false;
};

}  // namespace warpstep::cli
