// One process's thread in the service: it answers requests, and runs the device in between.
#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <set>

#include "runtime_shim/service/dispatcher.hpp"
#include "runtime_shim/service/endpoint.hpp"
#include "runtime_shim/service/host_frames.hpp"
#include "runtime_shim/service/host_threads.hpp"
#include "runtime_shim/service/host_view.hpp"
#include "runtime_shim/service/mirror_order.hpp"
#include "runtime_shim/service/modules.hpp"
#include "runtime_shim/service/refused_launches.hpp"
#include "runtime_shim/service/service.hpp"
#include "runtime_shim/service/sharer.hpp"
#include "runtime_shim/service/touched_pages.hpp"

namespace warpstep::service {

struct Surroundings {
  const Options& options;
  Listener& listener;
  /// Passes each text on to the listener once.
  std::function<void(const std::string&)> note;
  Exports& exports;
  std::uint64_t service_id = 0;
  /// Becomes readable when the service is shutting down.
  int stop = -1;
};

[[nodiscard]] std::string executable_of(pid_t pid);

class ServedProcess final : public Process {
 public:
  ServedProcess(const Surroundings& surroundings, Descriptor socket, pid_t pid);

  /// Returns when the process has gone.
  void serve();

  [[nodiscard]] pid_t pid() const override { return pid_; }
  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] SharedDevice& device() override { return *device_; }
  [[nodiscard]] std::vector<SourcePlace> frames(HostSite site) override {
    return frames_.resolve(site);
  }
  void use_checker(checks::Checker* checker) override {
    checker_ = checker;
    dispatcher_.use_checker(checker);
    sharer_.use_checker(checker);
  }
  [[nodiscard]] std::uint64_t touched_pages(Address first_page) override {
    return touched_pages_.from(first_page);
  }
  [[nodiscard]] bool may_touch(Address address, int device, bool writes) override {
    return dispatcher_.reach().allows(address, device, writes);
  }
  [[nodiscard]] bool is_before_main() const override { return is_before_main_; }
  [[nodiscard]] Address main_address() const override { return main_; }

 private:
  using Clock = std::chrono::steady_clock;

  /// How long a call that does not wait may run a kernel, which the host may be about to give up
  /// on.
  static constexpr std::uint64_t kRoundsInACall = 64;

  /// A host thread in a call that waits for the device.
  struct Waiter {
    std::uint32_t mailbox = 0;
    std::vector<WorkId> work;
    bool gives_up = false;
    /// No thread will make another call before this one returns.
    bool holds_up_host = false;
    bool is_unseen = false;
    /// If not 0, it is answered with the busy memory, once work has run as far as it can without
    /// the host, or for this many rounds.
    std::uint64_t rounds_for_busy_memory = 0;
  };

  // served_process.cpp: when the device runs.
  void take_turn();
  void take_request(wire::Envelope& envelope);
  Progress serve_waiters();
  [[nodiscard]] bool release_waiter(Waiter& waiter, Progress progress);
  void run_in_background();
  [[nodiscard]] bool may_run_unasked();
  /// Gives up when the device needs the host, or after some rounds: see Progress::round_ended.
  void run_towards(WorkId goal, std::uint64_t most_rounds = kRoundsInACall);
  Progress advance(WorkId goal);
  void pause_after(Progress progress);
  void offer_host_call();
  void end(bool in_good_order);
  void pass_on_remarks();

  // requests.cpp: what each request does.
  void handle(wire::Submit& request);
  void handle(const wire::Wait& request);
  void handle(const wire::NextHostCall& request);
  void handle(const wire::SawTrigger& request);
  void handle(const wire::HostCallDone& request);
  void handle(const wire::Initialize& request);
  void handle(const wire::Free& request);
  void handle(const wire::DescribePool& request);
  void handle(const wire::Misuse& request);
  void handle(const wire::Mistake& request);
  void handle(const wire::SettleLaunches& request);
  void handle(const wire::Permit& request);
  void handle(const wire::Mirrored& request);
  void handle(const wire::FindBusyMemory& request);
  void handle(const wire::Unload& request);
  void handle(const wire::SetHeapSize& request);
  void handle(const wire::Recover& request);
  void handle(wire::DefineSite& request);
  void handle(const wire::More& request);
  std::int64_t handle(const wire::NanosecondsBetween& request);
  wire::Allocated handle(const wire::Allocate& request);
  static bool handle(const wire::Flush& /*request*/) { return true; }
  wire::ExportId handle(const wire::NewExport& request);
  wire::ExportId handle(const wire::ExportMemory& request);
  std::uint64_t handle(const wire::PublishRecord& request);
  std::uint64_t handle(const wire::FindRecord& request);
  wire::Loaded handle(const wire::Load& request);
  wire::Loaded handle(const wire::Vet& request);
  wire::KernelInfo handle(const wire::FindKernel& request);
  wire::KernelUsage handle(const wire::FindUsage& request);
  std::vector<std::string> handle(const wire::ListKernels& request);
  bool handle(const wire::HostAccess& request);
  wire::DebuggerOrder handle(const wire::DebugPoint& request);
  bool handle(const wire::Report& request);
  std::string handle(const wire::TakeFindings& request);
  bool handle(const wire::Exiting& request);
  /// For whoever holds the device.
  void reply_with_busy_memory(std::uint32_t mailbox, bool is_complete);

  const Surroundings& surroundings_;
  pid_t pid_;
  std::string name_;
  Remarks remarks_;
  std::set<std::string> complaints_;
  Modules modules_;
  Sharer sharer_{surroundings_.exports, pid_};
  HostFrames frames_{pid_, name_};
  Dispatcher dispatcher_{modules_, sharer_, frames_};
  TouchedPages touched_pages_{pid_};
  RefusedLaunches refused_launches_;
  HostThreads threads_;
  HostView view_;
  bool may_add_busy_memory_ = false;
  std::shared_ptr<SharedDevice> device_;
  const model::DeviceModel& gpu_;
  ChannelEnd endpoint_;
  MirrorOrder mirrors_;
  checks::Checker* checker_ = nullptr;

  /// Of the request in hand.
  std::uint32_t mailbox_ = 0;
  std::list<Waiter> waiters_;
  std::optional<std::uint32_t> host_call_mailbox_;
  /// Queries in a row that have found work unfinished.
  unsigned failed_queries_ = 0;
  bool has_work_ = false;
  bool has_ended_ = false;
  bool is_before_main_ = true;
  Address main_ = 0;
  /// Since the last request.
  unsigned quiet_turns_ = 0;
  unsigned stalls_ = 0;
  bool runs_unasked_ = false;
  unsigned looks_at_watcher_ = 0;
  Clock::time_point threads_seen_;
};

}  // namespace warpstep::service
