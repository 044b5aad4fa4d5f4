// A command, with the service that answers the CUDA calls of its processes.
#include <fmt/core.h>

#include <chrono>
#include <csignal>
#include <map>

#include "cli/debug/debugger.hpp"
#include "cli/session/monitor.hpp"
#include "cli/session/workload.hpp"
#include "cli/system/console.hpp"
#include "cli/system/process_tree.hpp"
#include "gdbstub/host/gdbserver.hpp"
#include "runtime_shim/service/gpu_choice.hpp"
#include "runtime_shim/service/service.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

service::Options service_options(const Session& session) {
  const Options& options = session.options;
  const bool finds_races = options.is_checked() && options.check.kinds.has(checks::Kind::race);
  return {.device = session.device_options,
          .device_count = options.devices,
          .is_gpu_given = options.architecture.has_value(),
          .is_checked = options.is_checked(),
          .capture_sites =
              options.is_checked() || options.is_debuggable() || session.recording.has_value(),
          .watch_host_accesses = finds_races,
          .is_strict = options.is_checked() && options.check.strict,
          .trace_calls = options.log,
          .debuggable = options.is_debuggable()};
}

class ProgramWorkload : public Workload, public service::Listener {
 public:
  ProgramWorkload(Session& session, Debugger* debugger)
      : session_(session),
        debugger_(debugger),
        service_(service_options(session), *this),
        tree_(
            {session.options.command, service_.environment(), session.options.verb == Verb::gdb}) {
    if (debugger_ != nullptr) debugger_->server().program_started(tree_.pid());
  }

  [[nodiscard]] int descriptor() const override { return tree_.descriptor(); }

  /// A command that ends by itself may have left a process that is still being served.
  [[nodiscard]] std::optional<Exit> exit() override {
    const std::optional<Exit> exit = tree_.exit();
    if (!exit || exit->signal != 0 || was_asked_to_end_) return exit;
    const std::lock_guard lock(mutex_);
    if (!monitors_.empty()) idle_since_.reset();
    if (!monitors_.empty() || awaits_background()) return std::nullopt;
    tree_.release();
    return exit;
  }

  bool pass_on(Signal signal) override {
    was_asked_to_end_ = was_asked_to_end_ || signal.asks_to_end();
    if (tree_.exit()) return signal.from_terminal;
    if (!signal.from_terminal) tree_.signal(signal.number);
    return true;
  }

  void kill() override { tree_.kill(); }

  void stop() override {
    tree_.kill_all();
    service_.wait_until_idle();
  }

  void process_started(service::Process& process) override {
    SharedDevice& shared = process.device();
    const auto frames = [&process](HostSite site) { return process.frames(site); };
    auto made = std::make_unique<Monitor>(
        session_, shared, *shared.use(), std::string(base_name(process.name())), frames,
        std::bind_front(&service::Process::may_touch, &process), debugger_,
        [pid = process.pid()] { ::kill(pid, SIGKILL); });
    made->use_host_pages(std::bind_front(&service::Process::touched_pages, &process));
    survey_files_of(process);
    // Whoever checks a capture needs to know of pools and of ordered allocations.
    const bool tells_checker = session_.options.is_checked() || session_.recording;
    process.use_checker(tells_checker ? &made->checker() : nullptr);
    Monitor& monitor = session_.add(std::move(made));
    const std::lock_guard lock(mutex_);
    monitors_[&process] = &monitor;
  }

  void process_ended(service::Process& process, bool in_good_order) override {
    if (debugger_ != nullptr) debugger_->process_ended(process, in_good_order);
    std::unique_lock lock(mutex_);
    const Monitor& monitor = *monitors_.at(&process);
    lock.unlock();
    if (in_good_order) survey_files_of(process);
    process.use_checker(nullptr);
    session_.take(monitor)->finish(in_good_order);
    lock.lock();
    monitors_.erase(&process);
    session_.wake();
  }

  std::string take_findings(service::Process& process) override {
    std::unique_lock lock(mutex_);
    Monitor& monitor = *monitors_.at(&process);
    lock.unlock();
    return monitor.take_findings();
  }

  void note(const std::string& text) override { say(text); }

  void cannot_run(const std::string& why) override {
    say(why);
    session_.update([](Tally& tally) { tally.unsupported = true; });
  }

  void cannot_check(const std::string& why) override {
    session_.options.is_checked() ? cannot_run(why) : say(why);
  }

  // The service calls these only when there is a debugger.

  service::DebuggerOrder module_loaded(service::Process& process,
                                       const service::LoadedModule& module) override {
    return debugger_->module_loaded(process, module);
  }
  void module_unloading(service::Process& process, const service::LoadedModule& module) override {
    debugger_->module_unloading(process, module);
  }
  service::DebuggerOrder reached_main(service::Process& process, bool has_deferred_code) override {
    return debugger_->reached_main(process, has_deferred_code);
  }
  service::DebuggerOrder call_failed(service::Process& process, const std::string& call,
                                     const std::string& error) override {
    return debugger_->call_failed(process, call, error);
  }

 private:
  /// A source file's code is loaded only when something of it is used.
  void survey_files_of(const service::Process& process) {
    if (!session_.survey) return;
    for (const std::string& file : service::code_files_of(process.pid()))
      session_.survey->add_file(file, session_.device_options.gpu);
  }

  /// A process that the command put in the background may be on its way to its first CUDA call.
  bool awaits_background() {
    constexpr std::chrono::seconds kPatience(5);
    if (!session_.options.is_checked() || session_.options.waits_for_gdb()) return false;
    const auto now = std::chrono::steady_clock::now();
    if (!idle_since_) idle_since_ = now;
    const bool is_patient = now - *idle_since_ < kPatience;
    const std::vector<Survivor> survivors = tree_.survivors();
    for (const Survivor& survivor : survivors) {
      // Where gdb may attach, every process has the library.
      const bool has_cuda = debugger_ == nullptr && service::has_cuda_loaded(survivor.pid);
      if (is_patient && (has_cuda || survivor.is_busy)) return true;
      if (!has_cuda) continue;
      session_.update([&](Tally& tally) {
        tally.unfinished.insert(
            fmt::format("{} was left in the background before its first CUDA call; have the "
                        "command wait for it",
                        survivor.name));
      });
    }
    if (survivors.empty()) return false;
    say(fmt::format("{} is left in the background, where it cannot use CUDA any more",
                    survivors.front().name));
    return false;
  }

  Session& session_;
  Debugger* debugger_;
  bool was_asked_to_end_ = false;
  /// When the command had ended, and no process was being served.
  std::optional<std::chrono::steady_clock::time_point> idle_since_;
  std::mutex mutex_;
  std::map<const service::Process*, Monitor*> monitors_;
  service::Service service_;
  ProcessTree tree_;
};

}  // namespace

std::unique_ptr<Workload> start_program(Session& session, Debugger* debugger) {
  if (debugger != nullptr) gdb::require_ptrace();
  return std::make_unique<ProgramWorkload>(session, debugger);
}

}  // namespace warpstep::cli
