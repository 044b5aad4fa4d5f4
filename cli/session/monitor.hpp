// Everything that the command line attaches to one device: checkers, recorder and tracer.
#pragma once

#include <atomic>
#include <chrono>
#include <optional>

#include "cli/capture/recorder.hpp"
#include "cli/session/deadlock_watch.hpp"
#include "cli/session/session.hpp"
#include "interpreter/checks/checker.hpp"
#include "interpreter/device/shared_device.hpp"
#include "interpreter/profile/profiler.hpp"

namespace warpstep::cli {

class Debugger;

class Monitor : public Observer {
 public:
  using MayTouch = decltype(Sight::may_touch);

  /// The caller holds `device`, which `shared` guards, and has not used it yet. `debugger` may be
  /// null. `end_process` is called, from any thread, when a deadlock is certain.
  Monitor(Session& session, SharedDevice& shared, Device& device, std::string name,
          HostFrames host_frames, MayTouch may_touch, Debugger* debugger,
          std::function<void()> end_process);

  /// Hands the findings to the session, and leaves the device. Only a program that has ended in
  /// good order has leaks.
  void finish(bool look_for_leaks);

  [[nodiscard]] checks::Checker& checker() { return *checker_; }
  /// As Checker::use_host_pages.
  void use_host_pages(std::function<std::uint64_t(Address)> touched);
  /// As service::Listener::take_findings.
  [[nodiscard]] std::string take_findings();

  // For the main thread, while no debugger has the device.

  /// Shows the progress of a launch that has run for a while. False if there is none.
  bool show_progress();
  /// A launch's findings wait for its end, but not for long.
  void show_overdue_findings();
  /// The run is being ended from outside. Returns where each warp stands.
  std::string cut_short();

  void on_load(const LinkedModule& module) override;
  void on_submit(WorkId id, const Work& work, WarpContext* warp) override;
  void on_grid_begin(const Grid& grid) override;
  void on_work_end(WorkId id, const Work& work) override;
  void on_fault(const Fault& fault) override;
  void on_deadlock() override;

 private:
  [[nodiscard]] checks::Options checker_options();
  /// gdb's console is our stderr, so what one shows the other need not.
  [[nodiscard]] bool shares_terminal() const;
  void hear(const checks::Finding& finding, const checks::Occasion& occasion);
  [[nodiscard]] std::string text_of(const checks::Finding& finding) const;
  /// Those that have not been shown yet.
  void show_findings();
  void show_changed_findings();

  Session& session_;
  SharedDevice& shared_;
  Device& device_;
  std::string name_;
  HostFrames host_frames_;
  Debugger* debugger_;
  std::optional<Recorder> recorder_;
  std::optional<Tracer> tracer_;
  std::optional<profile::Profiler> profiler_;
  std::optional<checks::Checker> checker_;
  DeadlockWatch deadlock_;
  std::uint64_t launches_ = 0;
  std::set<std::string, std::less<>> kernels_;
  std::map<WorkId, Kernel> unfinished_;
  /// The text of each finding, as it was shown.
  std::vector<std::string> shown_;
  std::atomic<bool> is_holding_findings_ = false;
  std::atomic<std::chrono::steady_clock::time_point> held_since_;
  /// The oldest launch when show_progress last looked, and when it first saw that one.
  WorkId watched_launch_ = 0;
  std::chrono::steady_clock::time_point watched_since_;
};

}  // namespace warpstep::cli
