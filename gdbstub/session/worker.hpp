// The server's thread: it owns the debuggees, accepts connections, and runs other threads' errands.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "gdbstub/session/inferior.hpp"
#include "gdbstub/session/switchboard.hpp"

namespace warpstep::gdb {

class Worker {
 public:
  explicit Worker(Options options);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  // For any thread.

  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] const Options& options() const { return options_; }
  /// Runs `errand` on the server's thread and waits for it. Once finish() has been called, it
  /// only waits for that thread to let go of the device.
  void call(const std::function<void()>& errand);
  [[nodiscard]] bool has_gdb() const { return has_gdb_; }
  /// These two are for whoever holds the device.
  [[nodiscard]] bool is_watching(const SharedDevice& device);
  void alert(const SharedDevice& device, Alert alert);
  void use_checker(const SharedDevice& device, checks::Checker& checker);
  void finish(int exit_status);

  // For errands.

  void set_root(pid_t root);
  void listen();
  /// Makes this one of the processes that gdb gets, unless it has the wrong name.
  Debuggee* claim(const Inferior& inferior);
  void release(const SharedDevice& device);
  [[nodiscard]] Debuggee* debuggee_of(const SharedDevice& device);
  [[nodiscard]] Debuggee* debuggee_of(pid_t process);
  /// Whether gdb will connect to this process, rather than meet it through another.
  [[nodiscard]] bool starts_at_main(const Debuggee& debuggee) const;
  /// The first time for a process, if it has to wait for gdb: a future that says, once gdb has it,
  /// whether the program must trap.
  std::future<bool> close_gate(Debuggee& debuggee, std::optional<Address> main);
  /// Says something on stderr and in gdb's console.
  void tell_once(const std::string& text);

 private:
  void run();
  /// False once the server is to stop.
  bool run_errands();
  void accept();
  void serve();
  void connect(std::unique_ptr<Stream> stream);
  void close_session();
  [[nodiscard]] Debuggee& add_debuggee(pid_t process);
  /// Forgets those that have neither a device nor a gdb.
  void drop_idle_debuggees();
  [[nodiscard]] bool is_ending();
  [[nodiscard]] bool is_connected() const { return gdb_ && !gdb_->is_over(); }
  void open_gates();
  void fail(const std::string& why);

  Options options_;
  Transport transport_;
  std::uint16_t port_;
  bool is_listening_ = false;
  pid_t root_ = 0;
  /// The first gdb has come, or will not.
  bool has_waited_ = false;
  std::set<std::string> told_;

  /// In the order in which they came.
  std::list<Debuggee> debuggees_;
  /// Those that have got past their gate, or stand at it.
  std::set<const Debuggee*> started_;
  std::optional<Switchboard> gdb_;
  std::atomic<bool> has_gdb_ = false;

  /// Guards what follows.
  std::mutex mutex_;
  std::deque<std::packaged_task<void()>> errands_;
  /// Those of devices that have not been claimed.
  std::map<const SharedDevice*, checks::Checker*> checkers_;
  std::optional<int> exit_status_;
  /// Only the server's thread changes it.
  std::map<const SharedDevice*, Debuggee*> devices_;

  bool has_stopped_ = false;
  std::condition_variable stopped_;

  std::thread thread_;
};

}  // namespace warpstep::gdb
