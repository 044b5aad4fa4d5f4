// Serves the CUDA calls of a program and its children. Each process gets a device and a thread.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "interpreter/code/source_place.hpp"
#include "interpreter/device/shared_device.hpp"

namespace warpstep::checks {
class Checker;
}

namespace warpstep::service {

struct Options {
  DeviceOptions device;
  unsigned device_count = 1;
  /// Every process gets `device.gpu`, and PTX that it cannot run is refused. Otherwise each gets
  /// the GPU that its kernels need.
  bool is_gpu_given = false;
  /// Python's hooks then show the checks what they would not see.
  bool is_checked = false;
  /// Take the host's call stack at each call that a finding may name.
  bool capture_sites = false;
  /// Protect the pages that unsynchronised work has written. The program then gets SIGSEGVs and
  /// SIGTRAPs of ours, which a debugger would see.
  bool watch_host_accesses = false;
  /// As checks::Options::strict.
  bool is_strict = false;
  /// Log each call and its result, at spdlog's debug level.
  bool trace_calls = false;
  /// Load debuggable modules as they are registered, call the Listener's debugger hooks, and let
  /// this process's descendants attach.
  bool debuggable = false;
};

/// A process that has made a CUDA call. It stays valid until Listener::process_ended returns.
class Process {
 public:
  Process() = default;
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  virtual ~Process() = default;

  [[nodiscard]] virtual pid_t pid() const = 0;
  /// The path of its executable.
  [[nodiscard]] virtual const std::string& name() const = 0;
  [[nodiscard]] virtual SharedDevice& device() = 0;
  /// The program's frames, inlined ones too, innermost first. Without line information `file` is
  /// the program or library, and `line` is 0. For whoever holds the device.
  [[nodiscard]] virtual std::vector<SourcePlace> frames(HostSite site) = 0;
  /// The checker that hears of host accesses and of pooled memory, or null. Calling its finish()
  /// is left to its owner.
  virtual void use_checker(checks::Checker* checker) = 0;
  /// As Checker::use_host_pages takes it.
  [[nodiscard]] virtual std::uint64_t touched_pages(Address first_page) = 0;
  /// Whether a device's kernels may read, or write, the allocation at `address`.
  [[nodiscard]] virtual bool may_touch(Address address, int device, bool writes) = 0;
  /// In a debugger hook: Listener::reached_main is still to come.
  [[nodiscard]] virtual bool is_before_main() const = 0;
  /// Just past `main`'s prologue, from Listener::reached_main on; 0 for a stripped program.
  [[nodiscard]] virtual Address main_address() const = 0;
};

/// The host variable that stands for a __device__ or __constant__ one.
struct Shadow {
  Address host = 0;
  std::uint64_t size = 0;
  Address device = 0;
};

struct LoadedModule {
  std::shared_ptr<const LinkedModule> code;
  /// The program or library that holds it, or a name for code that was made at run time.
  std::string origin;
  /// Its PTX was recovered from a cubin.
  bool from_cubin = false;
  std::vector<Shadow> shadows;
};

/// What the host thread that waits in a debugger hook does before it goes on.
struct DebuggerOrder {
  /// An ELF image to announce through gdb's JIT interface. One given for a module is withdrawn
  /// when that module is unloaded.
  std::vector<std::byte> image;
  /// Then run an int3.
  bool trap = false;
};

/// Called on the process's own serving thread, which does not hold the device meanwhile. A hook may
/// block; nothing of that process is served until it returns.
class Listener {
 public:
  Listener() = default;
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  virtual ~Listener() = default;

  /// Nothing is loaded or allocated yet: the time to add observers.
  virtual void process_started(Process& /*process*/) {}
  /// `in_good_order`: it called exit(), its work has run, and its exit handlers too. Then it is
  /// kept waiting until this returns. The device is destroyed afterwards.
  virtual void process_ended(Process& /*process*/, bool /*in_good_order*/) {}

  /// Something that the user should know. Each text comes once.
  virtual void note(const std::string& /*text*/) {}
  /// warpstep cannot do its job: there is no PTX, say. The call fails when this returns.
  /// Faults and deadlocks are not told here; an Observer hears those.
  virtual void cannot_run(const std::string& /*why*/) {}
  /// A call has failed that a GPU would have served. The program may do without, but what it
  /// would then have done goes unchecked. Each text comes once.
  virtual void cannot_check(const std::string& /*why*/) {}
  /// The text of the process's findings that have been made or repeated since the last call.
  virtual std::string take_findings(Process& /*process*/) { return {}; }

  // The debugger's hooks, with Options::debuggable.

  /// Its host stubs are registered, and none of its code has run.
  virtual DebuggerOrder module_loaded(Process& /*process*/, const LoadedModule& /*module*/) {
    return {};
  }
  /// Its image has been withdrawn, and the device still has it.
  virtual void module_unloading(Process& /*process*/, const LoadedModule& /*module*/) {}
  /// The constructors have run and `main` is next. Only for a program that has CUDA linked in.
  /// `has_deferred_code`: a library has PTX that will be loaded when it is first used.
  virtual DebuggerOrder reached_main(Process& /*process*/, bool /*has_deferred_code*/) {
    return {};
  }
  virtual DebuggerOrder call_failed(Process& /*process*/, const std::string& /*call*/,
                                    const std::string& /*error*/) {
    return {};
  }
};

class Service {
 public:
  /// Starts listening. Throws std::runtime_error if warpstep's libraries are missing.
  Service(const Options& options, Listener& listener);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  /// Drops the processes that are left, within a slice. No device may be frozen.
  ~Service();

  /// `NAME=value` entries that override this process's environment for the program.
  [[nodiscard]] std::vector<std::string> environment() const;
  /// Returns when no process is connected, and each process_ended has returned.
  void wait_until_idle();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

/// Whether a process that the service has started has registered device code or made a call.
[[nodiscard]] bool has_cuda_loaded(pid_t process);

/// Where the libraries for the program lie: lib/warpstep, beside this executable's bin.
[[nodiscard]] std::string library_folder();

}  // namespace warpstep::service
