// The gdb that the `gdb` verb starts. It outlasts a run, since its user may ask for another.
#pragma once

#include <optional>
#include <string>

#include "cli/options/options.hpp"
#include "cli/system/process_tree.hpp"

namespace warpstep::cli {

class GdbProcess {
 public:
  explicit GdbProcess(const DebuggerOptions& options) : options_(options) {}

  /// Starts gdb, or answers its request for a new run. Throws Refusal.
  void connect_to(std::uint16_t port);
  /// Answers that request: the run has ended with nothing to debug.
  void disappoint() { answer("none"); }
  /// A request for a new run, as gdb::Options::restart gets it. It never waits.
  [[nodiscard]] std::optional<std::string> take_request();

  /// Null until it has started.
  [[nodiscard]] ProcessTree* tree() { return tree_ ? &*tree_ : nullptr; }
  /// Becomes readable when there is a request; -1 while there can be none.
  [[nodiscard]] int request_descriptor() const { return requests_.get(); }

 private:
  void answer(const std::string& text);

  const DebuggerOptions& options_;
  std::optional<ProcessTree> tree_;
  Descriptor requests_;
  bool owes_answer_ = false;
};

/// The command for such a request. As in gdb, a shell reads the new arguments.
[[nodiscard]] std::vector<std::string> command_for(const std::vector<std::string>& command,
                                                   std::string_view request);

}  // namespace warpstep::cli
