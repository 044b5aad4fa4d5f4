// Takes signals as data, so that the main thread alone deals with them.
#pragma once

#include <optional>

#include "cli/system/files.hpp"

namespace warpstep::cli {

struct Signal {
  int number = 0;
  /// A terminal signals the whole foreground group, so the program has had it too.
  bool from_terminal = false;

  /// Ctrl-C, a hang-up and the like, as opposed to a message such as SIGUSR1.
  [[nodiscard]] bool asks_to_end() const;
};

/// For a signal that asks to end, and has been taken: it ends warpstep in a few seconds at the
/// latest.
void insist_on(int signal);

/// Make it before any thread starts. The signals stay blocked for good, but one that asks to end
/// and is not taken for a few seconds ends warpstep, whatever the main thread is waiting for.
class Signals {
 public:
  Signals();
  [[nodiscard]] int descriptor() const { return file_.get(); }
  [[nodiscard]] std::optional<Signal> take();

 private:
  Descriptor file_;
};

}  // namespace warpstep::cli
