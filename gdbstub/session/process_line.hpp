// One process's Session, behind the switchboard. The Session takes the line for its gdb.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gdbstub/session/session.hpp"

namespace warpstep::gdb {

class ProcessLine : public Stream {
 public:
  /// How a Session that is busy with a long step or command reaches gdb.
  struct Exchange {
    std::function<bool(const ProcessLine&)> take_interrupt;
    /// Passes on a packet of console text, unless it has to wait for the line's turn.
    std::function<bool(const ProcessLine&, std::string_view packet)> print;
  };

  ProcessLine(std::unique_ptr<Gdbserver> host, Debuggee& debuggee, const Options& options,
              const Exchange& exchange);

  /// Hands the Session a packet. What it answers, at once or later, is news.
  void put(std::string_view packet);
  /// For a packet that is answered at once. It leaves earlier news alone.
  std::string ask(std::string_view packet);
  void interrupt();
  /// Stops the process for another's sake. That makes no news, unless it had a stop of its own.
  void pause();
  /// Lets the Session see to its host and device. These all throw HostLost.
  void serve();

  /// Null once the process has ended, or gdb has let it go.
  [[nodiscard]] Session* session() { return session_ ? &*session_ : nullptr; }
  [[nodiscard]] bool is_open() const { return session_.has_value(); }
  [[nodiscard]] bool is_running() const { return session_ && session_->is_running(); }
  /// Only while the line is open.
  [[nodiscard]] Debuggee& debuggee() const { return debuggee_; }

  std::optional<std::string> receive(bool wait) override;
  void send(std::string_view bytes) override;
  [[nodiscard]] bool is_worth_logging() const override { return false; }

  const pid_t process;
  /// gdb has the process as an inferior.
  bool is_known = false;
  /// The reply that gdb has yet to get, and the packets of console text that go before it.
  std::optional<std::string> news;
  std::vector<std::string> console;
  /// The last packet of each name that has set something for the whole connection.
  std::map<std::string, std::string> setup;
  /// Its threads as gdb last got them, in each of the protocol's two forms.
  std::string thread_elements;
  std::vector<std::string> thread_batches;

 private:
  Debuggee& debuggee_;
  const Exchange& exchange_;
  std::string inbox_;
  Deframer replies_{kMaxReplySize};
  std::optional<Session> session_;
};

}  // namespace warpstep::gdb
