// Makes a device's capture: of the launch that fails or was chosen, or of the whole run.
#pragma once

#include <chrono>

#include "cli/capture/launch_start.hpp"
#include "cli/capture/reachable.hpp"
#include "cli/capture/recording.hpp"
#include "interpreter/checks/finding.hpp"

namespace warpstep::cli {

/// With neither, the run was ended from outside.
struct Mishap {
  std::optional<checks::Finding> finding;
  std::optional<Fault::Kind> fault;
};

/// Add it to the device before the checkers, so that it sees a page before they mark it written.
class Recorder : public Observer {
 public:
  /// Whether a capture of one launch has the mishap again, within a time.
  using Repeats =
      std::function<bool(const Capture&, const Mishap&, std::chrono::steady_clock::duration)>;

  /// `has_whole_run`: the device's timeline has all of its inputs.
  Recorder(Device& device, Recording& recording, Sight sight, Repeats repeats, bool has_whole_run)
      : device_(device),
        recording_(recording),
        sight_(std::move(sight)),
        repeats_(std::move(repeats)),
        has_whole_run_(has_whole_run) {}

  /// `grid` is 0 where it is not known which, and nothing where no kernel is to blame.
  void note_mishap(std::optional<WorkId> grid, Mishap mishap);
  /// What the checker has been told: see Checker::use_host_pages.
  void note_host_pages(Address first, std::uint64_t touched);
  /// The process has ended.
  void finish();

  [[nodiscard]] Interest interest() const override { return {.memory = true}; }
  [[nodiscard]] std::unique_ptr<Observer> fork(const Grid& grid) override;
  void on_submit(WorkId id, const Work& work, WarpContext* warp) override;
  void on_grid_begin(const Grid& grid) override;
  void on_work_begin(WorkId id, const Work& work) override;
  void on_work_end(WorkId id, const Work& work) override;
  void on_fault(const Fault& fault) override;
  void on_access(WarpContext& warp, MemoryAccess& access) override;
  void on_allocate(const Allocation& allocation, WarpContext* warp) override;
  void on_free(const Allocation& allocation, HostSite site, WarpContext* warp) override;

 private:
  class Fork;
  using Reason = Recording::Reason;
  using Clock = std::chrono::steady_clock;

  struct Running {
    LaunchStart start;
    /// As TouchedAllocations counts.
    std::uint64_t period = 0;
  };

  /// Whether it is a launch that could be recorded.
  [[nodiscard]] bool counts(const Work& work) const;
  [[nodiscard]] WorkId host_launch_of(WorkId grid) const;
  bool claim(Reason reason, WorkId launch);
  void put_aside(Address address, std::uint64_t size);
  /// Captures the launch that has been claimed, if it is still running.
  void keep_launch();
  [[nodiscard]] Recording::Result result();
  [[nodiscard]] RunCapture whole_run() const;

  Device& device_;
  Recording& recording_;
  Sight sight_;
  Repeats repeats_;
  bool has_whole_run_;
  Clock::time_point started_ = Clock::now();
  std::uint64_t launches_ = 0;
  WorkId chosen_ = 0;
  std::map<WorkId, Running> running_;
  TouchedAllocations touched_;
  /// The checkers' forks ask too, on other threads.
  std::mutex host_pages_mutex_;
  std::map<Address, std::uint64_t> host_pages_;
  /// The code that has been launched.
  std::set<std::shared_ptr<const ptx::Module>> units_;

  // What this device has claimed the capture for.
  Reason reason_ = Reason::none;
  WorkId claimed_launch_ = 0;
  std::uint64_t entries_at_claim_ = 0;
  Mishap mishap_;
  Recording::Result launch_;
};

}  // namespace warpstep::cli
