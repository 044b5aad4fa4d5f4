#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

namespace warpstep::gdb {

/// What gdb steps through. Code with no line information is always shown as PTX.
enum class Source : std::uint8_t { cuda, ptx };

struct SourceOptions {
  Source view = Source::cuda;
  /// The text of each source file, for code from another machine. Its paths are then never opened.
  std::optional<std::map<std::string, std::string>> carried_files;
};

struct Options {
  /// 0 takes any free port.
  std::uint16_t port = 0;
  std::string listen = "127.0.0.1";
  /// The other users of this machine who may connect.
  std::set<uid_t> guests;
  /// The name of the processes that gdb gets; if empty, all that load device code.
  std::string process;
  SourceOptions source;
  /// Hold the program until gdb has connected. If not, gdb may attach at any time.
  bool wait_for_gdb = true;
  /// Checkers that watch memory are on the device.
  bool has_checkers = false;
  /// gdb's console and our stderr are one terminal, so nothing needs saying on both.
  bool shares_terminal = false;
  /// Called from the server's thread once gdb can connect.
  std::function<void(std::uint16_t port)> on_ready;
  /// Called from the server's thread when a program that waits for gdb cannot be debugged.
  std::function<void(const std::string& why)> on_failure;
  /// Called from the server's thread when gdb kills a device that has no host program.
  std::function<void()> kill;
  /// Called from the server's thread: the findings so far, as a JSON report.
  std::function<std::string()> report;
  /// Called from the server's thread when gdb is about to kill the program, and wants it run again.
  /// It gets the path of gdb's executable, and on a second line any new arguments.
  std::function<void(std::string request)> restart;
};

}  // namespace warpstep::gdb
