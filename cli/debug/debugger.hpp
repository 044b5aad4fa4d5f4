// Joins the gdb server to the runtime's service and to the checkers.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "gdbstub/server.hpp"
#include "interpreter/checks/checker.hpp"
#include "runtime_shim/service/service.hpp"

namespace warpstep::cli {

/// Pass it the Listener's debugger hooks, and process_ended.
class Debugger : public service::Listener {
 public:
  /// Takes the port. Throws std::runtime_error.
  explicit Debugger(gdb::Options options) : server_(with_report(std::move(options))) {}

  /// For program_started, serve_alone, device_ended and finish.
  [[nodiscard]] gdb::Server& server() { return server_; }

  /// Stops gdb, if one is attached to this device. Call it from inside the checker's callback.
  void on_finding(const SharedDevice& device, const checks::Finding& finding,
                  const checks::Occasion& occasion, std::string text);

  service::DebuggerOrder module_loaded(service::Process& process,
                                       const service::LoadedModule& module) override;
  void module_unloading(service::Process& process, const service::LoadedModule& module) override;
  service::DebuggerOrder reached_main(service::Process& process, bool has_deferred_code) override;
  service::DebuggerOrder call_failed(service::Process& process, const std::string& call,
                                     const std::string& error) override;
  void process_ended(service::Process& process, bool in_good_order) override;

 private:
  gdb::Options with_report(gdb::Options options);

  std::mutex mutex_;
  std::vector<checks::Finding> findings_;
  gdb::Server server_;
};

/// The file with the `cuda` commands.
[[nodiscard]] std::string gdb_script_path();
/// The extension for VS Code. Throws Refusal if this build lacks it.
[[nodiscard]] std::string vsix_path();

/// The command that starts `gdb` connected to a port of this machine, with the script loaded, and
/// has it run `commands`.
[[nodiscard]] std::vector<std::string> gdb_command(const std::string& gdb, std::string_view address,
                                                   std::uint16_t port,
                                                   const std::vector<std::string>& commands,
                                                   bool batch);

}  // namespace warpstep::cli
