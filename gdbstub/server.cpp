#include "gdbstub/server.hpp"

#include <algorithm>
#include <future>
#include <system_error>

#include "gdbstub/session/worker.hpp"
#include "ptx/diagnosis.hpp"

namespace warpstep::gdb {
namespace {

/// Holds a target for a change, and leaves it as it was.
class Holding {
 public:
  explicit Holding(Target& target) : target_(target), was_held_(target.is_held()) { target.hold(); }
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;
  ~Holding() {
    if (!was_held_) target_.release();
  }

 private:
  Target& target_;
  bool was_held_;
};

std::optional<ptx::Problem> stepping_problem(const NewModule& module) {
  for (const Unit& unit : module.code->units) {
    const auto& functions = unit.ptx->functions;
    const auto problem = ptx::stepping_problem(*unit.ptx, module.from_cubin);
    const bool has_kernel =
        std::any_of(functions.begin(), functions.end(),
                    [](const ptx::Function& function) { return function.is_kernel; });
    if (problem && has_kernel) return problem;
  }
  return std::nullopt;
}

std::vector<std::byte> as_bytes(const std::string& text) {
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

}  // namespace

Server::Server(Options options) : worker_(std::make_unique<Worker>(std::move(options))) {}

Server::~Server() = default;

std::uint16_t Server::port() const { return worker_->port(); }

void Server::use_checker(const SharedDevice& device, checks::Checker& checker) {
  worker_->use_checker(device, checker);
}

void Server::program_started(pid_t pid) {
  worker_->call([&] { worker_->set_root(pid); });
}

bool Server::has_gdb() const { return worker_->has_gdb(); }

bool Server::is_watching(const SharedDevice& device) const { return worker_->is_watching(device); }

HostAction Server::module_loaded(const Inferior& inferior, const NewModule& module) {
  HostAction action;
  std::future<bool> gate;
  worker_->call([&] {
    Debuggee* debuggee = worker_->claim(inferior);
    if (debuggee == nullptr) return;
    const Holding holding(*debuggee->target);
    action.image = as_bytes(debuggee->target->add_modules({module.code}));
    debuggee->symbols.add(inferior.pid, module.origin, *module.code, module.shadows);
    const auto problem = stepping_problem(module);
    if (problem && worker_->options().source.view == Source::cuda) {
      worker_->tell_once(ptx::explain(*problem, module.origin));
    }
    if (module.before_main && worker_->starts_at_main(*debuggee)) return;
    gate = worker_->close_gate(*debuggee, std::nullopt);
  });
  action.trap = gate.valid() && gate.get();
  return action;
}

void Server::module_unloading(const Inferior& inferior, const LinkedModule& module) {
  worker_->call([&] {
    Debuggee* debuggee = worker_->debuggee_of(*inferior.device);
    if (debuggee == nullptr) return;
    const Holding holding(*debuggee->target);
    debuggee->symbols.remove(module);
    debuggee->target->remove_module(module);
  });
}

HostAction Server::reached_main(const Inferior& inferior, Address main, bool has_deferred_code) {
  std::future<bool> gate;
  worker_->call([&] {
    // A program that loads its device code later is still the one, if it was asked for by name
    // or is known to have some.
    const bool is_wanted = has_deferred_code || !worker_->options().process.empty();
    Debuggee* debuggee =
        is_wanted ? worker_->claim(inferior) : worker_->debuggee_of(*inferior.device);
    if (debuggee == nullptr) return;
    gate = worker_->close_gate(*debuggee, main == 0 ? std::nullopt : std::optional(main));
  });
  return {.trap = gate.valid() && gate.get()};
}

HostAction Server::call_failed(const Inferior& inferior, const std::string& explanation) {
  HostAction action;
  worker_->call([&] {
    Debuggee* debuggee = worker_->debuggee_of(inferior.pid);
    action.trap = debuggee != nullptr && debuggee->settings.stop_at_api_failures;
    if (action.trap) debuggee->notice += explanation + "\n";
  });
  return action;
}

void Server::serve_alone(const Inferior& inferior) {
  std::future<bool> gate;
  worker_->call([&] {
    Debuggee* debuggee = worker_->claim(inferior);
    if (debuggee == nullptr) return;
    Target& target = *debuggee->target;
    const Holding holding(target);
    debuggee->image = target.add_modules(target.device.modules());
    try {
      debuggee->image_path = target.folder.store("device-code", debuggee->image);
    } catch (const std::system_error& error) {
      worker_->tell_once(std::string(error.what()) + "; in gdb, leave `sysroot` as `target:`");
    }
    gate = worker_->close_gate(*debuggee, std::nullopt);
    worker_->listen();
  });
  if (gate.valid()) gate.wait();
}

void Server::device_ended(SharedDevice& device) {
  worker_->call([&] { worker_->release(device); });
}

void Server::alert(const SharedDevice& device, Alert alert) {
  worker_->alert(device, std::move(alert));
}

void Server::finish(int exit_status) { worker_->finish(exit_status); }

}  // namespace warpstep::gdb
