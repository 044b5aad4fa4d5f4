// The host process, through a gdbserver of our own that is attached to it.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>

#include "gdbstub/host/guard_signals.hpp"
#include "gdbstub/protocol/requests.hpp"
#include "gdbstub/protocol/transport.hpp"

namespace warpstep::gdb {

inline constexpr std::size_t kMaxReplySize = 1 << 20;

/// gdbserver cannot be started, or has gone. `what()` says what to do.
class HostLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws HostLost if this system would not let gdbserver hold any process.
void require_ptrace();

/// A whole `qXfer` document, from a server that `ask` reaches.
[[nodiscard]] std::string read_transfer(std::string_view object,
                                        const std::function<std::string(const std::string&)>& ask);

[[nodiscard]] std::string point_packet(const PointRequest& point, bool insert);

/// Any call may throw HostLost.
class Gdbserver {
 public:
  /// Leaves the process stopped. `may_have_guards` is for one that is checked for host races.
  Gdbserver(Transport& transport, pid_t process, bool may_have_guards);
  Gdbserver(const Gdbserver&) = delete;
  Gdbserver& operator=(const Gdbserver&) = delete;
  /// Lets the process go, if it is still there.
  ~Gdbserver();

  /// The reply as it came, fit to pass on.
  std::string forward(std::string_view packet);
  /// The reply, fit to read.
  std::string ask(std::string_view packet) { return expand_runs(forward(packet)); }
  /// A whole `qXfer` document.
  std::string read_document(std::string_view object);

  /// `actions` is what follows `vCont`. `again` takes their place if the process must be resumed
  /// once more, so it carries no signal.
  void resume(std::string_view actions, std::string again);
  [[nodiscard]] bool is_running() const { return running_; }
  /// The stop reply, once the process has stopped by itself.
  std::optional<std::string> poll();
  /// Stops the process. Returns a stop reply if something else stopped it first.
  std::optional<std::string> halt();
  void kill();
  /// For a process that a SIGSTOP kept in place until we attached.
  void undo_stop_signal();
  /// Sets or removes a breakpoint or watchpoint, and returns the reply. gdbserver would leave those
  /// that are still set in the process when it lets go.
  std::string change_point(const PointRequest& point, bool insert);
  /// Moves the stopped thread past the `int3` that it stands on.
  void skip_trap();
  /// Whether a stop reply says that the process has ended.
  [[nodiscard]] static bool is_exit(std::string_view reply) {
    return reply.starts_with('W') || reply.starts_with('X');
  }

 private:
  class Helper;

  std::optional<std::string> receive(bool wait);
  bool is_our_stop(std::string_view reply);

  // guard_detours.cpp. Each gives nothing for a stop that gdb should not hear of, after which the
  // process runs again.
  std::optional<std::string> sift(std::string reply);
  std::optional<std::string> pass_on(const GuardSignal& signal, std::string reply);
  std::optional<std::string> take_return(std::string reply);
  void await_return(const ThreadPlace& place, std::optional<std::string> reply);
  void end_step_past(bool has_moved);
  void set_own_breakpoint(std::uint64_t address, bool insert);
  [[nodiscard]] bool awaits_return_to(std::uint64_t address) const;
  [[nodiscard]] bool is_stepping(const std::string& thread) const;

  pid_t process_;
  bool may_have_guards_;
  std::unique_ptr<Helper> helper_;
  std::unique_ptr<Stream> stream_;
  Link link_;
  bool running_ = false;
  bool has_ended_ = false;
  std::string again_;
  std::set<std::pair<PointKind, MemoryRange>> points_;
  /// A SIGSTOP that we sent has not been reported yet.
  bool owes_stop_ = false;
  /// Nor a SIGCONT.
  bool owes_continue_ = false;
  /// Where threads come back to from the guard's handler, with any stop that gdb then gets.
  std::map<ThreadPlace, std::optional<std::string>> returns_;
  /// The thread that alone runs, for one instruction from there.
  std::optional<ThreadPlace> stepping_past_;
  /// The guard's signal that gdb was given under another name.
  std::string disguised_;
};

}  // namespace warpstep::gdb
