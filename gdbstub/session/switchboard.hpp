// Shares one connection from gdb among the command's processes. Each has a Session and a gdbserver
// of its own, and is one of gdb's inferiors.
//
// gdb resumes only its current inferior, but processes wait for each other. So here they all
// continue together, and stop together.
#pragma once

#include <deque>
#include <list>

#include "gdbstub/session/process_line.hpp"
#include "gdbstub/session/remote_files.hpp"

namespace warpstep::gdb {

class Switchboard {
 public:
  struct Surroundings {
    Transport& transport;
    const Options& options;
    /// The command's first process.
    pid_t root = 0;
    /// Whether warpstep is ending, so that a step must give up.
    std::function<bool()> is_ending;
    /// Makes a debuggee for a forked child that gdb holds on to.
    std::function<Debuggee&(pid_t)> adopt;
    std::function<void(const std::string&)> warn;
  };

  /// Throws HostLost.
  Switchboard(std::unique_ptr<Stream> gdb, Debuggee& first, Surroundings surroundings);

  /// For a process that waits at its gate with no image announced yet, since gdb would not look
  /// for earlier ones. gdb meets it when it next lets the others run.
  void add(Debuggee& debuggee);
  /// Whether it has been added, and has neither ended nor been let go.
  [[nodiscard]] bool holds(const Debuggee& debuggee) const;
  /// Null unless its host is attached.
  [[nodiscard]] Session* session_of(const Debuggee& debuggee);

  /// Deals with whatever has come from gdb and the processes. Throws HostLost.
  void serve();
  /// The command has ended.
  void report_exit(int status);

  /// Something runs, or has ended and gdb has yet to hear of that.
  [[nodiscard]] bool is_busy() const;
  /// gdb has no process left.
  [[nodiscard]] bool is_over() const;
  [[nodiscard]] bool is_closed() const { return link_.is_closed(); }
  /// gdb has got as far as asking where the program stands.
  [[nodiscard]] bool has_begun() const { return has_begun_; }

 private:
  /// A child that its parent's gdbserver holds, since gdb has not let it go yet.
  struct Fork {
    pid_t parent = 0;
    pid_t child = 0;
    bool shares_memory = false;
  };

  // switchboard.cpp: which line a packet is for.
  void listen();
  bool take_interrupt(const ProcessLine& line);
  void handle(const Message& message);
  std::optional<std::string> answer(const std::string& packet);
  std::string ask(ProcessLine& line, const std::string& packet);
  std::string list_threads(const std::string& packet);
  void share_settings(const ProcessLine& from);
  [[nodiscard]] ProcessLine* line_of(std::int64_t process);
  [[nodiscard]] ProcessLine* any_open_line();

  // turns.cpp: resuming and stopping together.
  ProcessLine& connect(Debuggee& debuggee);
  void connect_newcomers();
  void keep_forked_child();
  void catch_up(ProcessLine& line);
  void resume(ProcessLine& line, const std::string& packet);
  void settle();
  [[nodiscard]] ProcessLine* next_to_report();
  [[nodiscard]] bool must_wait(const ProcessLine& line) const;
  void report(ProcessLine& line);
  void print(const std::string& text);

  std::unique_ptr<Stream> stream_;
  Link link_;
  Surroundings surroundings_;
  ProcessLine::Exchange exchange_;
  std::deque<Message> unread_;
  std::list<ProcessLine> lines_;
  std::vector<Debuggee*> newcomers_;
  std::optional<Fork> fork_;

  /// The processes of gdb's last `Hg`, of the thread that it shows, and of the packet in hand or
  /// the resumption under way.
  pid_t general_;
  pid_t selected_;
  pid_t addressed_;

  bool has_begun_ = false;
  /// A stop that was held for another process may outlast that one.
  bool has_had_several_ = false;
  bool multiprocess_ = false;
  bool awaits_stop_ = false;
  bool everyone_runs_ = false;
  /// The packet in hand came before warpstep began to end.
  bool may_give_up_ = false;
  /// No further process is worth waiting for.
  bool is_last_call_ = false;
  bool has_explained_wait_ = false;

  /// As ProcessLine::setup.
  std::map<std::string, std::string> setup_;
  Settings settings_;
  std::string thread_document_;
  std::deque<std::string> thread_batches_;
  RemoteFiles files_;
};

}  // namespace warpstep::gdb
