// One connection from gdb. Packets about lanes and device addresses are answered here, and the rest
// go on to gdbserver.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "gdbstub/calls/inferior_call.hpp"
#include "gdbstub/host/gdbserver.hpp"
#include "gdbstub/options.hpp"
#include "gdbstub/session/debuggee.hpp"

namespace warpstep::gdb {

class Session {
 public:
  /// `host` is null for a device with no host program.
  Session(Stream& stream, std::unique_ptr<Gdbserver> host, Debuggee& debuggee,
          const Options& options);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  /// Lets the host and the device run on.
  ~Session();

  /// Deals with whatever has come from gdb, the host and the device. Throws HostLost.
  void serve();

  /// Call after the debuggee has gained its target, and before it loses it.
  void take_target();
  void drop_target() {
    call_.reset();
    controller_.reset();
  }
  /// Stops what is running, as Ctrl-C does. The stop reply has been sent when it returns.
  void pause() { halt(true); }
  /// A device with no host has finished.
  void report_exit(int status);

  [[nodiscard]] bool is_running() const { return state_ == State::running; }
  /// The program has ended, or gdb has killed it or let it go.
  [[nodiscard]] bool is_over() const { return state_ == State::over; }
  [[nodiscard]] bool is_closed() const { return link_.is_closed(); }
  /// gdb has got as far as asking where the program stands.
  [[nodiscard]] bool has_begun() const { return !last_stop_.empty(); }

 private:
  enum class State : std::uint8_t { stopped, running, over };
  /// Nothing if the reply comes later.
  using Reply = std::optional<std::string>;
  /// The whole packet, and what follows its name.
  struct Packet {
    std::string_view whole;
    std::string_view arguments;
  };
  static constexpr std::string_view kError = "E01";

  // session.cpp: dispatch, and the connection itself.
  void handle(const Message& message);
  Reply dispatch(std::string_view packet);
  Reply pass_on(Packet packet);
  Reply supported(Packet packet);
  Reply attached(Packet packet);
  Reply pass_signals(Packet packet);
  Reply exec_file(Packet packet);
  Reply file(Packet packet);
  Reply monitor(Packet packet);
  Reply query(Packet packet);
  std::string answer(std::string_view query);
  Reply detach(Packet packet);
  Reply kill(Packet packet);
  void print(std::string_view text);
  void end();

  // threads.cpp
  Reply select_thread(Packet packet);
  Reply thread_alive(Packet packet);
  Reply current_thread(Packet packet);
  Reply thread_document(Packet packet);
  Reply first_threads(Packet packet);
  Reply more_threads(Packet packet);
  Reply thread_description(Packet packet);
  Reply registers(Packet packet);
  Reply host_state(Packet packet);
  [[nodiscard]] std::optional<LaneId> lane_of(const ThreadId& thread) const;
  [[nodiscard]] std::string thread_text(std::int64_t thread) const;
  [[nodiscard]] std::string thread_text(const LaneId& lane) const;
  [[nodiscard]] std::string name_of(const LaneId& lane) const;
  std::vector<LaneId> list_lanes();
  /// In the layout of the `g` packet.
  std::string real_registers(const LaneId& lane);

  // memory.cpp: memory, breakpoints and watchpoints.
  Reply read_memory(Packet packet);
  Reply write_memory(Packet packet);
  Reply change_point(Packet packet);
  Reply change_breakpoint(const PointRequest& request, bool insert);
  Reply change_watchpoint(const PointRequest& request, bool insert);
  /// Takes out the host's breakpoints in the twins of kernels that have one, and puts others back.
  void hide_twins();
  [[nodiscard]] std::optional<LaneId> looking_lane() const;
  [[nodiscard]] bool is_for_other_process() const;

  // calls.cpp
  Reply write_registers(Packet packet);
  /// Begins one if need be. Null for a host thread.
  InferiorCall* call_in(const std::optional<LaneId>& lane);
  /// False unless gdb is resuming in order to call a function.
  bool finish_call();

  // running.cpp
  Reply first_stop(Packet packet);
  Reply resume(Packet packet);
  Reply resume_plainly(Packet packet);
  Reply resume_backwards(Packet packet);
  Reply start(const std::vector<ResumeAction>& actions);
  void resume_host(const std::vector<ResumeAction>& actions);
  bool is_interrupted();
  void watch_running();
  void halt(bool interrupted);
  void report_host_stop(std::string reply);
  void report(Stop stop);
  void send_stop(std::string reply);

  Link link_;
  std::unique_ptr<Gdbserver> host_;
  Debuggee& debuggee_;
  const Options& options_;
  std::optional<Controller> controller_;
  /// From when gdb first writes to a lane's registers or stack until it next resumes for real.
  std::optional<InferiorCall> call_;

  State state_ = State::stopped;
  bool interrupt_wanted_ = false;
  /// gdb has resumed every thread, and the device with them.
  bool everyone_runs_ = false;
  std::string last_stop_;
  /// What the device said of it.
  std::string explanation_;
  /// Since the device last left the present: that the host has not gone with it.
  bool has_told_of_host_ = false;
  /// The last stop's signal is ours, and the host must not get it.
  bool signal_was_made_up_ = false;
  /// Our own breakpoint at `main`, on the way to the first stop.
  std::optional<Address> start_breakpoint_;

  bool multiprocess_ = false;
  /// This gdb was built without XML, and so cannot show threads' names.
  bool lacks_names_ = false;
  std::size_t register_bytes_ = 0;
  /// The threads that `Hg` and `Hc` chose.
  ThreadId general_thread_;
  ThreadId resumed_thread_;
  /// The last one that gdb chose, which takes the stops for which no lane is to blame.
  std::int64_t host_thread_ = 0;
  std::string thread_document_;
  std::vector<std::string> thread_batches_;
  /// An IDE takes a thread that it has seen to last until the program moves, whatever the focus.
  bool keeps_threads_ = false;
  std::set<LaneId> listed_since_stop_;

  std::set<Address> host_breakpoints_;
  std::set<Address> hidden_breakpoints_;
};

}  // namespace warpstep::gdb
