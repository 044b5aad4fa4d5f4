// The gdb remote stub, as the rest of warpstep sees it.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gdbstub/host/host_symbols.hpp"
#include "gdbstub/options.hpp"
#include "gdbstub/session/inferior.hpp"
#include "gdbstub/target/alert.hpp"

namespace warpstep::checks {
class Checker;
}  // namespace warpstep::checks

namespace warpstep::gdb {

class Worker;

struct NewModule {
  std::shared_ptr<const LinkedModule> code;
  /// The program or library that holds it.
  std::string origin;
  bool from_cubin = false;
  /// It is linked into a program that has not reached `main`.
  bool before_main = false;
  std::vector<Shadow> shadows;
};

/// What the host thread that made a call has to do for the debugger.
struct HostAction {
  /// To register through gdb's JIT interface.
  std::vector<std::byte> image;
  bool trap = false;
};

/// Serves one gdb at a time from a thread of its own. Any thread may call it, but only alert() and
/// is_watching() while it holds the device. The calls that say so wait for gdb if
/// Options::wait_for_gdb is set.
class Server {
 public:
  /// Takes the port. Throws std::runtime_error.
  explicit Server(Options options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  [[nodiscard]] std::uint16_t port() const;
  [[nodiscard]] bool has_gdb() const;
  /// Whether a gdb would stop for what happens on this device. For whoever holds it.
  [[nodiscard]] bool is_watching(const SharedDevice& device) const;

  /// The command has started. gdb may attach to it before it first uses CUDA.
  void program_started(pid_t pid);
  /// Lets gdb mark unwritten values. Call it before the device loads anything.
  void use_checker(const SharedDevice& device, checks::Checker& checker);
  /// After `main` has begun, the first module waits for gdb.
  HostAction module_loaded(const Inferior& inferior, const NewModule& module);
  void module_unloading(const Inferior& inferior, const LinkedModule& module);
  /// Waits for gdb. `main` is 0 if its address is not known.
  HostAction reached_main(const Inferior& inferior, Address main, bool has_deferred_code);
  HostAction call_failed(const Inferior& inferior, const std::string& explanation);
  /// Offers a device with no host program, once its launch is queued. Waits for gdb.
  void serve_alone(const Inferior& inferior);
  /// Call before a device is destroyed.
  void device_ended(SharedDevice& device);

  /// Stops gdb for a finding. Call it from inside the observer that made the finding.
  void alert(const SharedDevice& device, Alert alert);

  /// Tells gdb how the program ended, and stops serving.
  void finish(int exit_status);

 private:
  std::unique_ptr<Worker> worker_;
};

}  // namespace warpstep::gdb
