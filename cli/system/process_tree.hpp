// Starts a command so that none of its processes outlives a killed warpstep.
//
// The command's parent is a keeper: a fork of warpstep that adopts the command's orphans, and kills
// every one of its descendants when its socket to warpstep closes.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "cli/system/exit.hpp"
#include "cli/system/files.hpp"

namespace warpstep::cli {

struct Command {
  std::vector<std::string> words;
  /// NAME=VALUE, on top of warpstep's own environment.
  std::vector<std::string> environment;
  /// Keeps the terminal's Ctrl-C away from it.
  bool own_session = false;
  /// A descriptor that it gets besides the standard ones, or -1.
  int inherited = -1;
};

/// A process of the command that is still there.
struct Survivor {
  pid_t pid = 0;
  std::string name;
  /// Running, or waiting for a disk.
  bool is_busy = false;
};

class ProcessTree {
 public:
  /// Throws Refusal if the command cannot be started.
  explicit ProcessTree(const Command& command);
  ProcessTree(const ProcessTree&) = delete;
  ProcessTree& operator=(const ProcessTree&) = delete;
  ~ProcessTree() { kill_all(); }

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// Becomes readable when the first process ends, and is -1 once exit() has told of that.
  [[nodiscard]] int descriptor() const { return exit_ ? -1 : keeper_socket_.get(); }
  /// How the first process ended, if it has. It never waits.
  [[nodiscard]] std::optional<Exit> exit();

  [[nodiscard]] std::vector<Survivor> survivors() const;

  /// Signals the first process.
  void signal(int number);
  /// Has all killed, and does not wait for that.
  void kill();
  /// Returns when all are gone.
  void kill_all();
  /// Lets what is still running live on, as a daemon that the command started expects to.
  void release();

 private:
  Descriptor keeper_socket_;
  pid_t keeper_ = -1;
  pid_t pid_ = -1;
  std::optional<Exit> exit_;
};

}  // namespace warpstep::cli
