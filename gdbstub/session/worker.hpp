// The server's thread: it owns the debuggee, accepts connections, and runs other threads' errands.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "gdbstub/session/session.hpp"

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
  /// For whoever holds the device.
  void alert(const SharedDevice& device, Alert alert);
  void finish(int exit_status);

  // For errands.

  void set_root(pid_t root);
  void listen();
  /// Makes this the process that gdb gets, unless another is or it has the wrong name.
  Debuggee* claim(pid_t process, SharedDevice& device);
  void release(const SharedDevice& device);
  [[nodiscard]] Debuggee* debuggee_of(const SharedDevice& device);
  [[nodiscard]] Debuggee* debuggee_of(pid_t process);
  /// The first time, if gdb is to be waited for: a future that says, once it is there, whether the
  /// program must trap.
  std::future<bool> close_gate(std::optional<Address> main);
  /// Says something on stderr and in gdb's console.
  void tell_once(const std::string& text);

 private:
  void run();
  /// False once the server is to stop.
  bool run_errands();
  void accept();
  void serve();
  void close_session();
  void fail(const std::string& why);

  Options options_;
  Transport transport_;
  std::uint16_t port_;
  bool is_listening_ = false;
  pid_t root_ = 0;
  bool has_waited_ = false;
  std::set<std::string> told_;

  std::optional<Debuggee> debuggee_;
  std::unique_ptr<Stream> stream_;
  std::optional<Session> session_;

  /// Guards what follows.
  std::mutex mutex_;
  std::deque<std::packaged_task<void()>> errands_;
  std::optional<int> exit_status_;
  const SharedDevice* device_ = nullptr;
  Target* target_ = nullptr;

  bool has_stopped_ = false;
  std::condition_variable stopped_;

  std::thread thread_;
};

}  // namespace warpstep::gdb
